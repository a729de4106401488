// What the routes about sessions answer. The console imports these types.
import type { Permission } from "../../core/callers.ts";
import type { Message, UserMessage } from "../../core/messages.ts";
import type { RunOwner } from "../../core/run.ts";
import type { CallRecord } from "../../runner/sessions/projection/queries.ts";
import type { DatedWait, Pause, RunSummary } from "../../runner/stored-types.ts";
import type { CallProgress, ContextPoint, RunTimeline, TimelineItem } from "../../runner/types.ts";
import type { SessionSummary } from "../../store/types.ts";

export type { ContextPoint };

export interface SessionList {
  sessions: SessionSummary[];
  /** The `offset` of the next page, when there is one. */
  nextOffset?: number;
}

/** Part of a longer list. Without an `offset` in the request it is the last part. */
export interface Page {
  offset: number;
  total: number;
}

export type RunOutline = Omit<RunTimeline, "items" | "earlier"> & { itemCount: number };

export interface SessionView extends Omit<SessionSummary, "status" | "runs">, Page {
  status: SessionSummary["status"] | "queued";
  /** The run to follow, steer, approve or abort: the first of `openRuns`. */
  currentRunId?: string;
  openRuns: RunSummary[];
  /** The steering messages that no run has taken yet. */
  steers: RunSummary[];
  /** The last hundred, oldest first. */
  runs: RunOutline[];
  runCount: number;
  /** A page of the whole conversation, compacted turns included. */
  messages: Message[];
  /** The calls whose results `messages` does not have yet. */
  calls: CallProgress[];
  /** The steering messages that the run has taken, and its model has not been given. */
  undelivered: UserMessage[];
  /** By call id, the sessions that the calls among `messages` made. */
  children: Record<string, string>;
  /** By call id, what the timeline knows of the calls among `messages`. */
  callRecords: Record<string, CallRecord>;
  /** The last run's latest failures and corrections, and a wait that it is sitting out. */
  troubles: TimelineItem[];
}

export interface RunPage extends Page {
  runs: RunOutline[];
}

export interface RunList {
  /** `title` is the session's. */
  runs: (RunSummary & { title?: string })[];
  nextOffset?: number;
}

export interface PausedRun extends RunOwner, Pause {
  runId: string;
  sessionId: string;
}

export interface WaitList {
  /** A run's `since` is that of its oldest wait. */
  runs: (PausedRun & { title: string; since: number; waits: DatedWait[] })[];
  nextOffset?: number;
}

export interface CallerView {
  name: string;
  tenant?: string;
  /** An admin has all of them. */
  can: Permission[];
  agents: readonly string[];
  /** It may run only its agents, and each only as it is. */
  needsAgent: boolean;
  models: string[];
  maxBodyBytes: number;
}

export interface TimelineView extends Page {
  run: RunOutline;
  /** Its place among the session's runs, from 1. */
  number: number;
  items: TimelineItem[];
  /** Covers the whole run. A long run's steps are thinned, keeping the peaks. */
  context: ContextPoint[];
  /** Where each failed attempt is among the run's items. */
  failures: number[];
  /** And each call that failed, was cut off or was not run. */
  failedCalls: number[];
  /** And each item that holds the words of `search`. */
  matches?: number[];
  timeMs: RunTimeline["timeMs"];
}
