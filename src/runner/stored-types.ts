import type { RunEvent } from "../core/events.ts";
import type { NarrowedResult, RunRequest } from "../core/run.ts";
import type { Usage } from "../core/usage.ts";
import type { Approval } from "../core/waits.ts";
import type { ActiveRun, RunRef, RunSummary, SessionRuns } from "../scheduler/stored/types.ts";
import type { Depth, JobFilter } from "../store/inbox.ts";
import type { RunOptions } from "./types.ts";

export type {
  ActiveRun,
  DatedWait,
  Pause,
  RunRef,
  RunSummary,
  SessionRuns,
  SignalInput,
} from "../scheduler/stored/types.ts";

export interface QueueLimit {
  /** Refuses with `queue_full` when this many runs are queued or running. */
  maxQueued?: number;
}

export interface SubmitOptions
  extends Omit<RunOptions, "tenant" | "tools" | "signal" | "onEvent" | "approve" | "ephemeral">,
    QueueLimit {
  /** Without it the run takes its session's. `null` insists that the session has none. */
  tenant?: string | null;
  delayMs?: number;
  /** One key is one run, for each tenant. The same key with other options is refused. */
  idempotencyKey?: string;
  /** What a repeat of the key must match, in place of the options. */
  idempotencyBody?: unknown;
  /** The message may steer, join, replace or interrupt only runs with the same `caller`, and waits behind others. */
  ownRunsOnly?: boolean;
}

export interface Submitted extends RunRef {
  /** The idempotency key had already made this run. */
  repeated: boolean;
}

export interface ChatOptions extends Omit<SubmitOptions, "prompt" | "images" | "files" | "runId"> {
  /** The client says that it has sent this request before. */
  isRetry?: boolean;
}

export interface ChatSubmitted extends RunRef {
  /** The `seq` of the last event before this request, and what the run had used by then. */
  after: number;
  spent: Usage;
}

export type StoredRun<Output = unknown> = NarrowedResult<Output> | ActiveRun;

export interface StoredResume extends RunRequest, QueueLimit {
  approvals?: Readonly<Record<string, Approval>>;
}

/** A run or a session that does not exist, or a change that comes too late, is thrown as a `Refusal`. */
export interface StoredRuns {
  /** With `waitMs`, returns as soon as the run is neither queued nor running. `undefined` if there is no such run. */
  get<Output = unknown>(
    runId: string,
    options?: { waitMs?: number; signal?: AbortSignal },
  ): Promise<StoredRun<Output> | undefined>;
  /** Whose the run is, and how it stands. */
  summary(runId: string): Promise<RunSummary | undefined>;
  /** The events with a `seq` above `after`, up to the `run.end` that leaves the run paused or ended. */
  events(runId: string, options?: { after?: number; signal?: AbortSignal }): AsyncIterable<RunEvent>;
  /** Hears every event of every stored run, whichever process runs it. Resolves to a function that stops it. */
  observe(listener: (event: RunEvent) => void): Promise<() => void>;
  /** Newest first. `limit` is 100 by default. */
  list(filter?: Partial<JobFilter>): Promise<RunSummary[]>;
  /** The session's tenant and its open runs. `undefined` if there is no such session. */
  ofSession(sessionId: string): Promise<SessionRuns | undefined>;
  depth(): Promise<Depth>;
  decide(runId: string, decisions: Readonly<Record<string, Approval>>): Promise<StoredRun>;
  /** Gives the same decision to every call that waits for one. */
  decideAll(runId: string, decision: Approval): Promise<StoredRun>;
  /** Gives the results of external tools, as text or JSON. */
  answer(runId: string, results: Readonly<Record<string, unknown>>): Promise<StoredRun>;
  /** The run takes the message before its next call to a model. */
  steer(
    runId: string,
    text: string,
    options?: QueueLimit & { idempotencyKey?: string },
  ): Promise<StoredRun & { messageId: string }>;
  abort(runId: string): Promise<StoredRun>;
  /** Takes back a queued run or a steering message. Once a run has it, this is refused and stops nothing. */
  withdraw(messageId: string): Promise<StoredRun>;
  resume(runId: string, changes?: StoredResume): Promise<ActiveRun>;
  /** Goes on with the session's last run as a stored run, whoever started it. */
  resumeSession(sessionId: string, changes?: StoredResume): Promise<ActiveRun>;
}
