// The inbox of one process: its state is in memory, and a ledger decides whether that state also reaches a disk.
import {
  type Delivery,
  type Depth,
  hasWork,
  type Inbox,
  type InboxChange,
  isActive,
  isOpen,
  type Job,
} from "./inbox.ts";
import { Turns } from "./turns.ts";

/** One atomic write. */
export interface InboxRecord extends InboxChange {
  forgetJobs?: readonly string[];
  forgetDelivery?: string;
}

/** A fold over records. */
export class InboxState {
  /** In order of arrival. */
  readonly jobs = new Map<string, Job>();
  readonly openBySession = new Map<string, Map<string, Job>>();
  readonly deliveries = new Map<string, Delivery>();
  readonly depth: Depth = { queued: 0, running: 0 };
  inputBytes = 0;
  readonly #sizes = new WeakMap<object, number>();

  apply(record: InboxRecord): void {
    for (const job of record.jobs ?? []) this.#put(job);
    for (const runId of record.forgetJobs ?? []) this.forget(runId);
    for (const delivery of record.deliveries ?? []) this.deliveries.set(delivery.id, delivery);
    if (record.forgetDelivery) this.deliveries.delete(record.forgetDelivery);
  }

  forget(runId: string): void {
    const job = this.jobs.get(runId);
    if (!job) return;
    this.#count(job, -1);
    this.#close(job);
    this.jobs.delete(runId);
  }

  #put(job: Job): void {
    const earlier = this.jobs.get(job.runId);
    if (earlier && !isOpen(earlier)) this.jobs.delete(job.runId);
    this.#count(earlier, -1);
    this.#count(job, 1);
    this.jobs.set(job.runId, job);
    if (!isOpen(job)) this.#close(job);
    else {
      this.openBySession.set(job.sessionId, (this.openBySession.get(job.sessionId) ?? new Map()).set(job.runId, job));
    }
  }

  #close({ sessionId, runId }: Job): void {
    const open = this.openBySession.get(sessionId);
    if (open?.delete(runId) && open.size === 0) this.openBySession.delete(sessionId);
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

export interface Ledger {
  readonly state: InboxState;
  /** Makes the record durable, then applies it to `state`. */
  commit(record: InboxRecord): Promise<void>;
  /** Closed jobs that the ledger has moved out of `state`. */
  archive?: { get(runId: string): Promise<Job | undefined>; prune(before: number): Promise<number> };
}

export function memoryInbox(): Inbox {
  const state = new InboxState();
  return localInbox({ state, commit: async (record) => state.apply(record) });
}

export function localInbox({ state, commit, archive }: Ledger): Inbox {
  const turns = new Turns();
  const inTurn = async <Result>(name: string, task: () => Promise<Result>): Promise<Result> => {
    await turns.take(name);
    return task().finally(() => turns.pass(name));
  };
  const openJobs = (sessionId: string): Job[] => [...(state.openBySession.get(sessionId)?.values() ?? [])];
  const get = async (runId: string): Promise<Job | undefined> => state.jobs.get(runId) ?? archive?.get(runId);

  const pruneSession = (sessionId: string, runIds: string[], before: number): Promise<number> =>
    inTurn(`session ${sessionId}`, async () => {
      const forgetJobs = runIds.filter((runId) => isStale(state.jobs.get(runId), before));
      await commit({ forgetJobs });
      return forgetJobs.length;
    });

  return {
    get,
    openJobs: async (sessionId) => openJobs(sessionId),
    depth: async () => ({ ...state.depth }),
    heldBytes: () => state.inputBytes,

    add: (job, admit) =>
      inTurn(`session ${job.sessionId}`, () =>
        inTurn(`run ${job.runId}`, async () => {
          const earlier = await get(job.runId);
          if (earlier) return earlier;
          admit?.(openJobs(job.sessionId));
          await commit({ jobs: [job] });
          return undefined;
        }),
      ),

    reopen: (job) =>
      inTurn(`session ${job.sessionId}`, async () => {
        const earlier = await get(job.runId);
        if (earlier?.state !== "ended" || earlier.starts !== job.starts) return false;
        await commit({ jobs: [job] });
        return true;
      }),

    update: (sessionId, change) =>
      inTurn(`session ${sessionId}`, async () => {
        const made = change(openJobs(sessionId));
        const { jobs, deliveries } = made;
        if (jobs?.length || deliveries?.length) await commit({ jobs, deliveries });
        return made;
      }),

    async sessionsWithWork(now) {
      const waiting = [...state.openBySession.keys()].flatMap(
        (id) => openJobs(id).find((job) => hasWork(job, now)) ?? [],
      );
      return waiting.sort((a, b) => a.acceptedAt - b.acceptedAt).map((job) => job.sessionId);
    },

    claimDeliveries: (now, until, limit) =>
      inTurn("deliveries", async () => {
        const due = [...state.deliveries.values()].filter((delivery) => delivery.dueAt <= now).slice(0, limit);
        const deliveries = due.map((delivery) => ({ ...delivery, attempts: delivery.attempts + 1, dueAt: until }));
        if (deliveries.length > 0) await commit({ deliveries });
        return deliveries;
      }),

    settleDelivery: (id, retryAt) =>
      inTurn("deliveries", async () => {
        const delivery = state.deliveries.get(id);
        if (!delivery) return;
        await commit(
          retryAt === undefined ? { forgetDelivery: id } : { deliveries: [{ ...delivery, dueAt: retryAt }] },
        );
      }),

    async prune(before) {
      const stale = new Map<string, string[]>();
      for (const job of state.jobs.values()) {
        if (isStale(job, before)) stale.set(job.sessionId, [...(stale.get(job.sessionId) ?? []), job.runId]);
      }
      const counts = await Promise.all([...stale].map(([id, runIds]) => pruneSession(id, runIds, before)));
      return counts.reduce((sum, count) => sum + count, (await archive?.prune(before)) ?? 0);
    },
  };
}

function isStale(job: Job | undefined, before: number): boolean {
  return job !== undefined && !isActive(job) && job.updatedAt < before;
}
