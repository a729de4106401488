// Journals with what the simulations lack, and in which a late entry changes what an early one means.
import type { Dice } from "../simulation/dice.ts";

const words = (text) => ({ type: "text", text });
const IMAGE = { type: "image", mimeType: "image/png", data: "AAAA" };
const REMOVALS = [{ which: "new" }, { which: "old" }, { which: "old", keep: 2 }];

export function madeUpJournal(dice: Dice, { steps, stepsPerRun = Infinity }) {
  const entries = [];
  const replies = [];
  let [at, runs] = [1_000, 0];
  const usage = () => ({
    input: dice.between(1, 9),
    output: 1,
    cacheRead: dice.between(0, 3),
    cacheWrite: 0,
    costUsd: 0.01,
  });
  const totals = () => ({ title: "Made up", runs, usage: usage() });
  const content = (text) => [words(text), ...(dice.chance(0.3) ? [IMAGE] : [])];
  const attempt = () => ({
    model: dice.pick(["a/one", "b/two"]),
    startedAt: at,
    usage: usage(),
    contextTokens: dice.between(1, 20) * 100,
    contextWindow: 100_000,
  });
  function add(type, fields = {}) {
    at += dice.between(0, 9);
    entries.push({ type, ...fields, at });
  }

  function startRun() {
    const runId = `run_${++runs}`;
    const replacesHistory = runs > 1 && dice.chance(0.5);
    add("run.start", { runId, request: {}, totals: totals(), ...(replacesHistory && { replacesHistory }) });
    for (const message of replacesHistory ? [dice.pick(replies)] : []) add("message", { message });
    add("message", { message: { role: "user", content: content("Go."), runId } });
  }

  function fail() {
    const failure = { reason: "context_overflow", message: "Too long.", contextLimit: dice.between(2_000, 100_000) };
    const remedy = dice.chance(0.3)
      ? { action: "remove_images", ...dice.pick(REMOVALS) }
      : { action: "retry", waitMs: 5 };
    add("failure", { attempt: attempt(), failure, decision: { reason: failure.reason, ...remedy } });
  }

  function step(number) {
    const callId = `call_${dice.chance(0.2) ? dice.between(1, number) : number}`;
    const call = { type: "toolCall", id: callId, name: "look", arguments: {} };
    const message = { role: "assistant", content: [{ type: "reasoning", text: "Hm." }, call] };
    replies.push(message);
    add("reply", { attempt: attempt(), message });
    if (dice.chance(0.2)) add("approval.decision", { callId, approved: false });
    else add("tool.start", { callId });
    if (dice.chance(0.2)) add("tool.child", { callId, sessionId: `child_${number}` });
    while (dice.chance(0.2)) add("spend", { purpose: "summary", attempt: attempt() });
    const result = { role: "toolResult", toolCallId: callId, toolName: "look", content: content("Seen.") };
    add("tool.end", { message: { ...result, isError: dice.chance(0.1) }, signature: `${number}` });
  }

  startRun();
  for (let number = 1; number <= steps; number++) {
    if (dice.chance(0.15)) fail();
    if (dice.chance(0.1)) add("images.retire", { count: dice.between(1, 3) });
    step(number);
    if (number % stepsPerRun > 0) continue;
    const end = dice.pick([{ status: "completed" }, { status: "blocked", reason: "content_policy" }]);
    const result = { runId: `run_${runs}`, text: "", durationMs: 0, usage: usage(), recoveries: [], ...end };
    add("run.end", { result, totals: totals() });
    startRun();
  }
  return entries;
}
