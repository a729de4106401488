// What has not begun, and who waits for what. An inbox keeps jobs safe and in order; their rules are in src/scheduler.
import { type Content, isFile, type Message } from "../core/messages.ts";
import type { Mode, RunOwner, RunRequest, RunResult, RunStatus, StoredRequest, WhilePaused } from "../core/run.ts";
import type { Usage } from "../core/usage.ts";
import type { Answers, Signal } from "../core/waits.ts";
import type { Wakeups } from "./wakeups.ts";

/** What starts a run. */
export interface JobInput extends StoredRequest {
  prompt: string;
  /** The parts of the prompt that are not text. */
  attachments?: Content;
  /** Format 1 held the attachments as `data:` or `https:` URLs. */
  images?: string[];
  /** Earlier messages, for a session that does not have them. */
  history?: Message[];
  /** `history` takes the place of what the session has. */
  replacesHistory?: true;
  mode?: Mode;
  whilePaused?: WhilePaused;
}

/** A message for a run that has begun. */
export interface Interjection {
  id: string;
  content: Content;
  /** The model answers it although calls still wait. */
  whileWaiting?: boolean;
}

/** What a run that has begun gets when it goes on. */
export interface JobResume extends RunRequest, Pick<StoredRequest, "clientTools" | "client">, Answers {
  messages?: Interjection[];
  /** How often the run had been resumed when this was asked for. One that has stopped again since stays stopped. */
  resumes?: number;
}

/** Where the latest request of a chat client begins in its run, since tool results go on with the run that asked. */
export interface ChatMark {
  /** A hash of the messages that were new. */
  asked: string;
  /** The `seq` of the last event before the request. */
  after: number;
  /** What the run had used before the request. */
  spent: Usage;
}

/** `queued`, `running` and `paused` jobs are open. A `joined` job's prompt went into another run. */
export type JobState = "queued" | "running" | "paused" | "ended" | "joined";

/** A run's place in the inbox. Plain JSON, whose strings may hold NUL and lone surrogates: only add fields. */
export interface Job extends RunOwner {
  /** Made from the idempotency key if there is one, so one key is one job. */
  runId: string;
  sessionId: string;
  state: JobState;
  acceptedAt: number;
  updatedAt: number;
  /** Of the request that came with an idempotency key. */
  bodyHash?: string;
  /** Dropped when the run first pauses or ends, if the journal has it. Its files go at the first model call. */
  input?: JobInput;
  /** How often a worker has taken the job. It numbers the events, and shuts out a worker that was replaced. */
  starts: number;
  /** The run that this job's prompt is meant to steer. If that run ends first, the job runs by itself. */
  steers?: string;
  /** The run that it steers has come for it, so it can no longer be withdrawn. */
  taken?: boolean;
  /** It may steer, replace or interrupt only the runs of its own `caller`. */
  ownRunsOnly?: boolean;
  /** Set once someone has asked for the run to stop. */
  abort?: "requested" | "interrupted";
  /** Present once the run has paused or stopped: from then on it is resumed, with this. */
  resume?: JobResume;
  /** The end of its `delayMs`. */
  notBefore?: number;
  /** When a worker should next look at a job that is paused, delayed, or held back by a paused one. */
  wakeAt?: number;
  /** A worker has had it, and found that it must wait behind a pause. Its journal has nothing of it. */
  heldBack?: boolean;
  /** The names of the signals that would end its pause. */
  awaitedSignals?: string[];
  /** A hash of the approvals that its last pause asked for, until one of them is decided. */
  askedApprovals?: string;
  /** How often its process has died since the run last got further. */
  crashes?: number;
  /** It has got past its lane since the last crash, so the next one counts against it. */
  retrying?: boolean;
  /** What lists find a paused or ended job by. The result itself is in the journal. */
  label?: Pick<RunResult, "status" | "reason">;
  /** Only of a run that ended without reaching its journal. Format 1 kept every result here. */
  result?: RunResult;
  /** It ended before it reached its session's journal, as when it was withdrawn. */
  unbegun?: true;
  /** The `seq` of the `run.end` that closed its last start; for a joined job, of the one before it joined. */
  endEventId?: number;
  /** The run that a `joined` job became part of. */
  joinedTo?: string;
  turn?: ChatMark;
}

