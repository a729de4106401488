// Live runs and resumed runs change their state here and nowhere else.
import { advanceStreak, cooldownMs, createStreak, leaveGate, observeCompaction } from "@keelson/policy";
import {
  unsealed,
  withNewestImages,
  withoutImages,
  withoutOldImages,
  withoutReasoning,
  withoutRefusedInput,
} from "../../context/rewrite.ts";
import { callsOf, isProviderTool, type Message, type Source, textOf } from "../../core/messages.ts";
import type { RunRequest, StoredRequest } from "../../core/run.ts";
import { addUsage, promptTokens, type Usage, unpricedTokens } from "../../core/usage.ts";
import type { Entry } from "../../store/entries.ts";
import { noteOfWaiting } from "./call-reports.ts";
import { copyOf } from "./checkpoint.ts";
import {
  abandonCalls,
  addMessage,
  callReducers,
  type Reducers,
  refusalOfRepeat,
  updateWaitingCalls,
  upgradeCheckpoint,
} from "./fold-calls.ts";
import { createCounters, createRunState, createSessionState, type OpenCall, type SessionState } from "./state.ts";
import { childWaits, openCalls } from "./waits.ts";

/** A refusal of a prompt smaller than this says too little about the window. */
const SMALLEST_GUESSED_WINDOW = 16_000;

