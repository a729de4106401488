// "Drain this session": run its jobs in order until none is left. The same in one process and in a cluster.
import { KeelsonError, messageOf } from "../core/errors.ts";
import type { EventBody, RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";
import { NO_USAGE } from "../core/usage.ts";
import { fold } from "../loop/state/fold.ts";
import type { SessionState } from "../loop/state/state.ts";
import type { RunHandle } from "../runner/types.ts";
import type { Entry } from "../store/entries.ts";
import type { Job } from "../store/inbox.ts";
import { CallText } from "./call-text.ts";
import { changeJobs, type JobContext } from "./change.ts";
import { overtakenResult } from "./journal.ts";
import { eventId, finish, interrupts, join, steersFor, takeNext, verdict } from "./rules.ts";
import type { TurnJob } from "./types.ts";

export interface SessionDrain {
  /** Rejects when the store fails. The job then stays in the inbox, for the next drain. */
  readonly done: Promise<void>;
  /** Looks at the session's jobs again, for aborts, steers and new work. False if this drain is over and cannot. */
  nudge(): boolean;
}

/** At most one drain may work on a session at a time. `stop` lets the current run end, and starts no other. */
export function drainSession(context: JobContext, sessionId: string, stop: AbortSignal): SessionDrain {
  let current: JobRun | undefined;
  let nudged = false;
  let over = false;

  async function drain(): Promise<void> {
    try {
      while (!stop.aborted) {
        nudged = false;
        const { jobs, taken } = await changeJobs(context, sessionId, (open) => takeNext(open, context.clock.now()));
        if (jobs.length === 0 && !nudged) return;
        current = taken && new JobRun(context, taken);
        if ((await current?.run()) === "given_up") return;
      }
    } finally {
      over = true;
    }
  }

  return {
    done: drain(),
    nudge() {
      nudged = true;
      current?.look();
      return !over;
    },
  };
}

/** One start of one job. */
class JobRun {
  readonly #context: JobContext;
  readonly #job: TurnJob;
  #handle: RunHandle | undefined;
  #looking: Promise<void> = Promise.resolve();
  #lookIsDue = false;
  /** By job, the steers that the run has been offered. */
  readonly #offered = new Map<string, Promise<void>>();
  #seq = 0;

  constructor(context: JobContext, job: Job) {
    this.#context = context;
    this.#job = job;
  }

  async run(): Promise<"recorded" | "given_up"> {
    const result = await this.#outcome().catch((error: unknown) => this.#failure(error));
    this.#handle = undefined;
    await this.#looking;
    await Promise.all(this.#offered.values());

    const isFinal = result.reason !== "shutdown" && result.reason !== "store_error";
    const { runId, sessionId, starts, resume } = this.#job;
    const endEventId = eventId(this.#job, this.#seq + 1);
    const { jobs } = await changeJobs(this.#context, sessionId, (open) => ({
      jobs: open
        .filter((job) => job.runId === runId && job.starts === starts && (isFinal || job.abort))
        .map((job) => finish(job, result, endEventId, resume?.approvals)),
    }));
    if (jobs.length > 0) return "recorded";
    if (result.reason !== "store_error") return "given_up";
    this.#publish({ type: "notice", message: `The run is waiting for its store. ${result.message}` });
    throw new KeelsonError("store", result.message ?? "The journal cannot be written.");
  }

  /** Passes on aborts and steers. Looks never overlap, and one that fails is made up for by the next. */
  look(): void {
    if (this.#lookIsDue) return;
    this.#lookIsDue = true;
    this.#looking = this.#looking
      .then(() => this.#passOn())
      .catch((error: unknown) => {
        this.#context.log("warn", "job.look_failed", { runId: this.#job.runId, error: messageOf(error) });
      });
  }

  async #passOn(): Promise<void> {
    this.#lookIsDue = false;
    const handle = this.#handle;
    if (!handle) return;
    const { runId, sessionId, abort } = this.#job;
    const { open, jobs } = await changeJobs(this.#context, sessionId, (open) => ({ open, jobs: interrupts(open) }));
    if ([...open, ...jobs].some((job) => job.runId === runId && job.abort)) return abort ? undefined : handle.abort();
    for (const job of steersFor(open, this.#job)) {
      if (!this.#offered.has(job.runId) && !this.#offer(handle, job)) return;
    }
  }

  /** False when the run has ended or is full. The message then waits for the next look, or runs by itself. */
  #offer(handle: RunHandle, { runId, input }: Job): boolean {
    try {
      // Not awaited: a run that waits for its lane stores nothing yet, and must still hear an abort.
      const joined = handle
        .steer(input?.prompt ?? "", runId)
        .then((stored) => this.#recordJoins(stored ? [runId] : []));
      joined.catch(() => {});
      this.#offered.set(runId, joined);
      return true;
    } catch {
      return false;
    }
  }

  async #recordJoins(runIds: readonly (string | undefined)[]): Promise<void> {
    await changeJobs(this.#context, this.#job.sessionId, (open) => ({
      jobs: steersFor(open, this.#job)
        .filter((job) => runIds.includes(job.runId))
        .map((job) => join(job, this.#job)),
    }));
  }

  async #outcome(): Promise<RunResult> {
    const { runner } = this.#context;
    const { runId, sessionId, starts, input, resume, abort, turn } = this.#job;
    const earlier = starts > 1 ? await this.#catchUp() : undefined;
    if (earlier) return earlier;

    const callText = turn && new CallText();
    const onEvent = (event: RunEvent): void => {
      // A run that was aborted while nobody held it is opened first, so that its journal records the end.
      if (abort) this.#handle?.abort();
      callText?.hear(event);
      if (event.type !== "run.end") this.#publish(event);
    };
    const { said, ...changes } = resume ?? {};
    // A stored run that gave up on its store would be started again, and would buy again what it was holding.
    const timeouts = { ...(resume ?? input)?.timeouts, storeMs: null };
    const own = { sessionId, runId, timeouts, onEvent };
    this.#handle = resume
      ? runner.startResume({ ...changes, ...own })
      : runner.start({ ...input, prompt: input?.prompt || undefined, mode: "followup", ...own });
    if (said) void this.#handle.steer(said, turn?.asked);
    this.look();
    const result = await this.#handle.result;
    return callText?.addTo(result) ?? result;
  }

  /**
   * Reads what the journal knows and the inbox may have missed. If something else has used the session since, the
   * runner no longer knows this run's id and would run the prompt again; the result is returned here instead.
   */
  async #catchUp(): Promise<RunResult | undefined> {
    const { runId, sessionId } = this.#job;
    const { store } = this.#context.runner;
    const live = (await store.read(sessionId, { live: true }))?.entries ?? [];
    const state = fold(live);
    if (state.run.id === runId) {
      await this.#recordJoins(state.run.steerIds);
      this.#discardCutAttempt(state, live);
      return undefined;
    }
    const entries = (await store.read(sessionId))?.entries ?? [];
    await this.#recordJoins(entries.flatMap((entry) => (entry.type === "steer" ? entry.id : [])));
    const hasBegun = entries.some((entry) => entry.type === "run.start" && entry.runId === runId);
    return hasBegun ? overtakenResult(this.#job, entries) : undefined;
  }

  /** A crash outside a tool leaves clients with the text of an attempt that nobody closed. */
  #discardCutAttempt({ run, batch }: SessionState, live: readonly Entry[]): void {
    if (run.result || batch || live.findLast(({ type }) => type !== "checkpoint")?.type === "reply") return;
    const model = run.model ?? run.request.model ?? this.#context.runner.settings.model ?? "";
    this.#publish({ type: "attempt.discarded", step: run.steps + 1, model, usage: NO_USAGE, reason: "crash" }, 0);
  }

  #failure(error: unknown): RunResult {
    const code = error instanceof KeelsonError ? error.code : undefined;
    const reason = code === "store" ? "store_error" : code ? "bad_request" : "internal_error";
    const message = this.#context.runner.settings.secrets.redact(messageOf(error));
    return verdict(this.#job, { status: "blocked", reason, message });
  }

  #publish(body: EventBody, seq = ++this.#seq): void {
    this.#context.sink.publish({ id: eventId(this.#job, seq), event: { ...body, runId: this.#job.runId, seq } });
  }
}
