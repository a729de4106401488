// The words of the rules. A rule is a pure function from a session's open jobs to a change, which the inbox applies
// atomically.
import type { RunResult } from "../../core/run.ts";
import { NO_USAGE } from "../../core/usage.ts";
import type { InboxChange, Job } from "../../store/inbox.ts";

/** Where the runs that a caller awaits differ from stored ones. */
export interface Variant {
  /** What the mode `interrupt` stops, besides earlier interruptions. */
  interrupts: "all_ahead" | "the_running_run";
  /** When messages in the mode `collect` merge. At their turn, only those with the same options do. */
  collects: "at_their_turn" | "on_arrival";
  /** Whether a paused run keeps its job, to be woken. */
  keepsPauses: boolean;
}

export const STORED: Variant = { interrupts: "all_ahead", collects: "at_their_turn", keepsPauses: true };
export const AWAITED: Variant = { interrupts: "the_running_run", collects: "on_arrival", keepsPauses: false };

export interface Situation {
  now: number;
  variant: Variant;
}

export interface Change extends InboxChange {
  jobs: readonly Job[];
  /** The result of the run that this change pauses or ends, to be announced and not kept. */
  result?: RunResult;
  /** That pause asks for no approval that the one before it did not. */
  isAskedAgain?: boolean;
}

export type Stop = Pick<RunResult, "status" | "reason" | "message">;

export const STOPS = {
  requested: { status: "aborted", message: "The run was aborted." },
  interrupted: {
    status: "aborted",
    reason: "interrupted",
    message: "A newer message in the session took the place of this run. Calls that had not started were not run.",
  },
} as const satisfies Record<NonNullable<Job["abort"]>, Stop>;

/** Each start of a job has this many event numbers to itself, so they rise without being stored. */
const EVENTS_PER_START = 1e9;

export function eventSeq(job: Job, nth: number): number {
  return (job.starts - 1) * EVENTS_PER_START + nth;
}

/** An event's place within its start. */
export function nthOf(seq: number): number {
  return seq % EVENTS_PER_START;
}

/** A message that has surely not begun. */
export function isNew(job: Job): boolean {
  return job.state === "queued" && (job.starts === 0 || job.heldBack === true) && !job.resume;
}

/** A new message whose delay, if it has one, is over. */
export function hasArrived(job: Job, now: number): boolean {
  return isNew(job) && (job.notBefore ?? 0) <= now;
}

export function mayDisturb(message: Job, run: Job): boolean {
  return !message.ownRunsOnly || message.caller === run.caller;
}

export function withChanges(open: readonly Job[], changed: readonly Job[]): Job[] {
  const byId = new Map(changed.map((job) => [job.runId, job]));
  return open.map((job) => byId.get(job.runId) ?? job).filter(({ state }) => state !== "ended" && state !== "joined");
}

/** The result of a run that has nothing in its journal. */
export function emptyResult({ runId, sessionId }: Pick<Job, "runId" | "sessionId">, stop: Stop): RunResult {
  const usage = { ...NO_USAGE };
  return { runId, sessionId, ...stop, text: "", model: "", steps: 0, durationMs: 0, usage, recoveries: [] };
}

/** Without what only a worker needs. */
export function bare(job: Job): Job {
  const { input, steers, resume, abort, notBefore, wakeAt, awaitedSignals, crashes, retrying, ...rest } = job;
  const { label, result, unbegun, heldBack, taken, askedApprovals, ...kept } = rest;
  return kept;
}

export function labelled(job: Job, { status, reason }: Stop): Job {
  return { ...job, label: { status, reason } };
}

export function joined(job: Job, host: Job): Job {
  return { ...bare(job), state: "joined", joinedTo: host.runId };
}

/** Ends a job that no worker holds. */
export function endedIdle(job: Job): Job {
  const started = { ...bare(job), starts: job.starts + 1 };
  return { ...started, state: "ended", endEventId: eventSeq(started, 1) };
}

/** Puts a paused job back in line. One that is at work finds out when it tries to pause. */
export function woken(job: Job): Job {
  return job.state === "running" ? job : { ...job, state: "queued", wakeAt: undefined };
}
