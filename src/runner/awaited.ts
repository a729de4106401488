// The runs that a caller awaits. They go through the one scheduler, over an inbox that is only a list in memory.
import { newId } from "../core/ids.ts";
import { type Execution, type Rule, type Scheduler, SessionDrain } from "../scheduler/drain.ts";
import { AWAITED, type Change, isNew, STOPS, withChanges } from "../scheduler/rules/jobs.ts";
import { abortRun, applyMessages } from "../scheduler/rules/messages.ts";
import type { Job } from "../store/inbox.ts";
import { execute } from "./execution/execute.ts";
import { LiveRun } from "./execution/live-run.ts";
import type { LivePlan } from "./execution/plan.ts";
import { endingAfter, unstartedResult } from "./execution/result.ts";
import type { Generation } from "./generation.ts";
import type { RunHandle } from "./types.ts";

interface Waiter {
  plan: LivePlan;
  liveRun: LiveRun;
}

export class AwaitedRuns implements Scheduler {
  readonly variant = AWAITED;
  readonly clock: Scheduler["clock"];
  readonly #generation: Generation;
  readonly #sessions = new Map<string, { open: Job[]; drain?: SessionDrain }>();
  /** By job. A job has an id of its own, since a resume may not know its run's, and two calls may give the same. */
  readonly #waiters = new Map<string, Waiter>();

  constructor(generation: Generation) {
    this.#generation = generation;
    this.clock = generation.clock;
  }

  submit(plan: LivePlan, buffered: boolean): RunHandle {
    const generation = this.#generation;
    generation.checkOpen();
    const { sessionId, input } = plan;
    const { maxPerSession } = generation.settings.queue;
    const job = this.#jobFor(plan);
    const runId = plan.runId ?? (input ? job.runId : "");
    const liveRun = new LiveRun(runId, sessionId, maxPerSession);
    liveRun.listen(generation.onEvent);
    const handle = liveRun.handle(plan.live, buffered);
    const waiter = { liveRun, plan: { ...plan, runId: runId || undefined } };

    const open = this.#sessions.get(sessionId)?.open ?? [];
    if (liveRun.signal.aborted) this.#endUnstarted(waiter);
    else if (this.#isFull(open, job)) {
      const message = `${maxPerSession} messages already wait on this session, so this one was not taken. Send it later, or raise \`queue.maxPerSession\`.`;
      liveRun.succeed(unstartedResult(generation, plan, liveRun, { status: "blocked", reason: "queue_full", message }));
    } else this.#add(job, waiter, open);
    return handle;
  }

  /** Resolves when every run that has been taken in has ended. */
  async ended(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map(({ drain }) => drain?.done));
  }

  update<Made extends Change>(sessionId: string, rule: Rule<Made>): Made {
    const session = this.#sessions.get(sessionId);
    const change = rule(session?.open ?? [], []);
    if (session && change.jobs.length > 0) session.open = withChanges(session.open, change.jobs);
    for (const job of change.jobs) this.#follow(job);
    return change;
  }

  execute({ runId, input }: Job): Execution {
    const { plan, liveRun } = this.#waiters.get(runId) as Waiter;
    liveRun.expectedHost = undefined;
    return execute(this.#generation, { ...plan, input: plan.input && input }, liveRun);
  }

  #jobFor({ sessionId, runId, input = { prompt: "" }, ephemeral }: LivePlan): Job {
    const { mode } = input;
    const isBusy = this.#sessions.get(sessionId)?.open.some(({ state }) => state === "running");
    const standsAlone = runId !== undefined || input.history !== undefined || ephemeral;
    const cannotJoin = (mode === "steer" && (standsAlone || !isBusy)) || (mode === "collect" && standsAlone);
    const now = this.clock.now();
    const times = { acceptedAt: now, updatedAt: now };
    const own = cannotJoin ? { ...input, mode: undefined } : input;
    return { runId: newId("run", this.clock), sessionId, state: "queued", starts: 0, ...times, input: own };
  }

  /** A message that joins another run takes no place of its own. */
  #isFull(open: readonly Job[], job: Job): boolean {
    const { maxPerSession } = this.#generation.settings.queue;
    const last = this.#waiters.get(open.at(-1)?.runId ?? "");
    const merges = job.input?.mode === "collect" && open.length > 1 && open.at(-1)?.input?.mode === "collect";
    if (merges) return (last?.liveRun.joiners ?? 0) + 1 >= maxPerSession;
    const steers = ({ input }: Job): boolean => input?.mode === "steer";
    return open.filter((other) => isNew(other) && steers(other) === steers(job)).length >= maxPerSession;
  }

  #add(job: Job, waiter: Waiter, open: readonly Job[]): void {
    const { sessionId, runId } = job;
    const session = this.#sessions.get(sessionId) ?? { open: [] };
    this.#sessions.set(sessionId, session);
    this.#waiters.set(runId, waiter);
    session.open = [...open, job];
    // Even with nothing open, a drain may be waiting for a tool that ignores its abort.
    if (session.drain) {
      const host = job.input?.mode === "steer" ? open.find(({ state }) => state === "running") : undefined;
      waiter.liveRun.expectedHost = host && this.#waiters.get(host.runId)?.liveRun;
      waiter.liveRun.signal.addEventListener("abort", () =>
        this.update(sessionId, (now) => ({ jobs: abortRun(now.filter(isNew), runId, "requested") })),
      );
      this.update(sessionId, (now) => ({ jobs: applyMessages(now, { now: job.acceptedAt, variant: AWAITED }) }));
    }
    if (session.drain?.nudge()) return;
    const drain = new SessionDrain(this, sessionId);
    session.drain = drain;
    void drain.done.then(() => session.drain === drain && this.#sessions.delete(sessionId));
  }

  /** Tells a job's caller what a rule has made of it. */
  #follow({ runId, state, joinedTo, abort, result }: Job): void {
    const waiter = this.#waiters.get(runId);
    if (!waiter) return;
    const { liveRun } = waiter;
    if (abort) liveRun.abort("interrupted");
    if (state !== "ended" && state !== "joined") return;
    this.#waiters.delete(runId);
    const host = (joinedTo && this.#waiters.get(joinedTo)?.liveRun) || liveRun.expectedHost;
    if (joinedTo && host) liveRun.join(host);
    else if (result?.reason === STOPS.interrupted.reason) liveRun.abort("interrupted");
    this.#endUnstarted(waiter);
  }

  #endUnstarted({ plan, liveRun }: Waiter): void {
    if (liveRun.isSettled) return;
    const ending = endingAfter(this.#generation, liveRun);
    liveRun.succeed(unstartedResult(this.#generation, plan, liveRun, ending));
  }
}
