// Aborting, steering and resuming a stored run.
import { Refusal } from "../../core/refusal.ts";
import type { RunRequest } from "../../core/run.ts";
import type { Answers } from "../../core/waits.ts";
import { mergeRequest } from "../../loop/state/fold.ts";
import { dueAt, type Job, type JobInput, type JobResume } from "../../store/inbox.ts";
import { lastRunOf, liveState } from "../journal.ts";
import { bare } from "../rules/jobs.ts";
import { abortRun, withdrawMessage } from "../rules/messages.ts";
import { decide } from "./answers.ts";
import { type Context, changeJobs, wake } from "./context.ts";
import { awaitResult } from "./follow.ts";
import { checkSameRequest, hashOf, runIdFor } from "./idempotency.ts";
import { checkRoom, enqueue, newJob, tenantFor } from "./submit.ts";
import type { ActiveRun, RunView } from "./types.ts";
import { noSuchSession, openRuns, requireRun } from "./views.ts";

/** How long an abort waits for the run to get there. */
export const SETTLE_MS = 2000;

export type ResumeChanges = RunRequest & Pick<Answers, "approvals"> & { maxQueued?: number };

export const sessionIsBusy = (): Refusal => new Refusal("conflict", "The session is already at work.");
const nothingToResume = (why: string): Refusal => new Refusal("conflict", `${why} Start a new run.`);

export async function abort(context: Context, runId: string): Promise<RunView> {
  const { job, view } = await requireRun(context, runId);
  await changeJobs(context, job.sessionId, (open) => ({ jobs: abortRun(open, job.runId, "requested") }));
  await wake(context, job.sessionId);
  return (await awaitResult(context, runId, SETTLE_MS)) ?? view;
}

export async function withdraw(context: Context, messageId: string): Promise<RunView> {
  const { sessionId } = (await requireRun(context, messageId)).job;
  const { jobs } = await changeJobs(context, sessionId, (open) => ({ jobs: withdrawMessage(open, messageId) }));
  if (jobs.length > 0) await wake(context, sessionId);
  const { job, view } = await requireRun(context, messageId);
  if (job.runId === messageId && job.result?.status === "aborted") return view;
  throw new Refusal("conflict", "It is too late: a run has already taken the message.");
}

/** If the run ends before it can take the message, that becomes a run of its own, with this run's options. */
export async function steer(
  context: Context,
  runId: string,
  prompt: string,
  { idempotencyKey, maxQueued }: { idempotencyKey?: string; maxQueued?: number },
): Promise<RunView & { messageId: string }> {
  const { job: host, view } = await requireRun(context, runId);
  // The key goes with the id as given, since a repeat may find that it now stands for a run that it has joined.
  const messageId = idempotencyKey === undefined ? undefined : runIdFor(idempotencyKey, runId);
  const bodyHash = messageId && hashOf(prompt);
  const earlier = messageId ? await context.inbox.get(messageId) : undefined;
  checkSameRequest(earlier, bodyHash);
  if (earlier) return { ...view, messageId: earlier.runId };
  if (host.state === "ended" || host.abort) {
    throw new Refusal("conflict", "The run has ended. Send the message as a new run of its session.");
  }

  const options = host.input ?? (await lastRunOf(context.store, host.sessionId))?.start?.request;
  const alone = { attachments: undefined, images: undefined, history: undefined };
  const input: JobInput = { ...options, ...alone, prompt, mode: "steer", whilePaused: "wait" };
  const job: Job = { ...newJob(context, { ...host, runId: messageId }), input, bodyHash, steers: host.runId };
  await enqueue(context, job, maxQueued);
  return { ...view, messageId: job.runId };
}

export async function resume(context: Context, runId: string, changes: ResumeChanges): Promise<ActiveRun> {
  const { job } = await requireRun(context, runId);
  if (job.state !== "ended" || !job.input) return resumeSession(context, job.sessionId, changes, job.runId);
  // It was blocked before it reached its journal, so it begins afresh, unless another tenant has taken its session's id.
  await tenantFor(context, { sessionId: job.sessionId, input: job.input, hasNoTenant: true });
  const { approvals, maxQueued, ...request } = changes;
  const input = { ...job.input, ...mergeRequest(job.input, request) };
  return reopenOrRefuse(context, { ...bare(job), state: "queued", input }, maxQueued);
}

/** Goes on with the session's last run, whoever started it. With a `runId`, it must be that run. */
export async function resumeSession(
  context: Context,
  sessionId: string,
  { maxQueued, ...changes }: ResumeChanges,
  wanted?: string,
): Promise<ActiveRun> {
  const open = await openRuns(context, sessionId);
  const run = (await liveState(context.store, sessionId))?.run;
  if (open.some(({ job }) => job.state !== "paused" && dueAt(job) <= context.clock.now())) throw sessionIsBusy();
  if (!run) throw wanted ? nothingToResume("The run never began, or its session was deleted.") : noSuchSession();
  const { id: runId, request, result, resumes } = run;
  if (wanted && wanted !== runId) throw nothingToResume("The run is not the last that its session began.");
  if (!runId || result?.status === "completed") throw nothingToResume("The session has nothing to resume.");
  if (!run.prompted && !result) throw nothingToResume("The run stopped before its prompt was stored.");

  const earlier = await context.inbox.get(runId);
  if (earlier && earlier.sessionId !== sessionId) throw nothingToResume("A run of another session has the same id.");
  if (earlier?.state !== "paused") {
    const resume: JobResume = { ...earlier?.resume, ...changes, resumes };
    const stopped = earlier ? bare(earlier) : newJob(context, { ...request, runId, sessionId });
    return reopenOrRefuse(context, { ...stopped, state: "queued", resume }, maxQueued);
  }

  const { approvals = {}, ...options } = changes;
  await decide(context, runId, approvals, options);
  return { runId, sessionId, status: "queued" };
}

/** Queues a run that the journal knows, whether or not it has had a job. False if someone else was first. */
export async function reopen(context: Context, job: Job, maxQueued?: number): Promise<boolean> {
  await checkRoom(context, maxQueued);
  if (!(await context.inbox.reopen(job))) return !(await enqueue(context, job));
  await wake(context, job.sessionId);
  return true;
}

async function reopenOrRefuse(context: Context, job: Job, maxQueued?: number): Promise<ActiveRun> {
  if (!(await reopen(context, job, maxQueued))) throw sessionIsBusy();
  return { runId: job.runId, sessionId: job.sessionId, status: "queued" };
}

/** What a deleted session leaves in the inbox: a pause that can no longer end, and signals that nobody will take. */
export async function forgetSession(context: Context, sessionId: string): Promise<void> {
  await openRuns(context, sessionId);
  await changeJobs(context, sessionId, (_, signals) => ({
    jobs: [],
    dropSignals: signals.map(({ id }) => id),
  }));
}
