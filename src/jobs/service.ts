import { randomUUID } from "node:crypto";
import { sleep } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";
import { NO_USAGE } from "../core/usage.ts";
import type { RunOptions } from "../runner/types.ts";
import { type Depth, isActive, type Job, type JobInput, type JobResume } from "../store/inbox.ts";
import { decide, takesApprovals } from "./approvals.ts";
import { CallText } from "./call-text.ts";
import { changeJobs, type JobContext, resultOf } from "./change.ts";
import type { EventFeed } from "./feed.ts";
import { awaitResult, findJob, followEvents, type Source } from "./follow.ts";
import { checkPause, liveState } from "./journal.ts";
import { checkSameRequest, hashOf, newRunId } from "./keys.ts";
import { Refusal } from "./refusal.ts";
import { abortRun } from "./rules.ts";
import { planTurn, type Standing } from "./turns.ts";
import type {
  Approvals,
  Dispatcher,
  NumberedEvent,
  RunRef,
  RunService,
  RunView,
  Submission,
  Turn,
  TurnJob,
  TurnStart,
} from "./types.ts";
import { startUpkeep } from "./upkeep.ts";

/** How long an abort or an early approval waits for the run to get there. */
const SETTLE_MS = 2000;
/** How often a turn is planned, when its session keeps changing under it. */
const TURN_TRIES = 8;
const MOST_HELD_MEGABYTES = 128;

const busy = (): Refusal => new Refusal("conflict", "The session is already at work.");

/** `feed` must hear what every worker tells its sink, and what `context.sink` is told. */
export function createRunService(context: JobContext, feed: EventFeed, dispatcher: Dispatcher): RunService {
  return new InboxService(context, feed, dispatcher);
}

class InboxService implements RunService {
  readonly #context: JobContext;
  readonly #source: Source;
  readonly #dispatcher: Dispatcher;
  readonly #stopUpkeep: () => Promise<void>;
  readonly #attached = new Set<Promise<unknown>>();
  readonly #observers: ((event: RunEvent) => void)[] = [];
  /** Jobs on their way into the inbox, which its depth does not show yet. */
  readonly #arriving = new Set<string>();
  #drained: Promise<void> | undefined;

