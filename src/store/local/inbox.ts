// The inbox of one process: its state is in memory, and a log decides whether that state also reaches a disk.
import { dueAt, isOpen, type Job, type JobFilter, labelOf, type RunInbox } from "../inbox.ts";
import { NamedMutex } from "../mutex.ts";
import { type InboxRecord, InboxState } from "./state.ts";
import { LocalWakeups } from "./wakeups.ts";

export interface InboxLog {
  readonly state: InboxState;
  /** Makes the record durable, then applies it to `state`. */
  commit(record: InboxRecord): Promise<void>;
  /** Closed jobs that the log has moved out of `state`. */
  archive?: {
    get(runId: string): Promise<Job | undefined>;
    /** Of each job, only what a list filters and sorts by. */
    heads(): Promise<Iterable<Job>>;
    prune(before: number): Promise<number>;
  };
}

export function memoryInbox(): RunInbox {
  const state = new InboxState();
  return localInbox({ state, commit: async (record) => state.apply(record) });
}

export function localInbox({ state, commit, archive }: InboxLog): RunInbox {
  const mutex = new NamedMutex();
  const wakeups = new LocalWakeups(state);
  const get = async (runId: string): Promise<Job | undefined> => state.jobs.get(runId) ?? archive?.get(runId);

  const pruneSession = (sessionId: string, runIds: string[], before: number): Promise<number> =>
    mutex.during(`session ${sessionId}`, async () => {
      const forgetJobs = runIds.filter((runId) => isStale(state.jobs.get(runId), before));
      await commit({ forgetJobs });
      return forgetJobs.length;
    });

  return {
    get,
    openJobs: async (sessionId) => state.openJobs(sessionId),
    signals: async (sessionId) => state.signals.get(sessionId) ?? [],
    depth: async () => ({ ...state.depth }),
    heldBytes: () => state.inputBytes,
    wakeups: async () => wakeups,

    add: (job, admit) =>
      mutex.during(`session ${job.sessionId}`, () =>
        mutex.during(`run ${job.runId}`, async () => {
          const earlier = await get(job.runId);
          if (earlier) return earlier;
          admit?.(state.openJobs(job.sessionId));
          await commit({ jobs: [job] });
          return undefined;
        }),
      ),

    reopen: (job) =>
      mutex.during(`session ${job.sessionId}`, async () => {
        const earlier = await get(job.runId);
        if (earlier?.state !== "ended" || earlier.starts !== job.starts) return false;
        await commit({ jobs: [job] });
        return true;
      }),

    update: (sessionId, change) =>
      mutex.during(`session ${sessionId}`, async () => {
        const made = change(state.openJobs(sessionId), state.signals.get(sessionId));
        const { jobs, deliveries, addSignal, dropSignals } = made;
        if (addSignal || dropSignals?.length) await commit({ jobs, deliveries, sessionId, addSignal, dropSignals });
        else if (jobs?.length || deliveries?.length) await commit({ jobs, deliveries });
        return made;
      }),

    async list(filter) {
      const archived = [...((await archive?.heads()) ?? [])].filter(({ runId }) => !state.jobs.has(runId));
      const found = [...archived, ...state.jobs.values()].filter((job) => matches(job, filter));
      const newestFirst = found.reverse().sort((a, b) => b.acceptedAt - a.acceptedAt);
      const page = newestFirst.slice(filter.offset, filter.offset + filter.limit);
      // A damaged file must not hide the other runs.
      return (await Promise.all(page.map(({ runId }) => get(runId).catch(() => undefined)))).flatMap(
        (job) => job ?? [],
      );
    },

    sessionsWithWork: async (now) =>
      [...state.openBySession.keys()].filter((id) => state.openJobs(id).some((job) => dueAt(job) <= now)),

    claimDeliveries: (now, until, limit) =>
      mutex.during("deliveries", async () => {
        const due = [...state.deliveries.values()].filter((delivery) => delivery.dueAt <= now).slice(0, limit);
        const deliveries = due.map((delivery) => ({ ...delivery, attempts: delivery.attempts + 1, dueAt: until }));
        if (deliveries.length > 0) await commit({ deliveries });
        return deliveries;
      }),

    settleDelivery: (id, retryAt) =>
      mutex.during("deliveries", async () => {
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
  return job !== undefined && !isOpen(job) && job.updatedAt < before;
}

function matches(job: Job, { status, reason, tenant, agent }: JobFilter): boolean {
  const label = labelOf(job);
  return (
    label !== undefined &&
    (status === undefined || label.status === status) &&
    (reason === undefined || label.reason === reason) &&
    (tenant === undefined || (job.tenant ?? null) === tenant) &&
    (agent === undefined || job.agent === agent)
  );
}
