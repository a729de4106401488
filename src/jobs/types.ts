import type { RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";
import type { ResumeOptions, RunOptions } from "../runner/types.ts";
import type { Depth, JobInput, JobResume } from "../store/inbox.ts";

export interface Submission {
  /** A new session when absent. */
  sessionId?: string;
  input: JobInput;
  idempotencyKey?: string;
}

export interface RunRef {
  runId: string;
  sessionId: string;
}

export type RunView = RunResult | (RunRef & { status: "queued" | "running" });

/** Ids rise through a run, across pauses, restarts and workers. */
export interface NumberedEvent {
  id: number;
  event: RunEvent;
}

/** A decision for each call id, or one for every call that waits. */
export type Approvals = Readonly<Record<string, boolean>> | boolean;

/** A new run, or one that goes on with what the caller's tools gave, and whatever the caller `said` after that. */
export type AttachedRun = RunOptions | (ResumeOptions & { said: string });

/** All that the gateway knows of running. A request that cannot be met is a `Refusal`. */
export interface RunService {
  /** Resolves once the run is durable. `repeated` says that the idempotency key had been used for this same request. */
  submit(submission: Submission): Promise<RunRef & { repeated: boolean }>;
  /** Waits up to `waitMs` for the run to end or pause. */
  get(runId: string, wait?: { waitMs: number; signal?: AbortSignal }): Promise<RunView>;
  /**
   * The events after the id `after`, in batches, up to the `run.end` that leaves the run ended or paused. A batch is
   * made only when it is asked for, so a slow reader holds no memory.
   */
  events(runId: string, options: { after?: number; signal: AbortSignal }): AsyncIterable<NumberedEvent[]>;
  /** Tells `observer` every event of every run. */
  observe(observer: (event: RunEvent) => void): void;
  abort(runId: string): Promise<RunView>;
  /** Adds a message to the run. If the run ends before it can take the message, that becomes a run of its own. */
  steer(runId: string, text: string): Promise<RunView>;
  approve(runId: string, approvals: Approvals): Promise<RunView>;
  /** Goes on with the session's last run, which is blocked, aborted, paused or crashed, whoever started it. */
  resume(sessionId: string, changes: JobResume): Promise<RunView>;
  /** The session's queued, running and paused runs, in order. */
  openRuns(sessionId: string): Promise<RunView[]>;
  /** Runs in this process, for a caller that stays connected: the run is not queued, and a restart does not resume it. */
  runAttached(options: AttachedRun): Promise<RunResult>;
  depth(): Promise<Depth>;
  /** Takes no more work, gives this process's runs `ms` to end, and leaves the rest to be resumed. Closes the runner. */
  drain(ms: number): Promise<void>;
}

/** Gets sessions drained: by this process alone, or by whichever worker of a cluster is free. */
export interface Dispatcher {
  /**
   * The session's jobs have changed. Whoever is draining it must `nudge` that drain; if nobody is, somebody must start.
   * Also called now and then for every session with work, so a call that fails or is lost only costs time.
   */
  wake(sessionId: string): Promise<void>;
  /** Does the work of calling `wake` for every session with work, where there is a cheaper way. */
  sweep?(): Promise<void>;
  /** Starts no more jobs, and resolves when those of this process have ended or been given up. */
  stop(): Promise<void>;
}

/** Where news of runs goes. `EventFeed` is one; a cluster's carries the news to the feed of every gateway. */
export interface EventSink {
  publish(numbered: NumberedEvent): void;
  /** The job was stored as ended, paused or joined. It follows the job's `run.end`, if there is one. */
  settled(runId: string): void;
}

/** Writes one line of the operator's log. Fields hold no prompts. */
export type Log = (level: "info" | "warn" | "error", event: string, fields?: Record<string, unknown>) => void;
