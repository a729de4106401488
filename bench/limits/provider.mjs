// A provider whose allowance is a bucket that holds one second's worth. It states no rate, only how long to wait.
import { scriptedProvider } from "../../dist/testing.js";
import { TOOL } from "../harness/workload.mjs";

const LATENCY_MS = 100;
const OUTPUT_TOKENS = 20;
/** About the average of a job's two requests. */
export const TOKENS_PER_REQUEST = 600;

export async function limitedProvider(unit, perSecond) {
  const counts = { accepted: 0, refused: 0, answered: 0, spent: 0 };
  let [left, firstAt, lastAt, filledAt] = [perSecond];

  function script(request) {
    const now = performance.now();
    left = Math.min(perSecond, left + ((now - (filledAt ?? now)) / 1000) * perSecond);
    filledAt = now;
    firstAt ??= now;
    provider.requests.length = 0;
    const cost = unit === "tokens" ? request.tokens + OUTPUT_TOKENS : 1;
    if (left < cost) {
      counts.refused += 1;
      const body = { error: { message: `Rate limit reached for ${unit} per min.`, code: "rate_limit_exceeded" } };
      const headers = { "retry-after-ms": String(Math.ceil(((cost - left) / perSecond) * 1000)) };
      return { fault: "http", status: 429, body, headers };
    }
    left -= cost;
    lastAt = now;
    counts.accepted += 1;
    counts.spent += cost;
    const reply = { delayMs: LATENCY_MS, usage: { output: OUTPUT_TOKENS } };
    if (request.messages.at(-1).role !== "tool") return { ...reply, calls: [{ name: TOOL.name, args: { id: 1 } }] };
    counts.answered += 1;
    return { ...reply, text: "It is done." };
  }

  const provider = await scriptedProvider({ script });
  return {
    url: provider.url,
    close: () => provider.close(),
    /** The allowance is the full bucket, and what flowed in from the first request to the last that was accepted. */
    figures() {
      const seconds = (lastAt - firstAt) / 1000;
      const refused = counts.refused / (counts.refused + counts.accepted);
      return { answered: counts.answered, used: counts.spent / (perSecond * (seconds + 1)), refused, seconds };
    },
  };
}
