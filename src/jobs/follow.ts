// Reading a job as it changes. News comes from the feed; the inbox is the truth, and is read again now and then.
import { type Clock, sleep } from "../core/clock.ts";
import { KeelsonError } from "../core/errors.ts";
import type { Inbox, Job } from "../store/inbox.ts";
import { endEventOf, resultOf } from "./change.ts";
import type { EventFeed } from "./feed.ts";
import { Refusal } from "./refusal.ts";
import { seqOf } from "./rules.ts";
import type { NumberedEvent } from "./types.ts";

/** News between machines can be lost. */
const RECHECK_MS = 3000;
/** How far the news may be behind the inbox. */
const LAG_MS = 250;

export interface Source {
  inbox: Inbox;
  feed: EventFeed;
  clock: Clock;
}

/** The job, or the one that it joined. */
export async function findJob(inbox: Inbox, runId: string): Promise<Job> {
  const job = /^[\w-]{1,200}$/.test(runId) ? await inbox.get(runId) : undefined;
  if (!job) {
    throw new Refusal("not_found", "There is no such run. Check its id; `gateway.retentionDays` removes old ones.");
  }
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

  /** The job, unless it has to be read again. */
  get known(): Job | undefined {
    return this.#isStale ? undefined : this.#job;
  }

  async job(): Promise<Job> {
    while (this.#isStale || !this.#job) {
      this.#isStale = false;
      this.#cancelTimer();
      this.#cancelTimer = this.#source.clock.after(RECHECK_MS, () => this.#hear("settled"));
      this.#job = await findJob(this.#source.inbox, this.#runId).catch((error: unknown) => {
        // A run outlasts a short outage of its store, and so do its readers.
        if (this.#job && error instanceof KeelsonError && error.code === "store") return this.#job;
        throw error;
      });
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
  let hasWaited = false;
  try {
    for (;;) {
      const job = watch.known ?? (await watch.job());
      const { events, missed } = source.feed.read(job.runId, cursor);
      if (events.length > 0) {
        const batch = batchOf(events, cursor, missed);
        cursor = events.at(-1)?.id ?? cursor;
        if (batch.length > 0) yield batch;
        continue;
      }
      const end = endEventOf(job);
      if (!end) {
        if (signal.aborted) return;
        await watch.news();
      } else if (isGap(cursor, end.id) && !hasWaited && source.clock.now() - job.updatedAt < LAG_MS) {
        hasWaited = true;
        await sleep(source.clock, LAG_MS, signal);
      } else {
        if (end.id > after) yield cursor > 0 && isGap(cursor, end.id) ? [gapBefore(end), end] : [end];
        return;
      }
    }
  } finally {
    watch.close();
  }
}

function batchOf(events: readonly NumberedEvent[], cursor: number, missed: boolean): NumberedEvent[] {
  const batch: NumberedEvent[] = [];
  let last = cursor;
  for (const numbered of events) {
    const { id, event } = numbered;
    if (isGap(last, id) || (missed && last === cursor)) batch.push(gapBefore(numbered));
    // Event 0 of a start closes what the start before it left open, which a new reader has not seen.
    const closesUnseen = last === 0 && seqOf(id) === 0;
    // The end comes from the inbox, so a pause that is over does not end the stream.
    if (!closesUnseen && event.type !== "run.end") batch.push(numbered);
    last = id;
  }
  return batch;
}

/** Within one start of a job, ids follow each other. A gateway that came late or lost its link has not heard them all. */
function isGap(last: number, next: number): boolean {
  return next > last + 1 && seqOf(next) > 1;
}

export const MISSED_EVENTS = "Some events are no longer held, and were skipped. The result in run.end is whole.";

function gapBefore({ id, event: { runId } }: NumberedEvent): NumberedEvent {
  return { id: id - 1, event: { type: "notice", message: MISSED_EVENTS, runId, seq: seqOf(id - 1) } };
}
