import type { RunEvent } from "../core/events.ts";
import type { StoredRequest } from "../core/run.ts";
import type { Mailbox } from "../loop/run.ts";
import type { ChatMark, JobInput, JobResume } from "../store/inbox.ts";
import type { Stop } from "./rules/jobs.ts";

/** What the scheduler asks of the runner for one start of a run. */
export interface Plan {
  sessionId: string;
  /** Absent for a resume of whichever run is the session's last. */
  runId?: string;
  /** Begins the run, unless the journal shows that it has begun. */
  input?: JobInput;
  resume?: JobResume;
  /** Ends the run like this, in place of going on with it. */
  stop?: Stop;
  stored?: StoredStart;
}

/** What the run of a stored job has that an awaited run has not. */
export interface StoredStart {
  /** Its events are numbered from here on. */
  lastSeq: number;
  /** A worker has had it before, so the journal may know it as an earlier run. */
  isRestart: boolean;
  ownRunsOnly?: boolean;
  chatMark?: ChatMark;
  mailbox: Mailbox;
  onEvent(event: RunEvent): void;
  /** How the run ends, if it has taken its process down more often than its options allow. Asked before `beforeWork`. */
  stopForCrashes(request: StoredRequest): Stop | undefined;
  /** Awaited before any of the user's code runs. `idle` lends the run's place in its lane meanwhile. */
  beforeWork(idle: <Value>(waiting: Promise<Value>) => Promise<Value>, signal: AbortSignal): Promise<void>;
  /** Its tenant has as many runs at work as it may, until `waiting` ends. */
  onHeldBack(tenant: string, waiting: Promise<unknown>): void;
  /** A tool or a durable step has finished. */
  onProgress(): void;
}
