// What becomes of a job when its run stops.

import { fingerprint } from "../../core/hash.ts";
import { canonicalJson } from "../../core/json.ts";
import type { RunResult } from "../../core/run.ts";
import type { WaitKind } from "../../core/waits.ts";
import type { WaitRecord } from "../../store/entries.ts";
import type { Job, SignalHead } from "../../store/inbox.ts";
import { bare, type Change, endedIdle, isNew, joined, labelled, type Situation, woken } from "./jobs.ts";
import { abortRun } from "./messages.ts";
import { recheckAt } from "./next.ts";

/** How one start of a run came out. */
export interface Outcome {
  result: RunResult;
  /** `held_back` did not begin, because a run that the journal shows as paused comes first. */
  record: "in_journal" | "none" | "held_back";
  /** The messages and the signals that the journal has, by id. */
  messageIds: readonly string[];
  signalIds: readonly string[];
  /** What it waits for, if it is paused. */
  waits: readonly WaitRecord[];
  /** How often the journal says that it has been resumed. */
  resumes: number;
  /** The `seq` for its `run.end`. */
  endSeq: number;
}

/** The run has not stopped for good: another worker, or a later try, goes on with it. */
function isHandedOver({ reason }: RunResult): boolean {
  return reason === "shutdown" || reason === "store_error";
}

export function settle(
  open: readonly Job[],
  signals: readonly SignalHead[],
  taken: Job,
  outcome: Outcome,
  { now, variant }: Situation,
): Change {
  const job = open.find(({ runId, starts }) => runId === taken.runId && starts === taken.starts);
  if (!job) return { jobs: [] };
  const { result, record, messageIds, signalIds, endSeq: endEventId } = outcome;
  if (record === "held_back") {
    const held: Job = {
      ...job,
      state: "queued",
      starts: job.starts - 1,
      heldBack: true,
      abort: undefined,
      wakeAt: recheckAt(job, now),
    };
    return { jobs: job.abort ? abortRun([held], job.runId, job.abort) : [held] };
  }

  const consumed = new Set(signals.length > 0 ? signalIds : []);
  const dropSignals = signals.flatMap(({ id }) => (consumed.has(id) ? id : []));
  const steered = joinStored(open, job, messageIds);
  const handOver: Change = { dropSignals, jobs: [{ ...job, state: "queued", retrying: undefined }, ...steered] };
  // An abort that fell before the journal was read leaves a run that had begun unfinished there. Its next start ends it.
  const isLeftOpen = record === "none" && job.abort && !taken.abort && job.starts > 1;
  if (variant.keepsPauses && (isHandedOver(result) || isLeftOpen)) return handOver;

  const stopped = labelled({ ...bare(job), endEventId }, result);
  // A chat client may never answer a call to its own tool.
  if (variant.keepsPauses && result.status === "paused" && !(job.turn && result.reason === "external_tool")) {
    const unread = signals.filter(({ id }) => !consumed.has(id));
    const parked = park({ ...stopped, abort: job.abort }, job, outcome, unread);
    const before = Object.keys(job.resume?.approvals ?? {}).length === 0 ? job.askedApprovals : undefined;
    const asks = parked.state === "paused" && result.reason === "approval";
    const askedApprovals = asks ? hashOfApprovals(outcome.waits) : before;
    const isAskedAgain = asks && askedApprovals === before;
    return { dropSignals, result, isAskedAgain, jobs: [{ ...parked, askedApprovals }, ...steered] };
  }

  // A blocked run may be resumed, and then needs what it was given and did not get to.
  const unused = result.status === "blocked" && {
    resume: job.resume,
    input: record === "none" ? job.input : undefined,
  };
  const unbegun = (record === "none" && job.input !== undefined && job.starts === 1) || undefined;
  const ended: Job = { ...stopped, ...unused, unbegun, state: "ended", result: record === "none" ? result : undefined };
  const others = open.filter((other) => other !== job && !steered.some(({ runId }) => runId === other.runId));
  return { dropSignals, result, jobs: [ended, ...steered, ...letGo(others, job)] };
}

function hashOfApprovals(waits: readonly WaitRecord[]): string {
  const asked = waits.flatMap(({ kind, callId, args, until }) => (kind === "approval" ? { callId, args, until } : []));
  return fingerprint(canonicalJson(asked), 16);
}

/** The steering messages that the host's journal has, as joined. */
export function joinStored(open: readonly Job[], host: Job, ids: readonly string[]): Job[] {
  return open.filter((job) => isNew(job) && ids.includes(job.runId)).map((job) => joined(job, host));
}

/** Ends a pause that the journal shows to be over, since the library or the command line has used the session. */
export function endPause(open: readonly Job[], { runId, starts }: Job, result: RunResult): Change {
  const job = open.find((each) => each.runId === runId && each.starts === starts && each.state === "paused");
  if (!job) return { jobs: [] };
  const steers = result.status === "aborted" ? open.filter((each) => each.steers === runId) : [];
  const others = open.filter((other) => other !== job && !steers.includes(other));
  const jobs = [labelled(endedIdle(job), result), ...abortRun(steers, runId, "interrupted"), ...letGo(others, job)];
  return { result, jobs };
}

/** Looks once more at what came while the run was at work, in the same write, so that no wake-up is lost. */
function park(stopped: Job, { resume }: Job, { waits, resumes }: Outcome, signals: readonly SignalHead[]): Job {
  const forOpenWaits = <Answer>(kind: WaitKind, given: Readonly<Record<string, Answer>> = {}): Record<string, Answer> =>
    Object.fromEntries(
      Object.entries(given).filter(([id]) => waits.some((wait) => wait.kind === kind && wait.callId === id)),
    );
  const approvals = forOpenWaits("approval", resume?.approvals);
  const results = forOpenWaits("external", resume?.results);
  const awaitedSignals = waits.flatMap(({ kind, name }) => (kind === "signal" ? name : []));
  const times = waits.flatMap(({ until }) => until ?? []);
  const parked: Job = {
    ...stopped,
    state: "paused",
    resume: { approvals, results, resumes },
    ...(awaitedSignals.length > 0 && { awaitedSignals }),
    ...(times.length > 0 && { wakeAt: Math.min(...times) }),
  };
  const hasNews =
    stopped.abort !== undefined ||
    Object.keys({ ...approvals, ...results }).length > 0 ||
    signals.some(({ name }) => awaitedSignals.includes(name));
  return hasNews ? woken(parked) : parked;
}

/** Frees the messages that were held back. Those that were meant to steer the run now get turns of their own. */
function letGo(others: readonly Job[], ended: Job): Job[] {
  return others.filter(isNew).flatMap((job): Job | Job[] => {
    const { input, wakeAt, notBefore, steers = ended.runId } = job;
    const isLate = input?.mode === "steer" && steers === ended.runId && notBefore === undefined;
    if (isLate) return { ...job, wakeAt: undefined, input: { ...input, mode: "followup" } };
    return wakeAt === notBefore ? [] : { ...job, wakeAt: notBefore };
  });
}
