// The part of the fold that follows calls from the reply that made them to their results.
import { observeToolStep } from "@keelson/policy";
import { closePause } from "../../context/rewrite.ts";
import { canonicalJson } from "../../core/json.ts";
import { type Message, type ToolCallPart, textOf } from "../../core/messages.ts";
import type { PendingCall } from "../../core/run.ts";
import type { Entry, EntryOf, WaitOutcome, WaitRecord } from "../../store/entries.ts";
import { instruction, TO_MODEL } from "../instructions.ts";
import { noteOfLateResult, noteOfWaiting, resultOfAbandoned, resultOfWaiting, stillWaiting } from "./call-reports.ts";
import type { Batch, OpenCall, SessionState } from "./state.ts";
import { findCall, findWait, openCalls } from "./waits.ts";

export type Reducers<Types extends Entry["type"] = Entry["type"]> = {
  [Type in Types]: (state: SessionState, entry: EntryOf<Type>) => void;
};

type CallEntry = Extract<Entry["type"], `${"tool" | "wait" | "step" | "calls" | "approval"}.${string}`>;

export const callReducers: Reducers<CallEntry> = {
  "tool.start"(state, { callId, replaySafe, durable }) {
    const open = findCall(state, callId);
    if (!open) return addMessage(state, instruction(TO_MODEL.lostStart));
    open.started = true;
    if (open.suspended) open.suspended = false;
    if (durable) open.durable = durable;
    else if (replaySafe === false && !open.durable) open.startedUnsafe = true;
  },

  "tool.process": (state, { callId, process }) => change(state, callId, { process }),
  "tool.child": () => {},
  "tool.suspend": (state, { callId }) => change(state, callId, { suspended: true }),
  "tool.undo": (state, { callId }) => change(state, callId, { undoing: true }),

  "tool.end"(state, { message, signature }) {
    const open = findCall(state, message.toolCallId);
    // The reply's line was damaged, but the model must still learn that the call ran.
    if (!open) return addMessage(state, instruction(TO_MODEL.lostCall(message.toolName, textOf(message.content))));
    Object.assign(open, { result: message, signature });
    const isDone = ({ calls }: Batch): boolean => calls.every(({ result }) => result);
    if (state.batch?.calls.includes(open)) return isDone(state.batch) ? closeBatch(state) : undefined;
    state.steers.push(noteOfLateResult(open, message));
    const deferred = state.deferred?.filter((batch) => !isDone(batch));
    state.deferred = deferred?.length ? deferred : undefined;
  },

  "step.start"(state, { callId, name, nth, replaySafe }) {
    const open = findCall(state, callId);
    if (!open) return;
    open.steps ??= {};
    open.steps[stepKey(name, nth)] = { name, nth, replaySafe };
  },

  "step.end"(state, { callId, name, nth, outcome }) {
    const open = findCall(state, callId);
    if (!open) return;
    open.steps ??= {};
    open.steps[stepKey(name, nth)] = { name, nth, outcome };
  },

  "wait.start": (state, { wait }) => startWait(state, wait),
  "wait.end": (state, entry) => endWait(state, entry, entry.outcome),

  "calls.defer"(state) {
    const { batch } = state;
    if (!batch) return;
    for (const open of batch.calls) state.messages.push(open.result ?? resultOfWaiting(open));
    state.deferred = [...(state.deferred ?? []), Object.assign(batch, { step: state.run.steps })];
    state.batch = undefined;
  },

  "approval.request": (state, { call, allowOnExpiry }) => startWait(state, waitOfFormat1(call, allowOnExpiry)),
  "approval.decision"(state, { callId, approved, expired }) {
    endWait(state, { callId, key: "approval" }, expired ? { timedOut: true } : { decision: { approved } });
  },
};

export function stepKey(name: string, nth: number): string {
  return `${nth}:${name}`;
}

