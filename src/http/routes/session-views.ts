// What the session routes answer. The console imports these types.
import type { Message } from "../../core/messages.ts";
import type { RunSummary } from "../../runner/stored-types.ts";
import type { RunTimeline, TimelineItem } from "../../runner/types.ts";
import type { SessionSummary } from "../../store/types.ts";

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

export type RunOutline = Omit<RunTimeline, "items"> & { itemCount: number };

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
}

/** One step of a run. `costUsd` is what the run had spent by then. */
export interface ContextPoint {
  step: number;
  /** Where its reply is among the run's items. */
  item: number;
  at: number;
  tokens: number;
  window: number;
  cacheRead: number;
  costUsd?: number;
}

export interface TimelineView extends Page {
  run: RunOutline;
  items: TimelineItem[];
  /** Covers the whole run. A long run's steps are thinned, keeping the peaks. */
  context: ContextPoint[];
  /** Where each failed attempt is among the run's items. */
  failures: number[];
  /** The whole run's time by kind of item. Calls that ran side by side are each counted. */
  timeMs: Partial<Record<TimelineItem["kind"], number>>;
}
