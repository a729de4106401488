// Reading a job as it changes. News comes from the feed; the inbox is the truth, and is read again now and then.
import type { Clock } from "../core/clock.ts";
import type { Inbox, Job } from "../store/inbox.ts";
import { endEventOf, resultOf } from "./change.ts";
import type { EventFeed } from "./feed.ts";
import { Refusal } from "./refusal.ts";
import { seqOf } from "./rules.ts";
import type { NumberedEvent } from "./types.ts";

/** News between machines can be lost. */
const RECHECK_MS = 3000;

export interface Source {
  inbox: Inbox;
  feed: EventFeed;
  clock: Clock;
}

/** The job, or the one that it joined. */
export async function findJob(inbox: Inbox, runId: string): Promise<Job> {
  const job = /^[\w-]{1,200}$/.test(runId) ? await inbox.get(runId) : undefined;
  if (!job) throw new Refusal("not_found", "There is no such run. It may have been removed with its session.");
  return job.joinedTo ? findJob(inbox, job.joinedTo) : job;
}

/** One reader's view of one job. */
class Watch {
  readonly #source: Source;
  readonly #signal: AbortSignal | undefined;
  #runId: string;
  #job: Job | undefined;
  #isStale = true;
  #unwatch: () => void;
  #cancelTimer = (): void => {};
  #wake = (): void => {};

  constructor(source: Source, runId: string, signal?: AbortSignal) {
    this.#source = source;
    this.#signal = signal;
    this.#runId = runId;
    this.#unwatch = source.feed.watch(runId, this.#hear);
    signal?.addEventListener("abort", this.#onAbort);
  }

  readonly #onAbort = (): void => this.#wake();

  readonly #hear = (news: "event" | "settled"): void => {
    if (news === "settled") this.#isStale = true;
    this.#wake();
  };

  async job(): Promise<Job> {
    while (this.#isStale || !this.#job) {
      this.#isStale = false;
      this.#cancelTimer();
      this.#cancelTimer = this.#source.clock.after(RECHECK_MS, () => this.#hear("settled"));
      this.#job = await findJob(this.#source.inbox, this.#runId);
      if (this.#job.runId !== this.#runId) this.#moveTo(this.#job.runId);
    }
    return this.#job;
  }

  #moveTo(runId: string): void {
    this.#unwatch();
    this.#runId = runId;
    this.#unwatch = this.#source.feed.watch(runId, this.#hear);
    this.#isStale = true;
  }

  news(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
      if (this.#isStale || this.#signal?.aborted) resolve();
    });
  }

  close(): void {
    this.#unwatch();
    this.#cancelTimer();
    this.#signal?.removeEventListener("abort", this.#onAbort);
  }
}

/** The job once it has a result, or as it stands after `waitMs`. */
export async function awaitResult(source: Source, runId: string, waitMs: number, signal?: AbortSignal): Promise<Job> {
  const patience = new AbortController();
  const giveUp = (): void => patience.abort();
  const cancel = source.clock.after(signal?.aborted ? 0 : waitMs, giveUp);
  signal?.addEventListener("abort", giveUp);
  const watch = new Watch(source, runId, patience.signal);
  try {
    while (!resultOf(await watch.job()) && !patience.signal.aborted) await watch.news();
    return await findJob(source.inbox, runId);
  } finally {
    cancel();
    signal?.removeEventListener("abort", giveUp);
    watch.close();
  }
}

export async function* followEvents(
  source: Source,
  runId: string,
  { after = 0, signal }: { after?: number; signal: AbortSignal },
): AsyncGenerator<NumberedEvent[]> {
  const watch = new Watch(source, runId, signal);
  let cursor = after;
  try {
    for (;;) {
      const job = await watch.job();
      const { events, missed } = source.feed.read(job.runId, cursor);
      const [first] = events;
      if (first) {
        // Event 0 of a start closes what the start before it left open, which a new reader has not seen.
        const unseen = cursor === 0 && seqOf(first.id) === 0 ? 1 : 0;
        cursor = events.at(-1)?.id ?? cursor;
        // The end comes from the inbox, so a pause that is over does not end the stream.
        const batch = events.slice(unseen).filter(({ event }) => event.type !== "run.end");
        if (missed) batch.unshift(gapBefore(first));
        if (batch.length > 0) yield batch;
        continue;
      }
      const end = endEventOf(job);
      if (end && end.id > after) yield [end];
      if (end || signal.aborted) return;
      await watch.news();
    }
  } finally {
    watch.close();
  }
}

export const MISSED_EVENTS = "Some events are no longer held, and were skipped. The result in run.end is whole.";

function gapBefore({ id, event: { runId } }: NumberedEvent): NumberedEvent {
  return { id: id - 1, event: { type: "notice", message: MISSED_EVENTS, runId, seq: seqOf(id - 1) } };
}
