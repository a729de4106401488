import type { Message } from "../core/messages.ts";
import { fold } from "../loop/state/fold.ts";
import type { Runner } from "../runner/runner.ts";
import { type RunTimeline, timelineOf } from "../runner/sessions/timeline.ts";
import { type Outline, outline } from "../store/summary.ts";

const MOST_SESSIONS = 4;
const MOST_CHARS = 64 << 20;
const LONG = { entries: 200, chars: 1 << 20 };
const ENTRY_OVERHEAD_CHARS = 400;
const KEPT_MS = 60_000;

/** All that the session routes show of a journal. */
export interface History {
  summary: Outline & { createdAt: number };
  runs: RunTimeline[];
  messages: Message[];
}

interface Kept {
  history: History;
  stamp: string;
  chars: number;
  expiry: NodeJS.Timeout;
}

/** Whole sessions. A console asks for the same long one page by page, so the last few are kept until they change. */
export class Histories {
  readonly #runner: Runner;
  /** The most recently used last. */
  readonly #kept = new Map<string, Kept>();

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  async read(id: string): Promise<History | undefined> {
    const live = await this.#runner.store.read(id, { live: true });
    // A journal only grows, so the ends of its live part tell whether it has changed.
    const stamp = [live?.header.createdAt, live?.entries[0]?.at, live?.entries.length, live?.entries.at(-1)?.at].join();
    const kept = this.#forget(id);
    if (kept?.stamp === stamp) return this.#keep(id, kept);

    if (!live) return undefined;
    const isWhole = !live.entries.some(({ type }) => type === "checkpoint" || type === "compaction");
    const record = isWhole ? { ...live, messages: fold(live.entries).messages } : await this.#runner.sessions.read(id);
    if (!record) return undefined;
    const { header, entries, messages } = record;
    const summary = { createdAt: header.createdAt, ...outline(entries.toReversed(), header.createdAt) };
    const history = { summary, runs: timelineOf(entries).runs, messages };
    const chars = entries.length * ENTRY_OVERHEAD_CHARS + charsIn(messages);
    const isLong = entries.length >= LONG.entries || chars >= LONG.chars;
    return isLong && chars <= MOST_CHARS ? this.#keep(id, { history, stamp, chars }) : history;
  }

  #keep(id: string, kept: Omit<Kept, "expiry">): History {
    this.#forget(id);
    this.#kept.set(id, { ...kept, expiry: setTimeout(() => this.#forget(id), KEPT_MS).unref() });
    for (const oldest of this.#kept.keys()) {
      const chars = [...this.#kept.values()].reduce((sum, each) => sum + each.chars, 0);
      if (this.#kept.size > MOST_SESSIONS || chars > MOST_CHARS) this.#forget(oldest);
    }
    return kept.history;
  }

  #forget(id: string): Kept | undefined {
    const kept = this.#kept.get(id);
    clearTimeout(kept?.expiry);
    this.#kept.delete(id);
    return kept;
  }
}

function charsIn(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum: number, inner) => sum + charsIn(inner), 0);
}
