// What a session's journal says of its runs. It is read without its lock, and no further back than need be.
import type { Message } from "../core/messages.ts";
import type { RunResult } from "../core/run.ts";
import { apply, fold } from "../loop/state/fold.ts";
import { abandonCalls } from "../loop/state/fold-calls.ts";
import { createSessionState, type SessionState } from "../loop/state/state.ts";
import type { Entry, EntryOf, SessionTotals } from "../store/entries.ts";
import { statusAfter, totalsOf } from "../store/summary.ts";
import type { Store } from "../store/types.ts";
import { emptyResult, STOPS } from "./rules/jobs.ts";

export async function liveState(store: Store, sessionId: string): Promise<SessionState | undefined> {
  const stored = await store.read(sessionId, { live: true });
  return stored && fold(stored.entries);
}

interface LastRun {
  /** The session's. */
  totals?: SessionTotals;
  start?: EntryOf<"run.start">;
  /** Each time that it has paused or ended, oldest first. */
  stops: EntryOf<"run.end">[];
  /** While it has one. */
  result?: RunResult;
}

/** `undefined` if there is no such session. */
export async function lastRunOf(store: Store, sessionId: string): Promise<LastRun | undefined> {
  const isStart = (entry: Entry): entry is EntryOf<"run.start"> => entry.type === "run.start";
  const entries = (await store.read(sessionId, { totalsFrom: isStart }))?.entries;
  if (!entries) return undefined;
  const latest = entries.findLast(statusAfter);
  const result = latest?.type === "run.end" ? latest.result : undefined;
  const stops = entries.slice(entries.findLastIndex(isStart) + 1).filter((entry) => entry.type === "run.end");
  return { totals: entries.map(totalsOf).findLast(Boolean), start: entries.findLast(isStart), stops, result };
}

/** How the run last stopped. One that a later run found unfinished has been replaced. */
export async function findResult(store: Store, sessionId: string, runId: string): Promise<RunResult | undefined> {
  const isItsEnd = (entry: Entry): entry is EntryOf<"run.end"> =>
    entry.type === "run.end" && entry.result.runId === runId && entry.result.reason !== "shutdown";
  const isItsMark = (entry: Entry): boolean => isItsEnd(entry) || (entry.type === "run.start" && entry.runId === runId);
  const entries = (await store.read(sessionId, { totalsFrom: isItsMark }))?.entries ?? [];
  const at = entries.findLastIndex(isItsMark);
  const mark = entries[at];
  if (!mark) return undefined;

  const result = isItsEnd(mark) ? mark.result : undefined;
  const later = entries.slice(at + 1);
  const overtakenAt = later.findIndex(({ type }) => type === "run.start");
  const own = overtakenAt < 0 ? [] : later.slice(0, overtakenAt);
  if (overtakenAt < 0 || (result && result.status !== "paused" && own.every(({ type }) => type !== "run.resume"))) {
    return result;
  }
  const last = own.findLast((entry) => entry.type === "run.end")?.result ?? result;
  const { pending, waits, ...spent } = last ?? emptyResult({ runId, sessionId }, STOPS.interrupted);
  return { ...spent, ...STOPS.interrupted, text: "" };
}

/** The fold without its compactions is the whole conversation. */
export function conversationOf(entries: readonly Entry[], openCalls: "as_it_stands" | "closed"): Message[] {
  const state = createSessionState();
  for (const entry of entries) if (entry.type !== "compaction" && entry.type !== "checkpoint") apply(state, entry);
  if (openCalls === "closed") abandonCalls(state);
  return state.messages;
}
