// Stored runs as their readers see them. The inbox says which are open; the journal says how the others came out.
import { Refusal } from "../../core/refusal.ts";
import type { RunResult } from "../../core/run.ts";
import { dueAt, isActive, type Job, type JobFilter, labelOf } from "../../store/inbox.ts";
import type { SessionSummary } from "../../store/types.ts";
import { findResult, lastRunOf } from "../journal.ts";
import { emptyResult, isNew } from "../rules/jobs.ts";
import { endPause } from "../rules/settle.ts";
import { type Context, changeJobs, wake } from "./context.ts";
import { dateWaits, pauseOf } from "./pause.ts";
import type { RunSummary, RunView, SessionRuns } from "./types.ts";

const RUN_ID = /^[\w.:-]{1,200}$/;
/** Journals that a list reads at once. It leaves most of a database's connections to the runs. */
const READ_TOGETHER = 4;

export interface Seen {
  job: Job;
  view: RunView;
}

export function noSuchRun(): Refusal {
  return new Refusal("not_found", "There is no such run. Check its id; `gateway.retentionDays` removes old ones.");
}

export function noSuchSession(): Refusal {
  return new Refusal("not_found", "There is no such session. Check its id, or submit a run to it first.");
}

/** The job, or the one that it joined. */
async function findJob({ inbox }: Pick<Context, "inbox">, runId: string): Promise<Job | undefined> {
  const job = typeof runId === "string" && RUN_ID.test(runId) ? await inbox.get(runId) : undefined;
  return job?.joinedTo ? findJob({ inbox }, job.joinedTo) : job;
}

export async function seeRun(context: Context, runId: string): Promise<Seen | undefined> {
  const job = await findJob(context, runId);
  return job && see(context, job);
}

/** For those who need no result: a completed run never changes, so its journal is left unread. */
export async function glanceAtRun(context: Context, runId: string): Promise<Seen | undefined> {
  const job = await findJob(context, runId);
  return job && glance(context, job);
}

function glance(context: Context, job: Job): Seen | Promise<Seen> {
  if (labelOf(job)?.status !== "completed") return see(context, job);
  return { job, view: emptyResult(job, { status: "completed" }) };
}

export async function requireRun(context: Context, runId: string): Promise<Seen> {
  const seen = await seeRun(context, runId);
  if (!seen) throw noSuchRun();
  return seen;
}

async function see(context: Context, job: Job): Promise<Seen> {
  const { runId, sessionId, state } = job;
  if (isActive(job) || dueAt(job) <= context.clock.now()) {
    return { job, view: { runId, sessionId, status: state === "running" ? state : "queued" } };
  }
  if (state === "ended" && job.result) return { job, view: job.result };

  if (job.label?.status === "completed") return { job, view: await completedResult(context, job) };

  const view = await resultOf(context, job);
  // The journal may have gone on while it was read.
  const now = (await context.inbox.get(runId)) ?? job;
  if (now.starts !== job.starts || now.state !== state) return see(context, now);
  if (state !== "paused" || view.status === "paused") return { job, view };

  const { jobs } = await changeJobs(context, sessionId, (open) => endPause(open, job, view));
  await wake(context, sessionId);
  return { job: jobs[0] ?? job, view };
}

async function resultOf({ store }: Context, job: Job): Promise<RunResult> {
  return (await findResult(store, job.sessionId, job.runId)) ?? resultWithoutJournal(job);
}

/** By runner and run, the results that are being read. */
const reading = new WeakMap<Context, Map<string, Promise<RunResult>>>();

/** A result can be megabytes, so readers who come together share one reading of it. */
function completedResult(context: Context, job: Job): Promise<RunResult> {
  const under = reading.get(context) ?? new Map<string, Promise<RunResult>>();
  const result = under.get(job.runId) ?? resultOf(context, job).finally(() => under.delete(job.runId));
  reading.set(context, under.set(job.runId, result));
  return result;
}

function resultWithoutJournal(job: Job): RunResult {
  const { status = "aborted", reason } = job.label?.status === "paused" ? {} : (job.label ?? {});
  return emptyResult(job, { status, reason, message: "The run's session was deleted, and its result with it." });
}

