// The calls that have no result yet, and what they wait for.
import type { WaitRecord } from "../../store/entries.ts";
import type { Batch, CallWait, OpenCall, SessionState } from "./state.ts";

/** Oldest first. */
export function batchesOf({ deferred = [], batch }: SessionState): Batch[] {
  return batch ? [...deferred, batch] : deferred;
}

export function openCalls(state: SessionState): OpenCall[] {
  const open: OpenCall[] = [];
  for (const { calls } of batchesOf(state)) for (const call of calls) if (!call.result) open.push(call);
  return open;
}

export function openWaits(state: SessionState): CallWait[] {
  const open: CallWait[] = [];
  for (const { waits = [] } of openCalls(state)) for (const wait of waits) if (!wait.outcome) open.push(wait);
  return open;
}

/** A child's call, `PARENT_CALL/CHILD_CALL`, is found as its parent's. */
export function findCall(state: SessionState, callId: string): OpenCall | undefined {
  const own = callId.includes("/") ? callId.slice(0, callId.indexOf("/")) : callId;
  for (const { calls } of batchesOf(state)) {
    const open = calls.find(({ call, result }) => call.id === own && !result);
    if (open) return open;
  }
  return undefined;
}

export function findWait(
  open: OpenCall | undefined,
  { callId, key }: Pick<WaitRecord, "callId" | "key">,
): CallWait | undefined {
  return open?.waits?.find((wait) => wait.callId === callId && wait.key === key);
}

/** The call's own approval or external result, of which it has one at most. */
export function ownWait(open: OpenCall, key: "approval" | "external"): CallWait | undefined {
  return findWait(open, { callId: open.call.id, key });
}

export function childWaits({ call, waits = [] }: OpenCall): CallWait[] {
  return waits.filter(({ callId }) => callId !== call.id);
}

/** The step that made the call and its place in that reply. Unlike its id, no other call of the run has it. */
function placeOf(state: SessionState, open: OpenCall): string {
  const batch = batchesOf(state).find(({ calls }) => calls.includes(open));
  return `${batch?.step ?? state.run.steps}-${batch?.calls.indexOf(open)}`;
}

/** Made from the call's place in the journal, since a provider may use one id twice. */
export function idempotencyKeyOf(sessionKey: string, state: SessionState, open: OpenCall): string {
  return `${sessionKey.slice(0, 8)}-${state.run.id}-${placeOf(state, open)}`;
}

/** The durable calls that have begun, and the child agents that are in the middle of one. */
export function callsToCancel(state: SessionState): OpenCall[] {
  const sleeps = (open: OpenCall): boolean =>
    childWaits(open).some(({ kind, outcome }) => !outcome && (kind === "timer" || kind === "signal"));
  return openCalls(state).filter((open) => open.durable || sleeps(open));
}
