import type { RunEvent } from "../../core/events.ts";
import type { News } from "../../store/wakeups.ts";

export interface FeedLimits {
  runBytes: number;
  totalBytes: number;
}

const DEFAULT_LIMITS: FeedLimits = { runBytes: 8 << 20, totalBytes: 48 << 20 };
const EVENT_OVERHEAD_BYTES = 160;
const BATCH_BYTES = 64 << 10;

interface Backlog {
  events: RunEvent[];
  sizes: number[];
  bytes: number;
  /** The `seq` of the last event that was dropped. */
  droppedTo: number;
}

/**
 * The recent events of every run, in bounded memory. Readers keep only a number and come back for more, so a slow one
 * costs nothing; one that falls behind the limits is told that it missed events.
 */
export class EventFeed {
  readonly #limits: FeedLimits;
  readonly #backlogs = new Map<string, Backlog>();
  /** Oldest first: the first to go when memory is short. */
  readonly #settled = new Set<string>();
  readonly #watchers = new Map<string, Set<(news: "event" | "settled") => void>>();
  readonly #listeners = new Set<(event: RunEvent) => void>();
  #bytes = 0;

  constructor(limits: FeedLimits = DEFAULT_LIMITS) {
    this.#limits = limits;
  }

  get bytes(): number {
    return this.#bytes;
  }

  readonly hear = (news: News): void => {
    if (typeof news === "string") this.#settle(news);
    else this.#add(news);
  };

  #add(event: RunEvent): void {
    const { runId } = event;
    const backlog = this.#backlogs.get(runId) ?? this.#open(runId);
    // A worker that was replaced may still be talking.
    if (event.seq <= (backlog.events.at(-1)?.seq ?? backlog.droppedTo)) return;
    const size = sizeOf(event);
    backlog.events.push(event);
    backlog.sizes.push(size);
    backlog.bytes += size;
    this.#bytes += size;
    this.#settled.delete(runId);
    if (backlog.bytes > this.#limits.runBytes) this.#halve(backlog);
    if (this.#bytes > this.#limits.totalBytes) this.#shrink();
    for (const listener of this.#listeners) listener(event);
    for (const watcher of this.#watchers.get(runId) ?? []) watcher("event");
  }

  #settle(runId: string): void {
    if (this.#backlogs.has(runId)) this.#settled.add(runId);
    for (const watcher of this.#watchers.get(runId) ?? []) watcher("settled");
  }

  /** The next batch after the `seq` `after`. `missed` says that events between the two are gone. */
  read(runId: string, after: number): { events: RunEvent[]; missed: boolean } {
    const backlog = this.#backlogs.get(runId);
    if (!backlog) return { events: [], missed: false };
    const start = backlog.events.findLastIndex(({ seq }) => seq <= after) + 1;
    let end = start;
    for (let bytes = 0; end < backlog.events.length && bytes < BATCH_BYTES; end++) bytes += backlog.sizes[end] ?? 0;
    return { events: backlog.events.slice(start, end), missed: after < backlog.droppedTo };
  }

  /** Returns a function that stops watching. */
  watch(runId: string, watcher: (news: "event" | "settled") => void): () => void {
    const watchers = this.#watchers.get(runId) ?? new Set();
    this.#watchers.set(runId, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(runId);
    };
  }

  /** Passes on the events of every run. Returns a function that stops it. */
  listen(listener: (event: RunEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #open(runId: string): Backlog {
    const backlog: Backlog = { events: [], sizes: [], bytes: 0, droppedTo: -1 };
    this.#backlogs.set(runId, backlog);
    return backlog;
  }

  /** Drops the older half, but never the newest event. */
  #halve(backlog: Backlog): void {
    let count = 0;
    let freed = 0;
    while (count < backlog.events.length - 1 && freed < backlog.bytes / 2) freed += backlog.sizes[count++] ?? 0;
    backlog.droppedTo = backlog.events.splice(0, count).at(-1)?.seq ?? backlog.droppedTo;
    backlog.sizes.splice(0, count);
    backlog.bytes -= freed;
    this.#bytes -= freed;
  }

  /** Frees a quarter at once, so that it seldom runs. */
  #shrink(): void {
    const goal = this.#limits.totalBytes * 0.75;
    for (const runId of this.#settled) if (this.#bytes > goal) this.#forget(runId);
    if (this.#bytes <= goal) return;
    const largestFirst = [...this.#backlogs.values()].sort((a, b) => b.bytes - a.bytes);
    for (const backlog of largestFirst) if (this.#bytes > goal) this.#halve(backlog);
  }

  #forget(runId: string): void {
    this.#bytes -= this.#backlogs.get(runId)?.bytes ?? 0;
    this.#backlogs.delete(runId);
    this.#settled.delete(runId);
  }
}

function sizeOf(event: RunEvent): number {
  return EVENT_OVERHEAD_BYTES + ("text" in event ? event.text.length : JSON.stringify(event).length);
}
