// The one scheduler: it runs a session's jobs in turn, as the rules say, until none is left.
import type { Clock } from "../core/clock.ts";
import { KeelsonError } from "../core/errors.ts";
import type { Content } from "../core/messages.ts";
import type { Job, SignalHead } from "../store/inbox.ts";
import type { Drain } from "../store/wakeups.ts";
import type { Change, Situation, Variant } from "./rules/jobs.ts";
import { applyMessages, contentOf, steersFor } from "./rules/messages.ts";
import { takeNext } from "./rules/next.ts";
import { joinStored, type Outcome, settle } from "./rules/settle.ts";

export type Rule<Made extends Change = Change> = (open: readonly Job[], signals: readonly SignalHead[]) => Made;

/** A job that is being run. */
export interface Execution {
  /** Never rejects. */
  outcome: Promise<Outcome>;
  /** Called once the outcome is dealt with. Resolves when the session is free, which a tool that ignores an abort puts off. */
  released(): Promise<void>;
  abort(reason: "interrupted" | undefined): void;
  /** Resolves to whether the journal has the message. `undefined` when the run has ended or is full. */
  steer(content: Content, id: string): Promise<boolean> | undefined;
  /** Has `fetch` called and awaited once, when the run could next give a message to its model. */
  beforeNextTurn(fetch: () => Promise<void>): void;
}

interface Current {
  job: Job;
  execution: Execution;
  /** The messages that it has been handed. */
  offered: Set<string>;
}

/** An inbox, and what runs its jobs. */
export interface Scheduler {
  variant: Variant;
  clock: Clock;
  update<Made extends Change>(sessionId: string, rule: Rule<Made>): Made | Promise<Made>;
  execute(job: Job): Execution;
  /** Ends the session's pause if its journal shows that something outside the inbox has ended it. */
  reviewPause?(sessionId: string): Promise<unknown>;
  /** Lets the current run end, and starts no other. */
  stopping?: AbortSignal;
}

/** At most one drain may work on a session of an inbox at a time. */
export class SessionDrain implements Drain {
  readonly done: Promise<void>;
  readonly #scheduler: Scheduler;
  readonly #sessionId: string;
  #current: Current | undefined;
  #looking: Promise<void> = Promise.resolve();
  #isLookDue = false;
  #wasNudged = false;
  #isOver = false;

  constructor(scheduler: Scheduler, sessionId: string) {
    this.#scheduler = scheduler;
    this.#sessionId = sessionId;
    this.done = this.#drain();
  }

  nudge(): boolean {
    this.#wasNudged = true;
    if (this.#current && !this.#isLookDue) {
      this.#isLookDue = true;
      // A look that fails is made up for by the next.
      this.#looking = this.#looking.then(() => this.#look()).catch(() => {});
    }
    return !this.#isOver;
  }

  async #drain(): Promise<void> {
    try {
      while (!this.#scheduler.stopping?.aborted) {
        this.#wasNudged = false;
        const { jobs, taken, open } = await this.#update((open) => ({ open, ...takeNext(open, this.#situation()) }));
        if (taken) await this.#run(taken, open);
        else if (jobs.length === 0 && !this.#wasNudged) return;
        else if (open.some(({ state }) => state === "paused")) await this.#scheduler.reviewPause?.(this.#sessionId);
      }
    } finally {
      this.#isOver = true;
    }
  }

  async #run(job: Job, open: readonly Job[]): Promise<void> {
    const execution = this.#scheduler.execute(job);
    this.#current = { job, execution, offered: new Set() };
    if (this.#wasNudged) this.nudge();
    else if (!job.abort) this.#passOn(open);
    const outcome = await execution.outcome;
    this.#current = undefined;
    try {
      await this.#update((open, signals) => settle(open, signals, job, outcome, this.#situation()));
    } finally {
      await execution.released();
    }
    if (outcome.result.reason === "store_error" && this.#scheduler.variant.keepsPauses) {
      throw new KeelsonError("store", outcome.result.message ?? "The journal cannot be written.");
    }
  }

  async #look(): Promise<void> {
    this.#isLookDue = false;
    if (!this.#current) return;
    const { open, jobs } = await this.#update((open) => ({ open, jobs: applyMessages(open, this.#situation()) }));
    this.#passOn(open.map((job) => jobs.find(({ runId }) => runId === job.runId) ?? job));
  }

  /** Hands the running job its abort, or the messages that are to steer it. */
  #passOn(open: readonly Job[]): void {
    if (!this.#current) return;
    const current = this.#current;
    const { job: host, execution } = current;
    const abort = open.find(({ runId }) => runId === host.runId)?.abort;
    if (abort && !host.abort) execution.abort(abort === "interrupted" ? abort : undefined);
    if (abort) return;
    const messages = this.#unoffered(current, open);
    // What was sent to this very run stays in the inbox while it can, since only there can it be withdrawn.
    const due = messages.findLastIndex(({ steers }) => !steers) + 1;
    this.#offer(current, messages.slice(0, due));
    if (due < messages.length) execution.beforeNextTurn(() => this.#fetch(current));
  }

  #unoffered({ job: host, offered }: Current, open: readonly Job[]): Job[] {
    const messages = steersFor(open, host, this.#situation().now);
    return messages.filter(({ runId }) => runId !== host.runId && !offered.has(runId));
  }

  async #fetch(current: Current): Promise<void> {
    const take: Rule = (open) => ({ jobs: this.#unoffered(current, open).map((job) => ({ ...job, taken: true })) });
    try {
      this.#offer(current, (await this.#update(take)).jobs);
    } catch {
      // The messages stay in the inbox, and get their own turn if no later look finds them.
    }
  }

  #offer({ job: host, execution, offered }: Current, messages: readonly Job[]): void {
    for (const { runId, input } of messages) {
      if (!input) continue;
      // Not awaited: a run that waits for its lane stores nothing yet, and must still hear an abort.
      const stored = execution.steer(contentOf(input), runId);
      if (!stored) return;
      offered.add(runId);
      const markJoined = (): unknown => this.#update((open) => ({ jobs: joinStored(open, host, [runId]) }));
      // If this fails, settling the job makes up for it.
      stored.then((isStored) => isStored && markJoined()).catch(() => {});
    }
  }

  #update<Made extends Change>(rule: Rule<Made>): Made | Promise<Made> {
    return this.#scheduler.update(this.#sessionId, rule);
  }

  #situation(): Situation {
    return { now: this.#scheduler.clock.now(), variant: this.#scheduler.variant };
  }
}
