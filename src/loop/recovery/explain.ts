// Every stop says what happened, what was tried, and what the user can do.
import type { Decision } from "@keelson/policy";
import type { FailedAttempt } from "../model/attempt.ts";
import type { Run } from "../run.ts";
import type { Counters } from "../state/state.ts";

const OUTAGE = "Resume when the provider is back, add a model to `fallbacks`, or raise `retries.maxOutageMs`.";

const STOPS: Record<Decision["reason"], { what: string; cure: string }> = {
  rate_limit: { what: "is rate limited", cure: "Resume later, add a key or a fallback, or raise `retries.maxWaitMs`." },
  overloaded: { what: "stayed overloaded", cure: OUTAGE },
  server_error: { what: "kept failing", cure: OUTAGE },
  timeout: {
    what: "could not be reached, or kept breaking off",
    cure: `Check the base URL and the network. ${OUTAGE}`,
  },
  auth: { what: "refused the key", cure: "Set a working key, check it with `keelson doctor`, and resume." },
  billing: { what: "is out of credit", cure: "Add credit or another key, and resume." },
  model_not_found: {
    what: "was not found",
    cure: "Check the model's name and the base URL, or resume with another model.",
  },
  bad_request: { what: "refused the request", cure: "Mend what the provider names, or resume with another model." },
  content_policy: {
    what: "refused the content",
    cure: "A refusal is not passed to other models. Send a different message; the refused one is then left out of the history.",
  },
  unsupported_parameter: {
    what: "refused a parameter",
    cure: "Change the model's `params` or `thinking`, or resume with another model.",
  },
  bad_history: { what: "refused the history", cure: "Compact the session, or resume with another model." },
  context_overflow: {
    what: "cannot fit the prompt",
    cure: "Shorten the prompt, the system prompt or the tool list, or resume with a model whose window is larger.",
  },
  idle_timeout: { what: "went silent", cure: "Resume later or with another model, or raise `timeouts.idleMs`." },
  empty_response: {
    what: "kept giving empty replies",
    cure: "Resume with another model, or raise its `maxOutputTokens` if reasoning uses them all.",
  },
  leaked_call: {
    what: "kept writing its tool calls as text, which are not run",
    cure: "Have the server parse this model's calls (llama.cpp's `--jinja`, vLLM's `--tool-call-parser`), or resume with another model.",
  },
  missing_call: {
    what: "kept ending its replies for a tool call that did not arrive",
    cure: "Check the server's tool-call parser, or resume with another model.",
  },
  repetition: {
    what: "kept collapsing into repetition",
    cure: "Resume with another model or other `sampling`, or compact the session.",
  },
  retry_limit: { what: "failed too many times in a row", cure: "Resume later, or raise `retries.maxAttempts`." },
};

const MAX_TRAIL_LINES = 12;

export function explainStop(run: Run, { target, failure }: FailedAttempt, { reason }: Decision): string {
  const { what, cure } = STOPS[reason];
  const status = failure.status ? `${failure.status} ` : "";
  const wait = failure.retryAfterMs ? ` It asks for a wait of ${Math.ceil(failure.retryAfterMs / 1000)} s.` : "";
  const tried = describeTrail(run.session.state.run.counters.trail);
  return [`${target.model.ref} ${what} (${status}${failure.message}).${wait}`, "Tried, in order:", ...tried, cure].join(
    "\n",
  );
}

function describeTrail(trail: Counters["trail"]): string[] {
  const groups: { text: string; times: number }[] = [];
  for (const { model, key, reason, action } of trail) {
    const text = `${model}${key ? ` with key ${key}` : ""}: ${reason}, then ${action.replaceAll("_", " ")}`;
    const last = groups.at(-1);
    if (last?.text === text) last.times += 1;
    else groups.push({ text, times: 1 });
  }
  const lines = groups.map(({ text, times }) => `- ${text}${times > 1 ? ` (${times} times)` : ""}`);
  const extra = lines.length - MAX_TRAIL_LINES;
  return extra > 1 ? lines.toSpliced(MAX_TRAIL_LINES - 3, extra, `- … ${extra} more`) : lines;
}
