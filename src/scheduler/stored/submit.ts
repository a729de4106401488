// Putting a message into the inbox.
import { randomUUID } from "node:crypto";
import { Refusal } from "../../core/refusal.ts";
import type { RunOwner } from "../../core/run.ts";
import { isActive, type Job, type JobInput } from "../../store/inbox.ts";
import { STORED } from "../rules/jobs.ts";
import { applyMessages } from "../rules/messages.ts";
import { type Context, changeJobs, wake } from "./context.ts";
import { checkSameRequest, hashOf, runIdFor } from "./idempotency.ts";
import type { RunRef } from "./types.ts";
import { noSuchSession, sessionRuns } from "./views.ts";

const MOST_HELD_MEGABYTES = 128;

export interface Submission {
  /** A new session when absent. */
  sessionId?: string;
  /** In place of an idempotency key, and for all tenants at once. */
  runId?: string;
  input: JobInput;
  /** The session must belong to no tenant. Otherwise a message that names none takes the session's. */
  hasNoTenant?: boolean;
  ownRunsOnly?: boolean;
  delayMs?: number;
  idempotencyKey?: string;
  /** What a repeat of the key must match, in place of `sessionId` and `input`. */
  idempotencyBody?: unknown;
  /** Refuses the run when this many are queued or running. */
  maxQueued?: number;
}

/** By inbox, the jobs on their way in, which its depth does not show yet. */
const arriving = new WeakMap<object, Set<string>>();

export async function submit(context: Context, submission: Submission): Promise<RunRef & { repeated: boolean }> {
  const { sessionId, input, idempotencyKey, idempotencyBody } = submission;
  const runId = idempotencyKey === undefined ? submission.runId : runIdFor(idempotencyKey, input.tenant);
  const bodyHash = runId && hashOf(idempotencyBody ?? { sessionId, input });
  let earlier = runId ? await context.inbox.get(runId) : undefined;
  const job = earlier ?? { ...(await jobFor(context, submission, runId)), bodyHash };
  earlier ??= await enqueue(context, job, submission.maxQueued);
  checkSameRequest(earlier, bodyHash);
  return { runId: job.runId, sessionId: (earlier ?? job).sessionId, repeated: earlier !== undefined };
}

/** Whose run the message will be. Refuses a session of another tenant as if it did not exist. */
export async function tenantFor(
  context: Context,
  { sessionId, input: given, hasNoTenant }: Submission,
): Promise<string | undefined> {
  const isOperators = given.tenant === undefined && !hasNoTenant;
  const finding = sessionId === undefined ? undefined : sessionRuns(context, sessionId);
  // The operator's message can wait for a journal that cannot be read. Its tenant is checked again when it begins.
  const session = await (isOperators ? finding?.catch(() => undefined) : finding);
  const isOwned = session && (session.last || session.open.length > 0 || session.tenant !== undefined);
  const tenant = isOwned ? session.tenant : given.tenant;
  if (tenant !== given.tenant && !isOperators) throw noSuchSession();
  return tenant;
}

export async function jobFor(context: Context, submission: Submission, runId?: string): Promise<Job> {
  const { sessionId, ownRunsOnly, delayMs } = submission;
  const input = { ...submission.input, tenant: await tenantFor(context, submission) };
  const job = newJob(context, { ...input, runId, sessionId });
  const notBefore = delayMs ? job.acceptedAt + delayMs : undefined;
  return { ...job, input, ownRunsOnly, notBefore, wakeAt: notBefore };
}

export function newJob({ clock }: Context, fields: RunOwner & Partial<RunRef>): Job {
  const { runId = randomUUID(), sessionId = randomUUID(), agent, tenant, caller } = fields;
  const now = clock.now();
  return { runId, sessionId, agent, tenant, caller, state: "queued", acceptedAt: now, updatedAt: now, starts: 0 };
}

/** Returns the job that already had this id, if there is one. */
export async function enqueue(context: Context, job: Job, maxQueued?: number): Promise<Job | undefined> {
  const { inbox, clock } = context;
  const { maxPerSession } = context.settings().queue;
  const onTheirWay = arriving.get(inbox) ?? new Set();
  arriving.set(inbox, onTheirWay);
  await checkRoom(context, maxQueued, job.runId);
  let hasCompany = false;
  const admit = (open: readonly Job[]): void => {
    hasCompany = open.length > 0;
    if (open.some(({ tenant }) => tenant !== job.tenant)) throw noSuchSession();
    if (open.slice(1).filter(isActive).length < maxPerSession) return;
    throw new Refusal("queue_full", `${maxPerSession} messages wait on this session already (queue.maxPerSession).`);
  };
  const earlier = await inbox.add(job, admit).finally(() => onTheirWay.delete(job.runId));
  // So that the runs which it stops or wakes say so at once. A worker would do the same.
  if (hasCompany && !earlier) {
    await changeJobs(context, job.sessionId, (open) => ({
      jobs: applyMessages(open, { now: clock.now(), variant: STORED }),
    })).catch(() => {});
  }
  await wake(context, job.sessionId);
  return earlier;
}

/** With a `runId`, it also holds the room until that job has arrived. */
export async function checkRoom({ inbox }: Context, maxQueued: number | undefined, runId?: string): Promise<void> {
  const depth = maxQueued === undefined ? undefined : await inbox.depth();
  const onTheirWay = arriving.get(inbox);
  if (runId && onTheirWay?.has(runId)) return;
  if (depth && depth.queued + depth.running + (onTheirWay?.size ?? 0) >= (maxQueued ?? 0)) {
    throw new Refusal("queue_full", "Too many runs are waiting or running already (gateway.maxQueuedRuns).");
  }
  if (runId && (inbox.heldBytes?.() ?? 0) >= MOST_HELD_MEGABYTES * 2 ** 20) {
    throw new Refusal("queue_full", `${MOST_HELD_MEGABYTES} MiB of prompts and files are waiting or running already.`);
  }
  if (runId) onTheirWay?.add(runId);
}
