// How a session's open jobs change. Every rule is a pure function, which the inbox applies atomically.
import { canonicalJson } from "../core/json.ts";
import type { RunResult } from "../core/run.ts";
import { NO_USAGE } from "../core/usage.ts";
import { hasWork, isActive, type Job, type JobInput } from "../store/inbox.ts";

/** Each start of a job has this many event ids to itself, so ids rise without being stored. */
const IDS_PER_START = 1e9;

export function eventId(job: Job, seq: number): number {
  return (job.starts - 1) * IDS_PER_START + seq;
}

export function seqOf(id: number): number {
  return id % IDS_PER_START;
}

const isFresh = (job: Job): boolean => job.state === "queued" && job.starts === 0 && !job.resume;

/** A result for a run that the loop did not end: it keeps what the run had spent. */
export function verdict(job: Job, outcome: Pick<RunResult, "status" | "reason" | "message">): RunResult {
  const { runId, sessionId } = job;
  const nothing = { text: "", model: "", steps: 0, durationMs: 0, usage: NO_USAGE, recoveries: [] };
  const { text, model, steps, durationMs, usage, recoveries } = job.result ?? nothing;
  return { runId, sessionId, ...outcome, text, model, steps, durationMs, usage, recoveries };
}

export const SUPERSEDED = {
  status: "aborted",
  reason: "interrupted",
  message: "A newer message in the session took the place of this run. Calls still waiting for approval were not run.",
} as const;

const ABORTED = { status: "aborted", message: "The run was aborted." } as const;

/** Ends a job that no worker holds. */
function endIdle(job: Job, result: RunResult): Job {
  const started = { ...job, starts: job.starts + 1 };
  return { ...closed(started), state: "ended", result, endEventId: eventId(started, 1) };
}

export function join(job: Job, host: Job): Job {
  return { ...closed(job), state: "joined", joinedTo: host.runId };
}

/** Without what only a worker needs. */
function closed(job: Job): Job {
  return { ...job, input: undefined, steers: undefined, resume: undefined, abort: undefined, wakeAt: undefined };
}

/** A run that has begun is left to a worker to stop, so that its journal records the end. */
function abortOne(job: Job, abort: NonNullable<Job["abort"]>): Job {
  if (isFresh(job)) return endIdle(job, verdict(job, abort === "interrupted" ? SUPERSEDED : ABORTED));
  if (job.state === "running") return { ...job, abort };
  return { ...job, abort, state: "queued", resume: { ...job.resume, approvals: {} } };
}

/** The run, and the messages that were meant for it. */
export function abortRun(open: readonly Job[], runId: string): Job[] {
  return open.filter((job) => job.runId === runId || job.steers === runId).map((job) => abortOne(job, "requested"));
}

/** The newest message in the mode `interrupt` stops everything ahead of it. */
export function interrupts(open: readonly Job[]): Job[] {
  const newest = open.findLastIndex((job) => isFresh(job) && job.input?.mode === "interrupt");
  const ahead = open.slice(0, Math.max(0, newest)).filter((job) => isActive(job) && !job.abort);
  return ahead.map((job) => abortOne(job, "interrupted"));
}

/** The queued messages that `host` should take as it runs. */
export function steersFor(open: readonly Job[], host: Job): Job[] {
  const isText = ({ input }: Job): boolean => input?.mode === "steer" && !input.images?.length;
  return open.filter((job) => isFresh(job) && isText(job) && (job.steers ?? host.runId) === host.runId);
}

/** Gives a paused job a result that no worker brought. Messages that were meant for it share an abort. */
export function endPause(open: readonly Job[], job: Job, result: RunResult): Job[] {
  const started = { ...job, starts: job.starts + 1 };
  const steers = result.status === "aborted" ? open.filter(({ steers }) => steers === job.runId) : [];
  return [finish(started, result, eventId(started, 1)), ...steers.map((steer) => abortOne(steer, "interrupted"))];
}

function supersedePauses(open: readonly Job[], by: string): Job[] {
  const paused = open.filter((job) => job.state === "paused" && job.runId !== by);
  return paused.flatMap((job) => endPause(open, job, verdict(job, SUPERSEDED)));
}

/** One move at a time: there is no more to do when it changes nothing. A job found running has lost its worker. */
export function takeNext(open: readonly Job[], now: number): { jobs: Job[]; taken?: Job } {
  const interrupted = interrupts(open);
  if (interrupted.length > 0) return { jobs: interrupted };
  const waitsForHost = (job: Job): boolean => open.some((host) => host.runId === job.steers);
  const next = open.find((job) => hasWork(job, now) && !waitsForHost(job));
  if (!next) return { jobs: [] };
  const collected = collectedBy(next, open);
  const input = next.input && collected.reduce(mergeInput, next.input);
  const taken: Job = { ...next, input, state: "running", starts: next.starts + 1 };
  return { taken, jobs: [taken, ...collected.map((job) => join(job, taken)), ...supersedePauses(open, taken.runId)] };
}

/** The unbroken line of `collect` messages behind `first` that have its options. */
function collectedBy(first: Job, open: readonly Job[]): Job[] {
  if (!isFresh(first) || first.input?.mode !== "collect") return [];
  const optionsOf = (job: Job): string => canonicalJson({ ...job.input, prompt: null, images: null });
  const behind = open.slice(open.indexOf(first) + 1);
  const end = behind.findIndex((job) => !isFresh(job) || optionsOf(job) !== optionsOf(first));
  return end < 0 ? behind : behind.slice(0, end);
}

function mergeInput(into: JobInput, { input }: Job): JobInput {
  const images = [...(into.images ?? []), ...(input?.images ?? [])];
  return { ...into, prompt: `${into.prompt}\n\n${input?.prompt}`, images };
}

/** Records what the loop gave. `job` is as it stands now; `given` holds the approvals that the loop was started with. */
export function finish(job: Job, result: RunResult, endEventId: number, given: object = {}): Job {
  const ran = { ...job, result, endEventId };
  if (job.abort && result.status !== "completed") {
    const outcome = job.abort === "interrupted" ? SUPERSEDED : result.status === "aborted" ? undefined : ABORTED;
    return { ...closed(ran), state: "ended", result: outcome ? verdict(ran, outcome) : result };
  }
  // A client may never answer a call to its own tool, so only an approval keeps a job open.
  if (result.reason !== "approval") return { ...closed(ran), state: "ended" };

  const pending = result.pending ?? [];
  const isNews = ([callId]: [string, boolean]): boolean =>
    !Object.hasOwn(given, callId) && pending.some((call) => call.callId === callId);
  const decidedMeanwhile = Object.entries(job.resume?.approvals ?? {}).filter(isNews);
  const expiries = pending.flatMap((call) => call.expiresAt ?? []);
  return {
    ...closed(ran),
    state: decidedMeanwhile.length > 0 ? "queued" : "paused",
    resume: { approvals: Object.fromEntries(decidedMeanwhile) },
    ...(expiries.length > 0 && { wakeAt: Math.min(...expiries) }),
  };
}
