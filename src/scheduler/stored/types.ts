import type { PendingCall, RunOwner, RunResult } from "../../core/run.ts";
import type { Wait } from "../../core/waits.ts";
import type { ListedStatus } from "../../store/inbox.ts";

export interface RunRef {
  runId: string;
  sessionId: string;
}

/** A stored run that has no result at present. */
export interface ActiveRun extends RunRef {
  status: "queued" | "running";
}

export type RunView = RunResult | ActiveRun;

export interface RunSummary extends RunRef, RunOwner {
  status: ListedStatus;
  reason?: RunResult["reason"];
  acceptedAt: number;
  updatedAt: number;
  /** The text of a message that has not begun. */
  prompt?: string;
  /** When its `delayMs` is over. */
  notBefore?: number;
  /** The run that such a message is meant to steer. */
  steers?: string;
  /** It ended before any worker took it, as when it was withdrawn. */
  unbegun?: true;
  /** In a list, a blocked run that cannot be resumed: its session has begun another, or is deleted. */
  superseded?: true;
  /** Of a paused run. */
  pending?: PendingCall[];
  waits?: Wait[];
}

export interface DatedWait extends Wait {
  /** When the run first paused for it, in epoch milliseconds. */
  since: number;
}

export interface Pause<Each extends Wait = Wait> {
  /** Without a job, the run is given its decisions by resuming its session. */
  isStored: boolean;
  pending: PendingCall[];
  waits: Each[];
}

export interface SessionRuns {
  /** That of its first run. */
  tenant?: string;
  /** Its queued, running and paused runs, and the steering messages that wait, in order of arrival. */
  open: RunSummary[];
  /** The last run in its journal, stored or not. */
  last?: RunOwner & { runId: string };
  /** Set while that run is paused. */
  pause?: Pause<DatedWait>;
}

export interface SignalInput {
  sessionId: string;
  name: string;
  /** JSON. Without it, the tool gets `null`. */
  payload?: unknown;
  /** A second signal with the same id is ignored. */
  id?: string;
}
