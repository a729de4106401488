// Writes the journal of long runs, which is far quicker than running it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { textContent } from "../../src/core/messages.ts";
import { addUsage, NO_USAGE } from "../../src/core/usage.ts";
import { encodeEntry, newHeader } from "../../src/store/codec.ts";

/** Each step takes 100 ms and its tool 20 ms. Every thousandth step first fails, in 50 ms, and waits 500 ms. */
export function writeLongSession(stateDir, id, steps, runs = 1) {
  let at = Date.now() - runs * steps * 1000;
  let total = NO_USAGE;
  const lines = [JSON.stringify(newHeader(id, stateDir, at))];
  const write = (body, tookMs = 0) => {
    at += tookMs;
    lines.push(encodeEntry({ ...body, at }));
  };
  const [model, title] = ["scripted/model", "Read every page"];

  for (let run = 1; run <= runs; run++) {
    const runId = `run-${run}`;
    write({ type: "run.start", runId, request: {}, totals: { title, runs: run, usage: total } });
    write({ type: "message", message: { role: "user", content: textContent(title), runId } });
    for (let step = 1; step <= steps; step++) {
      const tokens = 2000 + (step % 900) * 180;
      const usage = { input: tokens / 10, output: 40, cacheRead: tokens * 0.9, cacheWrite: 0, costUsd: 0.002 };
      const attempt = () => ({ model, startedAt: at, usage, contextTokens: tokens, contextWindow: 200_000 });
      if (step % 1000 === 0) {
        const failure = { reason: "overloaded", message: `Busy before step ${step}`, status: 529, waitCanHelp: true };
        const decision = { reason: "overloaded", action: "retry", waitMs: 500 };
        write({ type: "failure", attempt: { ...attempt(), usage: NO_USAGE }, failure, decision }, 50);
        at += 500;
      }
      const call = { type: "toolCall", id: `call_${step}`, name: "read", arguments: { path: `page-${step}.txt` } };
      const result = {
        role: "toolResult",
        toolCallId: call.id,
        toolName: "read",
        content: textContent(`Text of page ${step}.`),
      };
      write({ type: "reply", attempt: attempt(), message: { role: "assistant", content: [call] } }, 100);
      write({ type: "tool.start", callId: call.id });
      write({ type: "tool.end", message: result, signature: call.id }, 20);
      total = addUsage(total, usage);
    }
    const result = {
      runId,
      sessionId: id,
      status: "completed",
      text: "",
      model,
      steps,
      durationMs: steps * 120,
      usage: total,
      recoveries: [],
    };
    write({ type: "run.end", result, totals: { title, runs: run, usage: total } });
  }
  mkdirSync(join(stateDir, "sessions"), { recursive: true });
  writeFileSync(join(stateDir, "sessions", `${id}.jsonl`), `${lines.join("\n")}\n`);
}