/** A webhook call that is owed. */
export interface Delivery {
  id: string;
  body: string;
  /** How often it has been claimed. */
  attempts: number;
  dueAt: number;
}

/** A signal without its payload, which no rule needs. */
export type SignalHead = Omit<Signal, "payload">;

/** Stored whole or not at all. */
export interface InboxChange {
  /** Replace the session's open jobs of the same `runId`. A job keeps its place in the order. */
  jobs?: readonly Job[];
  deliveries?: readonly Delivery[];
  addSignal?: Signal;
  /** By id. */
  dropSignals?: readonly string[];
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
  /** Applies `change` to the session's open jobs and signals, and returns the change that was stored. It is pure. */
  update<Change extends InboxChange>(
    sessionId: string,
    change: (open: readonly Job[], signals?: readonly SignalHead[]) => Change,
  ): Promise<Change>;
  get(runId: string): Promise<Job | undefined>;
  /** The session's open jobs, in order of arrival. */
  openJobs(sessionId: string): Promise<readonly Job[]>;
  /** Sessions with a job that needs a worker at `now`; the longest waiting first. */
  sessionsWithWork(now: number): Promise<string[]>;
  depth(): Promise<Depth>;
  /** The size of the inputs that wait or run, for an inbox that holds them in memory. */
  heldBytes?(): number;
  /** Up to `limit` deliveries with `dueAt <= now`. Each is stored and returned with one more attempt, due at `until`. */
  claimDeliveries(now: number, until: number, limit: number): Promise<Delivery[]>;
  /** Makes a delivery due at `retryAt`, or without it forgets the delivery. */
  settleDelivery(id: string, retryAt?: number): Promise<void>;
  /** Forgets the closed jobs with `updatedAt < before`, and returns how many. */
  prune(before: number): Promise<number>;
}

export type ListedStatus = RunStatus | "queued" | "running";

export interface JobFilter {
  status?: ListedStatus;
  reason?: string;
  /** `null` finds those that have none. */
  tenant?: string | null;
  agent?: string;
  offset: number;
  limit: number;
}

/** What stored runs need beyond an `Inbox`. Keelson's own stores have it. */
export interface RunInbox extends Inbox {
  /** Newest first, without the messages that steer or have joined another run. */
  list(filter: JobFilter): Promise<Job[]>;
  /** In order of arrival. */
  signals(sessionId: string): Promise<readonly Signal[]>;
  wakeups(): Promise<Wakeups>;
}

export function isOpen(job: Job): boolean {
  return job.state !== "ended" && job.state !== "joined";
}

/** The size of the files in it, in base64. */
export function fileBytesIn({ attachments = [], history = [] }: Partial<JobInput> = {}): number {
  const parts = [...attachments, ...history.flatMap<Message["content"][number]>(({ content }) => content)];
  return parts.reduce((sum, part) => sum + ((isFile(part) && part.file.data?.length) || 0), 0);
}

/** Whether the job is waiting for a worker, or has one. */
export function isActive(job: Job): boolean {
  return job.state === "queued" || job.state === "running";
}

/** When the job needs a worker: `Infinity` if only something from outside can make it. */
export function dueAt(job: Job): number {
  if (isActive(job)) return job.wakeAt ?? 0;
  return job.state === "paused" ? (job.wakeAt ?? Infinity) : Infinity;
}

/** `undefined` for a job that lists leave out. */
export function labelOf(job: Job): { status: ListedStatus; reason?: RunResult["reason"] } | undefined {
  if (job.state === "joined" || (job.steers && job.starts === 0)) return undefined;
  return job.state === "queued" || job.state === "running" ? { status: job.state } : (job.label ?? job.result);
}
