import { createHash, randomUUID } from "node:crypto";
import { sleep } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import { canonicalJson } from "../core/json.ts";
import type { RunResult } from "../core/run.ts";
import type { Runner } from "../runner/types.ts";
import { type Depth, isActive, type Job, type JobResume } from "../store/inbox.ts";
import { decide, takesApprovals } from "./approvals.ts";
import { changeJobs, type JobContext, resultOf } from "./change.ts";
import type { EventFeed } from "./feed.ts";
import { awaitResult, findJob, followEvents, type Source } from "./follow.ts";
import { Refusal } from "./refusal.ts";
import { abortRun, finish, supersedePauses } from "./rules.ts";
import type {
  Approvals,
  AttachedRun,
  Dispatcher,
  NumberedEvent,
  RunRef,
  RunService,
  RunView,
  Submission,
} from "./types.ts";
import { startUpkeep } from "./upkeep.ts";

/** How long an abort or an early approval waits for the run to get there. */
const SETTLE_MS = 2000;
const MOST_HELD_MEGABYTES = 128;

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

  async submit({ sessionId, input, idempotencyKey }: Submission): Promise<RunRef & { repeated: boolean }> {
    const job: Job = { ...this.#newJob(newRunId(idempotencyKey), sessionId ?? randomUUID()), input };
    if (idempotencyKey !== undefined) job.bodyHash = sha256(canonicalJson({ sessionId, input }));
    const earlier = (job.bodyHash && (await this.#context.inbox.get(job.runId))) || (await this.#enqueue(job));
    if (earlier && earlier.bodyHash !== job.bodyHash) {
      throw new Refusal("conflict", "This Idempotency-Key was used for another request. Use a new key for a new run.");
    }
    return { runId: job.runId, sessionId: (earlier ?? job).sessionId, repeated: earlier !== undefined };
  }

  async get(runId: string, wait?: { waitMs: number; signal?: AbortSignal }): Promise<RunView> {
    if (!wait?.waitMs) return viewOf(await findJob(this.#context.inbox, runId));
    return viewOf(await awaitResult(this.#source, runId, wait.waitMs, wait.signal));
  }

  events(runId: string, options: { after?: number; signal: AbortSignal }): AsyncIterable<NumberedEvent[]> {
    return followEvents(this.#source, runId, options);
  }

  observe(observer: (event: RunEvent) => void): void {
    this.#observers.push(observer);
  }

  async abort(runId: string): Promise<RunView> {
    const job = await findJob(this.#context.inbox, runId);
    await changeJobs(this.#context, job.sessionId, (open) => ({ jobs: abortRun(open, job.runId) }));
    await this.#wake(job.sessionId);
    return this.get(runId, { waitMs: SETTLE_MS });
  }

  async steer(runId: string, prompt: string): Promise<RunView> {
    const host = await findJob(this.#context.inbox, runId);
    if (host.state === "ended" || host.abort) {
      throw new Refusal("conflict", "The run has ended. Send the message as a new run of its session.");
    }
    const job = this.#newJob(newRunId(), host.sessionId);
    await this.#enqueue({ ...job, input: { prompt, mode: "steer" }, steers: host.runId });
    return viewOf(host);
  }

  async approve(runId: string, approvals: Approvals): Promise<RunView> {
    // A client that acts on `approval.needed` can be here before the pause is stored.
    let job = await findJob(this.#context.inbox, runId);
    const asked = (id: string): boolean => job.result?.pending?.some((call) => call.callId === id) ?? false;
    const isEarly = !takesApprovals(job) || typeof approvals === "boolean" || !Object.keys(approvals).every(asked);
    if (job.state === "running" && isEarly) job = await awaitResult(this.#source, runId, SETTLE_MS);
    return this.#requeue(job, (current) => decide(current, approvals));
  }

  async resume(sessionId: string, changes: JobResume): Promise<RunView> {
    const { inbox, runner } = this.#context;
    this.#refuseIfDraining();
    const entries = (await runner.store.read(sessionId))?.entries;
    if (!entries) throw new Refusal("not_found", "There is no such session.");
    const runId = entries.findLast((entry) => entry.type === "run.start")?.runId;
    const end = entries.findLast((entry) => entry.type.startsWith("run."));
    if (!runId || (end?.type === "run.end" && end.result.status === "completed")) {
      throw new Refusal("conflict", "The session has nothing to resume. Start a new run.");
    }
    const busy = new Refusal("conflict", "The session is already at work.");
    if ((await inbox.openJobs(sessionId)).some((job) => isActive(job) && !job.steers)) throw busy;

    const earlier = await inbox.get(runId);
    if (earlier?.state === "paused") {
      return this.#requeue(earlier, (current) => {
        const job = decide(current, changes.approvals ?? {});
        return { ...job, resume: { ...changes, ...job.resume } };
      });
    }
    const job: Job = { ...(earlier ?? this.#newJob(runId, sessionId)), state: "queued", resume: changes };
    if (earlier ? !(await inbox.reopen(job)) : await this.#enqueue(job)) throw busy;
    await this.#wake(sessionId);
    return viewOf(job);
  }

  async openRuns(sessionId: string): Promise<RunView[]> {
    return (await this.#context.inbox.openJobs(sessionId)).filter((job) => !job.steers).map(viewOf);
  }

  async runAttached(options: AttachedRun): Promise<RunResult> {
    await this.#checkRoom();
    const onEvent = (event: RunEvent): void => {
      this.#tell(event);
      options.onEvent?.(event);
    };
    const run = startAttached(this.#context.runner, { ...options, onEvent });
    this.#attached.add(run);
    const result = await run.finally(() => this.#attached.delete(run));
    if (options.sessionId !== undefined && result.steps > 0) await this.#adopt(result);
    return result;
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

  /** An attached run takes the place of an older pause. Its own pause becomes a job, so that it can be approved. */
  async #adopt(result: RunResult): Promise<void> {
    const { runId, sessionId } = result;
    const needsApproval = result.reason === "approval";
    if (needsApproval)
      await this.#context.inbox.add(finish({ ...this.#newJob(runId, sessionId), starts: 1 }, result, 1));
    await changeJobs(this.#context, sessionId, (open) => ({ jobs: supersedePauses(open, runId) }));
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

async function startAttached(runner: Runner, options: AttachedRun): Promise<RunResult> {
  if (!("said" in options)) return runner.run(options);
  const { said, ...resume } = options;
  const run = runner.startResume(resume);
  const [result] = await Promise.all([run.result, said && run.steer(said)]);
  return result;
}

function viewOf(job: Job): RunView {
  const { runId, sessionId, state } = job;
  return resultOf(job) ?? { runId, sessionId, status: state === "running" ? "running" : "queued" };
}

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

function newRunId(idempotencyKey?: string): string {
  return idempotencyKey === undefined ? randomUUID() : sha256(idempotencyKey).slice(0, 32);
}
