// All that a page shows of a session. A long one is read once, and from then on only what has been added.
import { LRUCache } from "lru-cache";
import type { Message, ToolResultMessage, UserMessage } from "../../core/messages.ts";
import { apply } from "../../loop/state/fold.ts";
import { createSessionState, type OpenCall } from "../../loop/state/state.ts";
import { openCalls } from "../../loop/state/waits.ts";
import type { Entry } from "../../store/entries.ts";
import { NamedMutex } from "../../store/mutex.ts";
import { outline, totalsOf } from "../../store/summary.ts";
import type { SessionSummary, Store } from "../../store/types.ts";
import { type RunTimeline, TimelineReader } from "./timeline.ts";

/** It may be shared with other readers, and grows when one of them reads on. Do not change it. */
export interface SessionOverview {
  summary: Omit<SessionSummary, "id">;
  runs: RunTimeline[];
  /** The whole conversation, compacted turns included. */
  messages: Message[];
  /** The calls whose results `messages` does not have yet. */
  calls: CallProgress[];
  /** Messages that the run has taken, and the model has not been given. */
  steers: UserMessage[];
  /** By call id, the sessions of child agents. */
  children: ReadonlyMap<string, string>;
}

export interface CallProgress {
  callId: string;
  /** `next` has not had its turn. `started` is running, or was when its process ended. */
  state: "next" | "started" | "approval" | "external" | "timer" | "signal" | "done";
  result?: ToolResultMessage;
}

const LONG_CHARS = 100_000;
const ENTRY_OVERHEAD_CHARS = 400;
const KEPT = { max: 16, maxSize: 256 << 20, ttl: 600_000, ttlAutopurge: true, updateAgeOnGet: true };

class Reading {
  cursor = "";
  chars = 0;
  readonly #timeline = new TimelineReader();
  readonly #state = createSessionState();
  /** What a listing needs, oldest first: the entries with totals from the last run's on. */
  #marks: Entry[] = [];
  readonly #children = new Map<string, string>();
  #updatedAt: number | undefined;

  read(entry: Entry): void {
    this.#timeline.read(entry);
    // The fold without its compactions is the whole conversation.
    if (entry.type !== "compaction" && entry.type !== "checkpoint") apply(this.#state, entry);
    if (entry.type === "tool.child") this.#children.set(entry.callId, entry.sessionId);
    if (entry.type === "run.start") this.#marks = [];
    if (totalsOf(entry)) this.#marks.push(entry);
    if (entry.type !== "damaged") this.#updatedAt = entry.at;
    this.chars += ENTRY_OVERHEAD_CHARS + ("message" in entry ? charsIn(entry.message) : 0);
  }

  overview(createdAt: number): SessionOverview {
    const { runs, usage, unpricedTokens } = this.#timeline.timeline;
    const { messages, steers, batch } = this.#state;
    const summary = {
      createdAt,
      ...outline(this.#marks.toReversed(), createdAt),
      updatedAt: this.#updatedAt ?? createdAt,
      // The totals in the journal are written only as a run starts and ends.
      usage,
      ...(usage.costUsd !== undefined && unpricedTokens > 0 && { partlyPriced: true as const }),
    };
    const calls = [...new Set([...openCalls(this.#state), ...(batch?.calls ?? [])])].map(progressOf);
    return { summary, runs, messages, calls, steers: steers.filter(({ note }) => !note), children: this.#children };
  }
}

function progressOf({ call, result, started, waits = [] }: OpenCall): CallProgress {
  if (result) return { callId: call.id, state: "done", result };
  const open = waits.filter(({ outcome }) => !outcome).map(({ kind }) => kind);
  return {
    callId: call.id,
    state: open.find((kind) => kind === "approval") ?? open[0] ?? (started ? "started" : "next"),
  };
}

export function overviewsOf(store: Store): (sessionId: string) => Promise<SessionOverview | undefined> {
  const kept = new LRUCache<string, Reading>(KEPT);
  const mutex = new NamedMutex();
  return (id) =>
    mutex.during(id, async () => {
      const earlier = kept.get(id);
      kept.delete(id);
      const stored = await store.read(id, { after: earlier?.cursor ?? "" });
      if (!stored) return undefined;
      const reading = (stored.cursor?.continues && earlier) || new Reading();
      for (const entry of stored.entries) reading.read(entry);
      reading.cursor = stored.cursor?.at ?? "";
      if (reading.cursor && reading.chars >= LONG_CHARS) kept.set(id, reading, { size: reading.chars });
      return reading.overview(stored.header.createdAt);
    });
}

function charsIn(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum: number, inner) => sum + charsIn(inner), 0);
}