  constructor(context: JobContext, feed: EventFeed, dispatcher: Dispatcher) {
    this.#context = context;
    this.#source = { inbox: context.inbox, clock: context.clock, feed };
    this.#dispatcher = dispatcher;
    this.#stopUpkeep = startUpkeep(context, feed, dispatcher);
    feed.listen({ publish: ({ event }) => this.#tell(event), settled() {} });
  }

  async submit({ sessionId, input, idempotencyKey, request }: Submission): Promise<RunRef & { repeated: boolean }> {
    const job: Job = { ...this.#newJob(newRunId(idempotencyKey), sessionId ?? randomUUID()), input };
    if (idempotencyKey !== undefined) job.bodyHash = hashOf(request ?? { sessionId, input });
    // A pause that the new run is about to replace may have been answered elsewhere.
    if (sessionId !== undefined) await this.#openJobs(sessionId);
    const earlier = (job.bodyHash && (await this.#context.inbox.get(job.runId))) || (await this.#enqueue(job));
    checkSameRequest(earlier, job.bodyHash);
    return { runId: job.runId, sessionId: (earlier ?? job).sessionId, repeated: earlier !== undefined };
  }

  async takeTurn(turn: Turn): Promise<RunRef & Omit<TurnStart, "asked">> {
    for (let tries = 0; tries < TURN_TRIES; tries++) {
      const job = await this.#tryTurn(turn);
      if (job) return { after: 0, spent: NO_USAGE, ...job.turn, runId: job.runId, sessionId: job.sessionId };
    }
    throw busy();
  }

  async get(runId: string, wait?: { waitMs: number; signal?: AbortSignal }): Promise<RunView> {
    const job = await this.#find(runId);
    return viewOf(wait?.waitMs ? await awaitResult(this.#source, runId, wait.waitMs, wait.signal) : job);
  }

  events(runId: string, options: { after?: number; signal: AbortSignal }): AsyncIterable<NumberedEvent[]> {
    return followEvents(this.#source, runId, options);
  }

  observe(observer: (event: RunEvent) => void): void {
    this.#observers.push(observer);
  }

  async abort(runId: string): Promise<RunView> {
    const job = await this.#find(runId);
    await changeJobs(this.#context, job.sessionId, (open) => ({ jobs: abortRun(open, job.runId) }));
    await this.#wake(job.sessionId);
    return this.get(runId, { waitMs: SETTLE_MS });
  }

  async steer(runId: string, prompt: string): Promise<RunView> {
    const host = await this.#find(runId);
    if (host.state === "ended" || host.abort) {
      throw new Refusal("conflict", "The run has ended. Send the message as a new run of its session.");
    }
    const job = this.#newJob(newRunId(), host.sessionId);
    // If it comes too late and runs by itself, it does so with the options of the run that it was meant for.
    const options = host.input ?? (await liveState(this.#context.runner.store, host.sessionId))?.run.request;
    const input: JobInput = { ...options, prompt, mode: "steer", images: undefined, history: undefined };
    await this.#enqueue({ ...job, input, steers: host.runId });
    return viewOf(host);
  }

  async approve(runId: string, approvals: Approvals): Promise<RunView> {
    // A client that acts on `approval.needed` can be here before the pause is stored.
    let job = await this.#find(runId);
    const asked = (id: string): boolean => job.result?.pending?.some((call) => call.callId === id) ?? false;
    const isEarly = !takesApprovals(job) || typeof approvals === "boolean" || !Object.keys(approvals).every(asked);
    if (job.state === "running" && isEarly) job = await awaitResult(this.#source, runId, SETTLE_MS);
    return this.#requeue(job, (current) => decide(current, approvals));
  }

  async resume(sessionId: string, changes: JobResume): Promise<RunView> {
    const { inbox, runner } = this.#context;
    this.#refuseIfDraining();
    const run = (await liveState(runner.store, sessionId))?.run;
    if (!run) throw new Refusal("not_found", "There is no such session.");
    const runId = run.id;
    if (!runId || run.result?.status === "completed") {
      throw new Refusal("conflict", "The session has nothing to resume. Start a new run.");
    }
    if ((await this.#openJobs(sessionId)).some(isActive)) throw busy();

    const earlier = await inbox.get(runId);
    if (earlier?.state === "paused") {
      return this.#requeue(earlier, (current) => {
        const job = decide(current, changes.approvals ?? {});
        return { ...job, resume: { ...changes, ...job.resume } };
      });
    }
    const job: Job = { ...(earlier ?? this.#newJob(runId, sessionId)), state: "queued", resume: changes };
    if (!(await this.#reopen(job))) throw busy();
    return viewOf(job);
  }

  async openRuns(sessionId: string): Promise<RunView[]> {
    return (await this.#openJobs(sessionId)).map(viewOf);
  }

  async runAttached(options: RunOptions): Promise<RunResult> {
    await this.#checkRoom();
    const callText = new CallText();
    const onEvent = (event: RunEvent): void => {
      callText.hear(event);
      this.#tell(event);
      options.onEvent?.(event);
    };
    const run = this.#context.runner.run({ ...options, ephemeral: true, onEvent });
    this.#attached.add(run);
    return callText.addTo(await run.finally(() => this.#attached.delete(run)));
  }

  async depth(): Promise<Depth> {
    const { queued, running } = await this.#context.inbox.depth();
    return { queued, running: running + this.#attached.size };
  }

  drain(ms: number): Promise<void> {
    this.#drained ??= this.#drain(ms);
    return this.#drained;
  }

  async #drain(ms: number): Promise<void> {
    const quiet = new AbortController();
    const ended = Promise.allSettled([this.#dispatcher.stop(), ...this.#attached]).then(() => quiet.abort());
    await sleep(this.#context.clock, ms, quiet.signal);
    await this.#context.runner.close();
    await ended;
    await this.#stopUpkeep();
  }

  async #find(runId: string): Promise<Job> {
    const job = await findJob(this.#context.inbox, runId);
    return (await checkPause(this.#context, job)) ? findJob(this.#context.inbox, runId) : job;
  }

  /** Without steers. Read as a change, so that it waits for the changes that were asked for before it. */
  async #openJobs(sessionId: string): Promise<Job[]> {
    const { open } = await this.#context.inbox.update(sessionId, (open) => ({ open, jobs: [] }));
    const changed = await Promise.all(open.map((job) => checkPause(this.#context, job)));
    const current = changed.includes(true) ? await this.#context.inbox.openJobs(sessionId) : open;
    return current.filter((job) => !job.steers);
  }

  /** `undefined` when the session has changed since the turn was planned. */
  async #tryTurn(turn: Turn): Promise<TurnJob | undefined> {
    const { inbox } = this.#context;
    const runId = newRunId(turn.idempotencyKey);
    const sessionId = turn.sessionId ?? runId;
    const bodyHash = turn.idempotencyKey && hashOf([sessionId, turn.options, turn.history]);
    const keyed = bodyHash ? await inbox.get(runId) : undefined;
    checkSameRequest(keyed, bodyHash);
    const move = planTurn(turn, { ...(await this.#standing(sessionId)), keyed });

    if (move.kind === "follow") {
      // The try before this one hung up. Once its run has stopped, it can be resumed.
      return move.job.abort ? void (await awaitResult(this.#source, move.job.runId, SETTLE_MS)) : move.job;
    }
    const earlier = move.kind === "resume" ? await inbox.get(move.runId) : undefined;
    const start = { asked: move.asked, after: earlier?.endEventId ?? 0, spent: earlier?.result?.usage ?? NO_USAGE };
    if (move.kind === "start") {
      const job: TurnJob = { ...this.#newJob(runId, sessionId), bodyHash, input: move.input, turn: start };
      return (await this.#enqueue(job)) ? undefined : job;
    }
    const stopped = earlier ?? this.#newJob(move.runId, sessionId);
    const job: TurnJob = { ...stopped, state: "queued", resume: move.resume, turn: start };
    return (await this.#reopen(job)) ? job : undefined;
  }

  async #standing(sessionId: string): Promise<Standing> {
    const { inbox, runner } = this.#context;
    const open = await this.#openJobs(sessionId);
    const state = await liveState(runner.store, sessionId);
    const latest = open.at(-1) ?? (state?.run.id ? await inbox.get(state.run.id) : undefined);
    return { state, latest, isBusy: open.length > 0, defaultModel: runner.settings.model };
  }

  /** Queues a run that the journal knows, whether or not it has had a job. False if someone else was first. */
  async #reopen(job: Job): Promise<boolean> {
    await this.#checkRoom();
    if (!(await this.#context.inbox.reopen(job))) return !(await this.#enqueue(job));
    await this.#wake(job.sessionId);
    return true;
  }

  #newJob(runId: string, sessionId: string): Job {
    const now = this.#context.clock.now();
    return { runId, sessionId, state: "queued", acceptedAt: now, updatedAt: now, starts: 0 };
  }

  /** Returns the job that already had this id, if there is one. */
  async #enqueue(job: Job): Promise<Job | undefined> {
    const { inbox, runner } = this.#context;
    const { maxPerSession } = runner.settings.queue;
    await this.#checkRoom(job.runId);
    const admit = (open: readonly Job[]): void => {
      if (open.slice(1).filter(isActive).length < maxPerSession) return;
      throw new Refusal("queue_full", `${maxPerSession} messages wait on this session already (queue.maxPerSession).`);
    };
    const earlier = await inbox.add(job, admit).finally(() => this.#arriving.delete(job.runId));
    await this.#wake(job.sessionId);
    return earlier;
  }

  /** With a `runId`, it also holds the room until that job has arrived. */
  async #checkRoom(runId?: string): Promise<void> {
    const { maxQueuedRuns } = this.#context.runner.settings.gateway;
    const { queued, running } = await this.#context.inbox.depth();
    this.#refuseIfDraining();
    if (runId && this.#arriving.has(runId)) return;
    if (queued + running + this.#attached.size + this.#arriving.size >= maxQueuedRuns) {
      throw new Refusal("queue_full", `${maxQueuedRuns} runs are waiting or running already (gateway.maxQueuedRuns).`);
    }
    if (runId && (this.#context.inbox.heldBytes?.() ?? 0) >= MOST_HELD_MEGABYTES * 2 ** 20) {
      throw new Refusal(
        "queue_full",
        `${MOST_HELD_MEGABYTES} MiB of prompts and images are waiting or running already.`,
      );
    }
    if (runId) this.#arriving.add(runId);
  }

  #refuseIfDraining(): void {
    if (this.#drained) throw new Refusal("draining", "The gateway is shutting down. Send the request again shortly.");
  }

  async #requeue({ runId, sessionId }: Job, change: (current: Job | undefined) => Job): Promise<RunView> {
    const { job } = await changeJobs(this.#context, sessionId, (open) => {
      const job = change(open.find((current) => current.runId === runId));
      return { job, jobs: [job] };
    });
    await this.#wake(sessionId);
    return viewOf(job);
  }

  /** The job is stored, so a failure here is not the caller's: the upkeep wakes the session later. */
  async #wake(sessionId: string): Promise<void> {
    await this.#dispatcher.wake(sessionId).catch((error: unknown) => {
      this.#context.log("warn", "session.wake_failed", { sessionId, error: messageOf(error) });
    });
  }

  #tell(event: RunEvent): void {
    for (const observer of this.#observers) observer(event);
  }
}

function viewOf(job: Job): RunView {
  const { runId, sessionId, state } = job;
  return resultOf(job) ?? { runId, sessionId, status: state === "running" ? "running" : "queued" };
}
