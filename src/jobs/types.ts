import type { RunEvent } from "../core/events.ts";
import type { Message } from "../core/messages.ts";
import type { RunRequest, RunResult } from "../core/run.ts";
import type { Usage } from "../core/usage.ts";
import type { LiveOptions, ResumeOptions, RunOptions } from "../runner/types.ts";
import type { Depth, Job, JobInput, JobResume } from "../store/inbox.ts";

export interface Submission {
  /** A new session when absent. */
  sessionId?: string;
  input: JobInput;
  idempotencyKey?: string;
  /** What a repeat of the key must match, where the same request may give another `sessionId` or `input`. */
  request?: unknown;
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

/** A request from a client that holds the conversation and runs tools of its own. */
export interface Turn {
  /** A session of its own when absent. */
  sessionId?: string;
  options: RunRequest & Pick<LiveOptions, "externalTools">;
  /** Ends with user messages or tool results. */
  history: Message[];
  idempotencyKey?: string;
  /** The client says that it has sent this before. */
  isRetry: boolean;
}

/** Where a turn begins in its run, since tool results go on with the run that asked for them. */
export interface TurnStart {
  /** A hash of the messages that were new. */
  asked: string;
  /** The id of the last event before the turn. */
  after: number;
  /** What the run had used before the turn. */
  spent: Usage;
}

/** `said` is what the client said after its tools' results. */
export type TurnResume = JobResume & Omit<ResumeOptions, "sessionId" | "approvals"> & { said?: string };

export interface TurnJob extends Job {
  /** The run's latest turn. */
  turn?: TurnStart;
  resume?: TurnResume;
}

/** All that the gateway knows of running. A request that cannot be met is a `Refusal`. */
export interface RunService {
  /** Resolves once the run is durable. `repeated` says that the idempotency key had been used for this same request. */
  submit(submission: Submission): Promise<RunRef & { repeated: boolean }>;
  /** Starts a run, goes on with one, or finds the one that this same turn began. Resolves once that is durable. */
  takeTurn(turn: Turn): Promise<RunRef & Omit<TurnStart, "asked">>;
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
  /** Runs in this process, with no session, for a caller that stays connected. Nothing of it is stored. */
  runAttached(options: Omit<RunOptions, "sessionId">): Promise<RunResult>;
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