/** Judged as the reply arrives: the earlier call may end before this one's turn, and the model did not know that. */
export function refusalOfRepeat(state: SessionState, call: ToolCallPart): string | undefined {
  if (!state.deferred) return undefined;
  const gist = ({ name, arguments: args }: ToolCallPart): string => canonicalJson([name, args]);
  const waiting = openCalls(state).find((open) => gist(open.call) === gist(call));
  return waiting && TO_MODEL.alreadyMade(stillWaiting(waiting));
}

/** The history may still say "It has not run" of a call that has since been approved, and has acted. */
export function updateWaitingCalls(state: SessionState): void {
  const moved = state.deferred?.flatMap(({ calls }) => calls.filter((open) => open.hasMovedOn && !open.result)) ?? [];
  if (moved.length === 0) return;
  addMessage(state, noteOfWaiting(moved));
  for (const open of moved) open.hasMovedOn = false;
}

export function addMessage(state: SessionState, message: Message): void {
  if (state.batch) closeBatch(state);
  closePause(state.messages, message);
  state.messages.push(message);
}

/** Calls are still open here only when lines were damaged or the history is being copied. */
export function abandonCalls(state: SessionState): void {
  if (state.batch) closeBatch(state);
  for (const open of state.deferred?.flatMap(({ calls }) => calls) ?? []) {
    if (!open.result) state.messages.push(noteOfLateResult(open, resultOfAbandoned(open)));
  }
  if (state.deferred) state.deferred = undefined;
}

/** A checkpoint of the first release kept approvals beside its calls. */
export function upgradeCheckpoint(state: SessionState): void {
  type Approval = PendingCall & { allowOnExpiry?: boolean; verdict?: "approved" | "denied" | "expired" };
  const { approvals, calls } = (state.batch ?? {}) as Batch & { approvals?: Approval[] };
  if (approvals) state.batch = { calls };
  for (const { verdict, allowOnExpiry, ...call } of approvals ?? []) {
    const wait = waitOfFormat1(call, allowOnExpiry);
    startWait(state, wait);
    if (verdict)
      endWait(
        state,
        wait,
        verdict === "expired" ? { timedOut: true } : { decision: { approved: verdict === "approved" } },
      );
  }
}

function waitOfFormat1(
  { callId, tool, args, description, expiresAt }: PendingCall,
  allowOnExpiry?: boolean,
): WaitRecord {
  return { callId, key: "approval", kind: "approval", name: tool, args, description, until: expiresAt, allowOnExpiry };
}

function change(state: SessionState, callId: string, fields: Partial<OpenCall>): void {
  Object.assign(findCall(state, callId) ?? {}, fields);
}

function startWait(state: SessionState, wait: WaitRecord): void {
  const open = findCall(state, wait.callId);
  const earlier = findWait(open, wait);
  if (!open) return;
  open.waits = [...(open.waits ?? []).filter((other) => other !== earlier), { ...wait }];
  markMovedOn(state, open);
}

/** An ended wait moves to the end of its list, so that a replay can end them in the same order. */
function endWait(state: SessionState, which: Pick<WaitRecord, "callId" | "key">, outcome: WaitOutcome): void {
  if (outcome.signal) {
    state.signalIds ??= [];
    state.signalIds.push(outcome.signal.id);
  }
  const open = findCall(state, which.callId);
  const wait = findWait(open, which);
  if (!open?.waits || !wait) return;
  open.waits = open.waits.filter((other) => other !== wait);
  markMovedOn(state, open);
  if (outcome.dropped) return;
  open.waits.push({ ...wait, outcome });
  if (open.suspended) open.suspended = false;
}

/** Only of a deferred call has the model been told anything. */
function markMovedOn(state: SessionState, open: OpenCall): void {
  if (state.deferred?.some(({ calls }) => calls.includes(open))) open.hasMovedOn = true;
}

function closeBatch(state: SessionState): void {
  const calls = state.batch?.calls ?? [];
  const { counters } = state.run;
  const signatures: OpenCall["signature"][] = [];
  for (const open of calls) {
    state.messages.push(open.result ?? resultOfAbandoned(open));
    signatures.push(open.signature);
  }
  counters.guard = observeToolStep(counters.guard, signatures.sort().join());
  counters.loopWarned = false;
  state.batch = undefined;
}
