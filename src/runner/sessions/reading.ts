// All that a page shows of a session, read entry by entry.
import type { Message, ToolResultMessage, UserMessage } from "../../core/messages.ts";
import { apply } from "../../loop/state/fold.ts";
import { createSessionState, type OpenCall, type SessionState } from "../../loop/state/state.ts";
import { openCalls } from "../../loop/state/waits.ts";
import type { Entry } from "../../store/entries.ts";
import { outline, statusAfter, totalsOf } from "../../store/summary.ts";
import type { SessionSummary, Store } from "../../store/types.ts";
import type { CallItems } from "./projection/items.ts";
import { callIdsIn } from "./projection/queries.ts";
import { type RunTimeline, startOfTimeline, type TimelinePlace, TimelineReader } from "./timeline.ts";

/** It may be shared with other readers, and grows when one of them reads on. Do not change it. */
export interface SessionOverview {
  summary: Omit<SessionSummary, "id">;
  runs: RunTimeline[];
  /** The conversation, compacted turns included. */
  messages: Message[];
  /** How many come before `runs` and `messages`. None do when the whole journal was read. */
  skipped: { runs: number; messages: number };
  /** The calls whose results `messages` does not have yet. */
  calls: CallProgress[];
  /** Messages that the run has taken, and the model has not been given. */
  steers: UserMessage[];
  /** Has the calls among `messages`. */
  callItems: CallItems;
}

export interface CallProgress {
  callId: string;
  /** `next` has not had its turn. `started` is running, or was when its process ended. */
  state: "next" | "started" | "approval" | "external" | "timer" | "signal" | "done";
  result?: ToolResultMessage;
}

/** It is plain data, since a bookmark stores it. */
export interface Reading extends TimelinePlace {
  cursor: string;
  /** Roughly the memory that it takes. */
  chars: number;
  createdAt: number;
  updatedAt: number;
  state: SessionState;
  /** What a listing needs, oldest first: the entries with totals, from the last change of status on. */
  marks: Entry[];
  /** Of one that was cut to its tail: the runs and messages that are gone, and the first messages left that are not to be shown. */
  cut?: { runs: number; messages: number; hidden: number };
}

const ENTRY_OVERHEAD_CHARS = 400;

/** Adds what the journal has gained to `earlier`. Without one, or if the journal is another by now, reads it whole. */
export async function readOn(store: Store, sessionId: string, earlier?: Reading): Promise<Reading | undefined> {
  const stored = await store.read(sessionId, { after: earlier?.cursor ?? "" });
  if (!stored) return undefined;
  const reading = (stored.cursor?.continues && earlier) || startOfReading(stored.header.createdAt);
  const timeline = new TimelineReader(reading);
  for (const entry of stored.entries) {
    timeline.read(entry);
    readEntry(reading, entry);
  }
  reading.cursor = stored.cursor?.at ?? "";
  return reading;
}

function startOfReading(createdAt: number): Reading {
  const state = createSessionState();
  return { ...startOfTimeline(), cursor: "", chars: 0, createdAt, updatedAt: createdAt, state, marks: [] };
}

function readEntry(reading: Reading, entry: Entry): void {
  const { state, cut, callItems } = reading;
  // The fold without its compactions is the whole conversation.
  if (entry.type !== "compaction" && entry.type !== "checkpoint") apply(state, entry);
  if (statusAfter(entry)) reading.marks = [];
  if (totalsOf(entry)) reading.marks.push(entry);
  if (entry.type !== "damaged") reading.updatedAt = entry.at;
  reading.chars += ENTRY_OVERHEAD_CHARS + ("message" in entry ? charsIn(entry.message) : 0);
  if (!cut) return;
  if (entry.type === "run.start" && entry.replacesHistory) Object.assign(cut, { messages: 0, hidden: 0 });
  // A chat client's history may name calls whose items were cut away. Only a whole reading can show those.
  if (entry.type === "message" && callIdsIn(entry.message).some((id) => !callItems.has(id))) {
    cut.hidden = state.messages.length;
  }
}

export function overviewOf({ timeline, callItems, state, marks, createdAt, updatedAt, cut }: Reading): SessionOverview {
  const { runs, usage, unpricedTokens } = timeline;
  const summary = {
    createdAt,
    ...outline(marks.toReversed(), createdAt),
    updatedAt,
    // The totals in the journal are written only as a run starts and ends.
    usage,
    ...(usage.costUsd !== undefined && unpricedTokens > 0 && { partlyPriced: true as const }),
  };
  return {
    summary,
    runs,
    messages: cut ? state.messages.slice(cut.hidden) : state.messages,
    skipped: { runs: cut?.runs ?? 0, messages: cut ? cut.messages + cut.hidden : 0 },
    calls: callsInHand(state).map(progressOf),
    steers: state.steers.filter(({ note }) => !note),
    callItems,
  };
}

/** The calls whose results have yet to join the messages. */
export function callsInHand(state: SessionState): OpenCall[] {
  return [...new Set([...openCalls(state), ...(state.batch?.calls ?? [])])];
}

function progressOf({ call, result, started, waits = [] }: OpenCall): CallProgress {
  if (result) return { callId: call.id, state: "done", result };
  const open = waits.filter(({ outcome }) => !outcome).map(({ kind }) => kind);
  return {
    callId: call.id,
    state: open.find((kind) => kind === "approval") ?? open[0] ?? (started ? "started" : "next"),
  };
}

function charsIn(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum: number, inner) => sum + charsIn(inner), 0);
}
