import { expect, it } from "vitest";
import { timelineOf } from "../../src/runner/sessions/timeline.ts";

const text = (words) => [{ type: "text", text: words }];
const usage = { input: 10, output: 1, cacheRead: 0, cacheWrite: 0, costUsd: 0.5 };
const attempt = (startedAt, contextTokens = 10) => ({
  model: "a/b",
  startedAt,
  usage,
  contextTokens,
  contextWindow: 100,
});
const call = (id) => ({ type: "toolCall", id, name: "exec", arguments: { command: id } });
const result = (toolCallId, isError) => ({
  role: "toolResult",
  toolCallId,
  toolName: "exec",
  content: text("out"),
  isError,
});
const wait = { action: "wait", reason: "rate_limit", waitMs: 1000 };

const journal = [
  { type: "message", message: { role: "user", content: text("imported") }, at: 0 },
  { type: "run.start", runId: "r", request: {}, at: 100 },
  { type: "message", message: { role: "user", content: text("The job"), runId: "r" }, at: 100 },
  { type: "failure", attempt: attempt(100), failure: { reason: "rate_limit" }, decision: wait, at: 200 },
  {
    type: "reply",
    attempt: attempt(1200, 80),
    message: { role: "assistant", content: [call("x"), call("y")] },
    at: 1300,
  },
  { type: "tool.start", callId: "x", at: 1310 },
  { type: "damaged", message: "Line 7 is damaged.", at: 1310 },
  { type: "run.resume", changes: {}, at: 5000 },
  { type: "tool.end", message: result("x", true), at: 5001 },
  { type: "approval.request", call: { callId: "y", tool: "exec", args: {} }, at: 5002 },
  { type: "run.end", result: { status: "paused", reason: "approval" }, at: 5003 },
  { type: "run.resume", changes: {}, at: 9000 },
  { type: "approval.decision", callId: "y", approved: false, at: 9000 },
  { type: "tool.end", message: result("y", true), at: 9001 },
  { type: "failure", attempt: attempt(9001), failure: { reason: "rate_limit" }, decision: wait, at: 9100 },
  { type: "run.end", result: { status: "aborted" }, at: 9200 },
];

it("tells of a run that waited, crashed, paused, was refused a call and was aborted in a wait", () => {
  const timeline = timelineOf(journal);
  expect(JSON.parse(JSON.stringify(timeline))).toEqual(timeline);
  expect(timeline).toMatchObject({ seeded: 1, damaged: ["Line 7 is damaged."] });
  expect(timeline.runs).toMatchObject([
    {
      prompt: "The job",
      status: "aborted",
      steps: 1,
      durationMs: 1413,
      downMs: 3690,
      pausedMs: 3997,
      usage: { costUsd: 1.5 },
      peakContext: { tokens: 80, window: 100 },
    },
  ]);
  expect(timeline.runs[0].items).toMatchObject([
    { kind: "message", source: "prompt" },
    { kind: "failure", step: 1, remedy: "wait, then try again" },
    { kind: "wait", startedAt: 200, endedAt: 1200 },
    { kind: "reply", step: 1, calls: 2 },
    { kind: "tool", args: { command: "x" }, outcome: "cut_off", text: "out", startedAt: 1310, endedAt: 1310 },
    { kind: "resume", after: "crash", awayMs: 3690 },
    { kind: "approval", approved: false, endedAt: 9000 },
    { kind: "end", status: "paused" },
    { kind: "resume", after: "paused" },
    { kind: "tool", args: { command: "y" }, outcome: "not_run" },
    { kind: "failure", step: 2 },
    { kind: "wait", endedAt: 9200 },
    { kind: "end", status: "aborted" },
  ]);
});

it("leaves a run with no end, and its call, open", () => {
  const [run] = timelineOf(journal.slice(0, 6)).runs;
  expect([run.status, run.items.at(-1).outcome]).toEqual(["open", "open"]);
});

it("judges earlier requests by the window that a refusal names", () => {
  const failure = { reason: "context_overflow", contextLimit: 50, inputTokens: 60 };
  const overflow = { type: "failure", attempt: attempt(1400, 55), failure, decision: { action: "compact" }, at: 1500 };
  const [run] = timelineOf([journal[1], { ...journal[4], attempt: attempt(1200, 40) }, overflow]).runs;
  expect(run.peakContext).toEqual({ tokens: 60, window: 50 });
  expect(run.items.map(({ contextWindow }) => contextWindow)).toEqual([50, 50]);
});

it("counts the time after a run's end as a pause only if the run is paused, or goes on", () => {
  const compacted = (status, ...later) =>
    timelineOf([
      { type: "run.start", runId: "r", request: {}, at: 0 },
      { type: "run.end", result: { status }, at: 100 },
      { type: "compaction", cause: "manual", startedAt: 5_000, at: 5_100 },
      ...later,
    ]).runs[0];
  expect(["completed", "blocked", "paused"].map((status) => compacted(status).pausedMs)).toEqual([0, 0, 5_000]);
  for (const status of ["blocked", "paused"]) {
    expect(compacted(status, { type: "run.resume", changes: {}, at: 9_100 }).pausedMs).toBe(9_000);
  }
});