const reducers: Reducers = {
  ...callReducers,

  "run.start"(state, { runId, request, totals, replacesHistory, at }) {
    abandonCalls(state);
    if (replacesHistory) rewriteHistory(state, []);
    if (state.run.result?.reason === "content_policy") rewriteHistory(state, withoutRefusedInput(state.messages));
    state.run = createRunState(runId, request, at);
    state.totals = totals;
  },

  "run.resume"(state, { changes, at }) {
    const { run } = state;
    const wasStopped = run.result && run.result.status !== "paused" && run.result.reason !== "shutdown";
    if (wasStopped) run.counters = createCounters();
    // The time in which no process was trying is not part of an outage.
    const { streak } = run.counters;
    if (streak.since !== undefined) streak.since += at - run.updatedAt;
    run.updatedAt = at;
    if (changes.model) {
      run.model = undefined;
      run.counters.streak = createStreak();
    }
    if (changes.toolChoice) run.toolChoiceAtStep = run.steps;
    run.request = mergeRequest(run.request, changes);
    run.result = undefined;
    run.resumes += 1;
    // This resume may bring what a child needs to decide its own approvals.
    for (const open of openCalls(state))
      if (childWaits(open).some(({ kind }) => kind === "approval")) open.suspended = false;
  },

  "run.end"(state, { result }) {
    const { run } = state;
    run.result = result;
    run.elapsedMs = result.durationMs;
    if (result.status !== "paused" || run.counters.trail.at(-1)?.action !== "stop") return;
    // A message during a wait got no answer. The next try starts afresh.
    if (run.counters.trail.at(-1)?.reason === "content_policy") {
      rewriteHistory(state, [...withoutRefusedInput(state.messages), noteOfWaiting(openCalls(state))]);
    }
    Object.assign(run.counters, { streak: createStreak(), trail: [] });
  },

  message(state, { message, totals, at }) {
    const runId = message.role === "user" ? message.runId : undefined;
    // The line that was lost was this run's start.
    if (runId && runId !== state.run.id && state.run.damaged) state.run = createRunState(runId, state.run.request, at);
    addMessage(state, message);
    if (totals) state.totals = totals;
    else if (message.role === "assistant") state.run.answer = textOf(message.content);
    else if (runId === state.run.id) state.run.prompted = true;
  },

  steer(state, { message, id, whileWaiting }) {
    if (whileWaiting) state.mustAnswer = true;
    state.steers.push(message);
    if (id) state.run.steerIds.push(id);
  },

  "steer.deliver"(state) {
    if (state.mustAnswer) state.mustAnswer = undefined;
    updateWaitingCalls(state);
    for (const message of state.steers.splice(0)) addMessage(state, message);
  },

  "steer.drop"(state) {
    if (state.mustAnswer) state.mustAnswer = undefined;
    state.steers = state.steers.filter(({ note }) => note);
  },

  delay: () => {},

  reply(state, { attempt, message, cut, refused = {}, mended = [] }) {
    const { run } = state;
    addMessage(state, message);
    countCall(state, attempt.usage);
    const cited: Source[] = [];
    for (const part of message.content) {
      if (part.type === "text" && part.sources) for (const source of part.sources) cited.push(source);
    }
    if (cited.length > 0) run.sources = eachOnce([...(run.sources ?? []), ...cited]);
    // A provider that runs tools itself counts the prompt once for each of them. Gemini's search shows only in citations.
    const ranTools = cited.length > 0 || message.content.some(isProviderTool);
    if (!attempt.estimated && promptTokens(attempt.usage) > 0 && !ranTools) {
      state.anchor = { tokens: promptTokens(attempt.usage), messages: state.messages.length - 1 };
    }
    if (attempt.key) state.keys[attempt.model] = attempt.key;
    run.model = attempt.model;
    run.prompted = true;
    run.compactionDue = undefined;
    run.steps += 1;
    run.counters.streak = createStreak();
    run.counters.trail = [];
    run.recoveries.push(...mended);

    const calls: OpenCall[] = [];
    for (const call of callsOf(message)) {
      const refusal = Object.hasOwn(refused, call.id) ? refused[call.id] : refusalOfRepeat(state, call);
      calls.push(refusal === undefined ? { call } : { call, refused: refusal });
    }
    if (calls.length > 0) state.batch = { calls };
    run.answer = calls.length > 0 ? "" : (run.cut ? run.answer : "") + textOf(message.content);
    run.cut = cut && calls.length === 0;
    if (calls.length > 0) delete run.counters.corrections.announced_action;
    if (!run.cut) delete run.counters.corrections.output_limit;
  },

  failure(state, { attempt, failure, decision, at }) {
    const { run } = state;
    const { counters } = run;
    const { model, key } = attempt;
    const { reason, action } = decision;
    countCall(state, attempt.usage);
    counters.streak = advanceStreak(counters.streak, { model, key, at, failure, decision });
    counters.trail.push({ model, key, reason: failure.reason, action });
    run.model = counters.streak.model;
    run.prompted = true;
    run.compactionDue = action !== "compact" ? undefined : reason === "idle_timeout" ? "timeout" : "overflow";
    if (action === "stop") return;

    const waitMs = "waitMs" in decision && decision.waitMs > 0 ? { waitMs: decision.waitMs } : {};
    run.recoveries.push({ step: run.steps + 1, reason, action, model, ...waitMs });
    if (action === "next_model" && !decision.cools) {
      const departures = run.recoveries.filter((earlier) => earlier.model === model && earlier.action === action);
      counters.avoid[model] = at + cooldownMs(failure.reason, departures.length);
    }
    if (reason === "context_overflow" && !failure.contextLimit && attempt.contextTokens >= SMALLEST_GUESSED_WINDOW) {
      run.guessedWindows[model] = attempt.contextTokens;
    }
    if (action === "portable_history") {
      if (decision.only === "reasoning") rewriteHistory(state, withoutReasoning(state.messages));
      else if (decision.only === "pdfs")
        Object.assign(state, { pdfAsText: [...(state.pdfAsText ?? []), model], anchor: undefined });
      else state.portable.push(model);
    }
    if (action === "remove_images") {
      const { keep, which } = decision;
      rewriteHistory(
        state,
        keep === undefined ? withoutImages(state.messages, which) : withNewestImages(state.messages, keep),
      );
    }
  },

  correction(state, { recovery, message }) {
    const { counters, recoveries } = state.run;
    addMessage(state, message);
    recoveries.push(recovery);
    counters.corrections[recovery.reason] = (counters.corrections[recovery.reason] ?? 0) + 1;
    if (recovery.reason === "tool_loop") counters.loopWarned = true;
  },

  spend(state, { attempt }) {
    countCall(state, attempt.usage);
  },

  "gate.wait"() {},

  "gate.leave"({ run }, { model, nextModel, mayReturn, at }) {
    const { counters } = run;
    counters.streak = leaveGate(counters.streak, model, { action: "next_model", model: nextModel, mayReturn });
    counters.avoid[model] = at + cooldownMs("rate_limit", 1);
    run.model = nextModel;
    run.recoveries.push({ step: run.steps + 1, reason: "rate_limit", action: "next_model", model });
  },

  "spend.child"(state, { usage, steps }) {
    spend(state, usage);
    state.run.childSteps += steps;
  },

  "memory.flush"(state) {
    state.memoryFlushCompactionCount = state.compactionCount;
  },

  "images.retire"(state, { count }) {
    rewriteHistory(state, withoutOldImages(state.messages, state.run.id, count));
  },

  compaction(state, { messages, keep }) {
    const kept = state.messages.slice(Math.max(0, state.messages.length - keep));
    const waiting = state.deferred?.flatMap(({ calls }) => calls.filter(({ result }) => !result));
    rewriteHistory(state, [...messages, ...(waiting ? [noteOfWaiting(waiting)] : []), ...kept.map(unsealed)]);
    state.compactionCount += 1;
    state.run.compactionDue = undefined;
    state.run.compactedAtStep = state.run.steps;
    state.run.counters.guard = observeCompaction(state.run.counters.guard);
  },

  checkpoint(state, entry) {
    const absent = { anchor: undefined, batch: undefined, deferred: undefined, mustAnswer: undefined };
    Object.assign(state, absent, copyOf(entry.state as unknown as SessionState));
    upgradeCheckpoint(state);
  },

  damaged(state) {
    state.run.damaged = true;
    // The lost line may have said that a call, or one of its steps, started.
    for (const open of openCalls(state)) {
      open.started = true;
      if (open.durable) open.startedUnsafe = true;
    }
  },
};

