import type { Signal } from "../../core/waits.ts";
import { type Delivery, type Depth, type InboxChange, isOpen, type Job } from "../inbox.ts";

/** One atomic write. */
export interface InboxRecord extends InboxChange {
  /** Of the signals that it adds or drops. */
  sessionId?: string;
  forgetJobs?: readonly string[];
  forgetDelivery?: string;
}

/** An inbox in memory: a fold over its records. */
export class InboxState {
  /** In order of arrival. */
  readonly jobs = new Map<string, Job>();
  readonly openBySession = new Map<string, readonly Job[]>();
  readonly signals = new Map<string, readonly Signal[]>();
  readonly deliveries = new Map<string, Delivery>();
  readonly depth: Depth = { queued: 0, running: 0 };
  inputBytes = 0;
  readonly #sizes = new WeakMap<object, number>();

  openJobs(sessionId: string): readonly Job[] {
    return this.openBySession.get(sessionId) ?? [];
  }

  apply(record: InboxRecord): void {
    for (const job of record.jobs ?? []) this.#put(job);
    for (const runId of record.forgetJobs ?? []) this.forget(runId);
    for (const delivery of record.deliveries ?? []) this.deliveries.set(delivery.id, delivery);
    if (record.forgetDelivery) this.deliveries.delete(record.forgetDelivery);
    if (record.sessionId !== undefined) this.#changeSignals(record.sessionId, record);
  }

  /** The fewest records that give this state. */
  *records(): Generator<InboxRecord> {
    for (const job of this.jobs.values()) yield { jobs: [job] };
    for (const [sessionId, signals] of this.signals) for (const addSignal of signals) yield { sessionId, addSignal };
    yield { deliveries: [...this.deliveries.values()] };
  }

  forget(runId: string): void {
    const job = this.jobs.get(runId);
    if (!job) return;
    this.#count(job, -1);
    this.#close(job);
    this.jobs.delete(runId);
  }

  #changeSignals(sessionId: string, { addSignal, dropSignals }: InboxChange): void {
    const dropped = new Set(dropSignals);
    const signals = (this.signals.get(sessionId) ?? []).filter(({ id }) => !dropped.has(id));
    if (addSignal) signals.push(addSignal);
    if (signals.length > 0) this.signals.set(sessionId, signals);
    else this.signals.delete(sessionId);
  }

  #put(job: Job): void {
    const earlier = this.jobs.get(job.runId);
    if (earlier && !isOpen(earlier)) this.jobs.delete(job.runId);
    this.#count(earlier, -1);
    this.#count(job, 1);
    this.jobs.set(job.runId, job);
    if (!isOpen(job)) this.#close(job);
    else {
      const open = this.openJobs(job.sessionId);
      const place = open.findIndex(({ runId }) => runId === job.runId);
      this.openBySession.set(job.sessionId, place < 0 ? open.concat(job) : open.with(place, job));
    }
  }

  #close({ sessionId, runId }: Job): void {
    const open = this.openJobs(sessionId).filter((job) => job.runId !== runId);
    if (open.length > 0) this.openBySession.set(sessionId, open);
    else this.openBySession.delete(sessionId);
  }

  #count(job: Job | undefined, by: number): void {
    if (job?.state !== "queued" && job?.state !== "running") return;
    this.depth[job.state] += by;
    if (!job.input) return;
    const size = this.#sizes.get(job.input) ?? Buffer.byteLength(JSON.stringify(job.input));
    this.#sizes.set(job.input, size);
    this.inputBytes += by * size;
  }
}
