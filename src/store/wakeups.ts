// How the users of one inbox reach each other. All of it may be lost or doubled: only the inbox has to be right.
import type { Clock } from "../core/clock.ts";
import type { RunEvent } from "../core/events.ts";
import type { Log } from "../core/log.ts";

/** An event of a stored run, or the id of one whose job has just been stored as paused, ended or joined. */
export type News = RunEvent | string;

/** One worker at work on one session. */
export interface Drain {
  /** Rejects when the store fails. The jobs then stay in the inbox, for the next drain. */
  readonly done: Promise<void>;
  /** Looks at the session's jobs again, for aborts, steers and new work. False if this drain is over and cannot. */
  nudge(): boolean;
}

/** A session waits for one of its tenant's `maxRuns` until `waiting` ends, and need not take up the worker's capacity. */
export type OnHeldBack = (tenant: string, waiting: Promise<unknown>) => void;

export interface Worker {
  clock: Clock;
  log: Log;
  /** How many sessions it takes at once, where other workers could take the rest. */
  capacity: number;
  stopping: AbortSignal;
  /** `assertHeld` throws once another worker may have the session. */
  drain(sessionId: string, assertHeld: () => void, onHeldBack?: OnHeldBack): Drain;
  /** Makes the webhook calls that are due. Absent when there is no webhook. */
  deliver?(): Promise<void>;
}

export interface Wakeups {
  /** Every worker and reader is in this process. */
  readonly isLocal?: boolean;
  /** The session's jobs have changed: nudges its worker, or gets it one now or when its next job is due. */
  wake(sessionId: string): Promise<void>;
  /** A webhook call is owed. */
  wakeWebhooks(): Promise<void>;
  /** Gives the worker sessions until it is stopping. `stopped` resolves when its last drain has ended. */
  attach(worker: Worker): Promise<{ stopped: Promise<void> }>;
  publish(news: News): void;
  /** Resolves when all that was published has been sent or dropped. */
  flush(): Promise<void>;
  /** Resolves, once it is listening, to a function that stops it. */
  listen(listener: (news: News) => void): Promise<() => Promise<void>>;
}