export function apply(state: SessionState, entry: Entry): void {
  const { run } = state;
  // The call that a crash cut off may be recorded days later.
  const isLate = entry.type === "run.resume" || (entry.type === "spend" && entry.purpose === "crash");
  if (run.id !== "" && !run.result && entry.type !== "damaged" && !isLate) {
    run.elapsedMs += Math.max(0, entry.at - run.updatedAt);
    run.updatedAt = entry.at;
  }
  (reducers[entry.type] as (state: SessionState, entry: Entry) => void)(state, entry);
}

export function fold(entries: Iterable<Entry>): SessionState {
  const state = createSessionState();
  for (const entry of entries) apply(state, entry);
  return state;
}

export function mergeRequest(request: StoredRequest, changes: StoredRequest): StoredRequest {
  const section = <Name extends "limits" | "retries" | "timeouts">(name: Name): RunRequest =>
    changes[name] ? { [name]: { ...request[name], ...changes[name] } } : {};
  return { ...request, ...changes, ...section("limits"), ...section("retries"), ...section("timeouts") };
}

function eachOnce(sources: Source[]): Source[] {
  const first = new Map<string | undefined, Source>();
  for (const source of sources)
    if (!first.has(source.url ?? source.title)) first.set(source.url ?? source.title, source);
  return [...first.values()];
}

function rewriteHistory(state: SessionState, messages: Message[]): void {
  state.messages = messages;
  state.anchor = undefined;
}

function countCall(state: SessionState, usage: Usage): void {
  state.run.calls = (state.run.calls ?? 0) + 1;
  spend(state, usage);
}

function spend(state: SessionState, usage: Usage): void {
  if (!state.run.result) state.run.usage = addUsage(state.run.usage, usage);
  const before = state.totals.usage;
  state.totals = Object.assign({}, state.totals, { usage: addUsage(before, usage) });
  const hasUnpriced = unpricedTokens(before) + unpricedTokens(usage) > 0;
  if (hasUnpriced && state.totals.usage.costUsd !== undefined) state.totals.partlyPriced = true;
}