export function summaryOf({ job, view }: Seen): RunSummary {
  const { runId, sessionId, agent, tenant, caller, acceptedAt, updatedAt, steers } = job;
  // A job that was stored without the mark names no model if it never began.
  const unbegun = job.unbegun ?? (job.result?.model === "" || undefined);
  const { reason, pending, waits }: Partial<RunResult> = "usage" in view ? view : {};
  const prompt = isNew(job) ? job.input?.prompt : undefined;
  const notBefore = isNew(job) ? job.notBefore : undefined;
  const optional = Object.entries({
    reason,
    agent,
    tenant,
    caller,
    prompt,
    notBefore,
    steers,
    unbegun,
    pending,
    waits,
  });
  const known = Object.fromEntries(optional.filter(([, value]) => value !== undefined));
  return { runId, sessionId, status: view.status, acceptedAt, updatedAt, ...known };
}

export async function listRuns(context: Context, filter: JobFilter): Promise<RunSummary[]> {
  const jobs = await context.inbox.list(filter);
  const stopped = jobs.filter(({ state, label }) => state === "ended" && label && label.status !== "completed");
  const listed = stopped.length > 0 ? await context.store.list({ ids: stopped.map(({ sessionId }) => sessionId) }) : [];
  const sessions = new Map(listed.map((session) => [session.id, session]));
  async function look(job: Job): Promise<RunSummary> {
    if (job.label && isAsItEnded(job, sessions.get(job.sessionId))) {
      return summaryOf({ job, view: emptyResult(job, job.label) });
    }
    const seen = await glance(context, job);
    return { ...summaryOf(seen), ...((await isSuperseded(context, seen)) && { superseded: true }) };
  }
  const runs: RunSummary[] = [];
  for (let start = 0; start < jobs.length; start += READ_TOGETHER) {
    runs.push(...(await Promise.all(jobs.slice(start, start + READ_TOGETHER).map(look))));
  }
  return runs.filter(({ status }) => (filter.status ?? status) === status);
}

/** A run that still has its input begins afresh, whatever its session has done since. */
async function isSuperseded({ store }: Context, { job, view }: Seen): Promise<boolean> {
  if (view.status !== "blocked" || job.input) return false;
  return (await lastRunOf(store, job.sessionId))?.start?.runId !== job.runId;
}

/** Whether the session has not moved since the job ended. One listing tells that of many, with no journal read. */
function isAsItEnded({ state, label, updatedAt }: Job, session: SessionSummary | undefined): boolean {
  if (state !== "ended" || !session || session.updatedAt > updatedAt) return false;
  return session.status === label?.status && session.reason === label.reason;
}

/** The session's open jobs, once a pause that was ended from outside has been taken out. */
export async function openRuns(context: Context, sessionId: string): Promise<Seen[]> {
  // Read as a change, so that it waits for the changes that were asked for before it.
  const { open } = await context.inbox.update(sessionId, (open) => ({ open, jobs: [] }));
  const seen = await Promise.all(open.map((job) => see(context, job)));
  return seen.filter(({ job }) => job.state !== "ended" && job.state !== "joined");
}

export async function sessionRuns(context: Context, sessionId: string): Promise<SessionRuns | undefined> {
  // In this order, a first run that is going from the inbox to the journal is found in one of them.
  const open = (await openRuns(context, sessionId)).map(summaryOf);
  const journal = await lastRunOf(context.store, sessionId);
  if (!journal && open.length === 0) return undefined;
  const { start, totals, stops = [], result } = journal ?? {};
  const { agent, tenant, caller } = start?.request ?? {};
  const last = start && { runId: start.runId, agent, tenant, caller };
  const paused = pauseOf(last?.runId, open, result);
  const pause = paused && { ...paused, waits: dateWaits(paused.waits, stops, context.clock.now()) };
  return { tenant: totals?.tenant ?? (start ? undefined : open[0]?.tenant), open, last, pause };
}
