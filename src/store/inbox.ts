// What the gateway has accepted. An inbox only keeps jobs safe and in order; the rules for them are in src/jobs.
import type { Message } from "../core/messages.ts";
import type { RunRequest, RunResult } from "../core/run.ts";

/** What starts a run. */
export interface JobInput extends RunRequest {
  prompt: string;
  /** `data:` or `https:` URLs. */
  images?: string[];
  /** Earlier messages, for a session that does not have them. */
  history?: Message[];
  mode?: "followup" | "steer" | "collect" | "interrupt";
  context?: unknown;
}

export interface JobResume extends Pick<RunRequest, "model" | "limits" | "retries" | "timeouts"> {
  /** By call id. */
  approvals?: Record<string, boolean>;
}

/** `queued`, `running` and `paused` jobs are open. A `joined` job's prompt went into another run. */
export type JobState = "queued" | "running" | "paused" | "ended" | "joined";

/** One run, from its acceptance to its result. Plain JSON, whose strings may hold NUL and lone surrogates. */
export interface Job {
  /** Letters, digits, `-` and `_`. It is made from the idempotency key if there is one, so one key is one job. */
  runId: string;
  sessionId: string;
  state: JobState;
  acceptedAt: number;
  updatedAt: number;
  /** Of the request that came with an idempotency key. */
  bodyHash?: string;
  /** Dropped when the job closes. */
  input?: JobInput;
  /** How often a worker has taken the job. It numbers the events, and shuts out a worker that was replaced. */
  starts: number;
  /** The run that this job's prompt is meant to steer. If that run ends first, the job runs by itself. */
  steers?: string;
  /** Set once someone has asked for the run to stop. */
  abort?: "requested" | "interrupted";
  /** Present once the run has paused or stopped: from then on it is resumed, with this. */
  resume?: JobResume;
  /** When a paused job goes on by itself, because an approval expires. */
  wakeAt?: number;
  /** The last result. It is the job's answer only while the job is `paused` or `ended`. */
  result?: RunResult;
  /** The id of the `run.end` event that carried `result`. */
  endEventId?: number;
  /** The run that a `joined` job became part of. */
  joinedTo?: string;
}

/** A webhook call that is owed. */
export interface Delivery {
  id: string;
  body: string;
  /** How often it has been claimed. */
  attempts: number;
  dueAt: number;
}

/** Stored whole or not at all. */
export interface InboxChange {
  /** Replace the session's open jobs of the same `runId`. A job keeps its place in the order. */
  jobs?: readonly Job[];
  deliveries?: readonly Delivery[];
}

export interface Depth {
  queued: number;
  running: number;
}

/**
 * Writes resolve once they are durable, and nothing is read before then. `add`, `reopen` and `update` are atomic per
 * session, across every process that shares the inbox. What their callbacks throw is passed on, with nothing stored;
 * other failures are a `KeelsonError` with the code `store`. Jobs that are handed in or out must not be changed.
 */
export interface Inbox {
  /**
   * Puts the job last in its session, unless `admit` throws. If any session has a job of this `runId`, in any state,
   * nothing is stored and that job is returned.
   */
  add(job: Job, admit?: (open: readonly Job[]) => void): Promise<Job | undefined>;
  /** Puts the job last in its session, in place of the `ended` job of the same `runId` and `starts`, if there is one. */
  reopen(job: Job): Promise<boolean>;
  /** Applies `change` to the session's open jobs, and returns the change that was stored. `change` is pure. */
  update<Change extends InboxChange>(sessionId: string, change: (open: readonly Job[]) => Change): Promise<Change>;
  get(runId: string): Promise<Job | undefined>;
  /** The session's open jobs, in order of arrival. */
  openJobs(sessionId: string): Promise<readonly Job[]>;
  /** Sessions with a job that is queued, running, or paused with `wakeAt <= now`; the longest waiting first. */
  sessionsWithWork(now: number): Promise<string[]>;
  depth(): Promise<Depth>;
  /** The size of the inputs that wait or run, for an inbox that holds them in memory. */
  heldBytes?(): number;
  /** Up to `limit` deliveries with `dueAt <= now`. Each is stored and returned with one more attempt, due at `until`. */
  claimDeliveries(now: number, until: number, limit: number): Promise<Delivery[]>;
  /** Makes a delivery due at `retryAt`, or without it forgets the delivery. */
  settleDelivery(id: string, retryAt?: number): Promise<void>;
  /** Forgets the jobs with `updatedAt < before` that are neither queued nor running, and returns how many. */
  prune(before: number): Promise<number>;
}

export function isOpen(job: Job): boolean {
  return job.state !== "ended" && job.state !== "joined";
}

/** Whether the job is waiting for a worker, or has one. */
export function isActive(job: Job): boolean {
  return job.state === "queued" || job.state === "running";
}

export function hasWork(job: Job, now: number): boolean {
  return isActive(job) || (job.state === "paused" && job.wakeAt !== undefined && job.wakeAt <= now);
}
