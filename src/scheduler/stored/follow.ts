// Reading a run as it changes. News comes from the feed; the store is the truth, and is read again now and then.

import { sleep } from "../../core/clock.ts";
import { KeelsonError } from "../../core/errors.ts";
import type { RunEvent } from "../../core/events.ts";
import type { RunResult } from "../../core/run.ts";
import { onAbort } from "../../core/signals.ts";
import { nthOf } from "../rules/jobs.ts";
import type { Context } from "./context.ts";
import type { RunView } from "./types.ts";
import { glanceAtRun, noSuchRun, requireRun, type Seen, seeRun } from "./views.ts";

/** News between machines can be lost. */
const RECHECK_MS = 3000;
/** How far the news may be behind the inbox. */
const LAG_MS = 250;

/** One reader's view of one run. */
class Watch {
  isOver = false;
  readonly #context: Context;
  readonly #see: typeof seeRun;
  readonly #cleanUps: (() => void)[];
  #runId: string;
  #seen: Seen | undefined;
  #isStale = true;
  #unwatch: () => void;
  #cancelTimer = (): void => {};
  #wake = (): void => {};

  constructor(context: Context, runId: string, signal: AbortSignal | undefined, see: typeof seeRun) {
    this.#see = see;
    this.#context = context;
    this.#runId = runId;
    this.#unwatch = context.feed.watch(runId, this.#hear);
    this.#cleanUps = [context.closed, signal].flatMap((each) => (each ? onAbort(each, () => this.end()) : []));
  }

  readonly #hear = (news: "event" | "settled"): void => {
    if (news === "settled") this.#isStale = true;
    this.#wake();
  };

  /** The run, unless it has to be read again. */
  get known(): Seen | undefined {
    return this.#isStale ? undefined : this.#seen;
  }

  async read(): Promise<Seen | undefined> {
    while (this.#isStale) {
      this.#isStale = false;
      this.#cancelTimer();
      this.#seen = await this.#see(this.#context, this.#runId).catch((error: unknown) => {
        // A run outlasts a short outage of its store, and so do its readers.
        if (this.#seen && error instanceof KeelsonError && error.code === "store") return this.#seen;
        throw error;
      });
      this.#cancelTimer = this.#context.clock.after(RECHECK_MS, () => this.#hear("settled"));
      if (this.#seen && this.#seen.job.runId !== this.#runId) this.#moveTo(this.#seen.job.runId);
    }
    return this.#seen;
  }

  news(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
      if (this.#isStale || this.isOver) resolve();
    });
  }

  /** Ends the waiting, after one more read if the store is still open. */
  end(): void {
    this.isOver = true;
    this.#hear(this.#context.closed.aborted ? "event" : "settled");
  }

  close(): void {
    this.#unwatch();
    this.#cancelTimer();
    for (const cleanUp of this.#cleanUps) cleanUp();
  }

  #moveTo(runId: string): void {
    this.#unwatch();
    this.#runId = runId;
    this.#unwatch = this.#context.feed.watch(runId, this.#hear);
    this.#isStale = true;
  }
}

/** The run once it has a result, or as it stands after `waitMs`. */
export async function awaitResult(
  context: Context,
  runId: string,
  waitMs: number,
  signal?: AbortSignal,
): Promise<RunView | undefined> {
  const watch = new Watch(context, runId, signal, seeRun);
  const cancel = context.clock.after(waitMs, () => watch.end());
  try {
    for (;;) {
      const view = (await watch.read())?.view;
      if (!view || "usage" in view || watch.isOver) return view;
      await watch.news();
    }
  } finally {
    cancel();
    watch.close();
  }
}

/** A reader keeps only its place and comes back for more, so a slow one holds no memory. */
export async function* followEvents(
  context: Context,
  runId: string,
  { after: asked, signal }: { after?: number; signal?: AbortSignal },
): AsyncGenerator<RunEvent> {
  const watch = new Watch(context, runId, signal, glanceAtRun);
  try {
    const after = asked ?? (await joinedAfter(context, runId));
    let cursor = after;
    let hasWaited = false;
    for (;;) {
      const seen = watch.known ?? (await watch.read());
      if (!seen) throw noSuchRun();
      const { events, missed } = context.feed.read(seen.job.runId, cursor);
      for (const [index, event] of events.entries()) {
        if (isGap(cursor, event.seq) || (missed && index === 0)) yield gapBefore(event);
        // The end comes from the store, so a pause that is over does not end the stream.
        const closesUnseen = cursor === 0 && event.type === "attempt.discarded" && event.reason === "crash";
        if (event.type !== "run.end" && !closesUnseen) yield event;
        cursor = event.seq;
      }
      if (events.length > 0) continue;

      const { job, view: result } = seen;
      const seq = job.endEventId ?? 0;
      if (!("usage" in result)) {
        if (watch.isOver) return;
        await watch.news();
      } else if (isGap(cursor, seq) && !hasWaited && context.clock.now() - job.updatedAt < LAG_MS) {
        hasWaited = true;
        await sleep(context.clock, LAG_MS, signal);
      } else {
        if (seq <= after) return;
        if (cursor > 0 && isGap(cursor, seq)) yield gapBefore({ runId: job.runId, seq });
        const whole = result.status === "completed" ? (await requireRun(context, job.runId)).view : result;
        yield { type: "run.end", result: whole as RunResult, runId: job.runId, seq };
        return;
      }
    }
  } finally {
    watch.close();
  }
}

/** A message that woke a paused run is not shown what came before it. */
async function joinedAfter({ inbox }: Context, runId: string): Promise<number> {
  const job = await inbox.get(runId).catch(() => undefined);
  return (job?.joinedTo && job.endEventId) || 0;
}

/** Within one start of a run, numbers follow each other. A process that came late or lost its link has not heard all. */
function isGap(last: number, next: number): boolean {
  return next > last + 1 && nthOf(next) > 1;
}

function gapBefore({ runId, seq }: Pick<RunEvent, "runId" | "seq">): RunEvent {
  const message = "Some events are no longer held, and were skipped. The result in run.end is whole.";
  return { type: "notice", code: "events_missed", message, runId, seq: seq - 1 };
}
