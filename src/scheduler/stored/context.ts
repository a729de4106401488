import type { Settings } from "../../config/types.ts";
import type { Clock } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import type { RunResult, StoredRequest } from "../../core/run.ts";
import { type Delivery, isActive, type Job, type RunInbox } from "../../store/inbox.ts";
import type { Store } from "../../store/types.ts";
import type { Wakeups } from "../../store/wakeups.ts";
import type { CompiledSchema } from "../../tools/types.ts";
import type { Execution, Rule } from "../drain.ts";
import type { Plan } from "../plan.ts";
import type { Change } from "../rules/jobs.ts";
import type { EventFeed } from "./feed.ts";

/** What stored runs need from the runner. */
export interface Host {
  store: Store;
  clock: Clock;
  log: Log;
  /** As they are now, since a reload changes them. */
  settings(): Settings;
  execute(plan: Plan): Execution;
  /** Of a tool that a run with this request has, if this process knows it. */
  schemaOf(request: StoredRequest, tool: string): CompiledSchema | undefined;
  deleteSession(sessionId: string): Promise<boolean>;
}

export interface Context extends Host {
  inbox: RunInbox;
  wakeups: Wakeups;
  feed: EventFeed;
  /** Aborts when the runner has closed, which ends every wait for a run. */
  closed: AbortSignal;
}

/** Applies a rule to a session. A run that it ends or pauses gets its webhook in the same write, and then its event. */
export async function changeJobs<Made extends Change>(
  context: Context,
  sessionId: string,
  rule: Rule<Made>,
): Promise<Made> {
  const { inbox, wakeups, clock } = context;
  const change = await inbox.update(sessionId, (open, signals = []) => {
    const made = rule(open, signals);
    const now = clock.now();
    const stops = stopsIn(made);
    const deliveries = context.settings().gateway.webhook
      ? stops.flatMap((stop) => deliveryFor(stop, made, now) ?? [])
      : [];
    return { ...made, jobs: made.jobs.map((job) => ({ ...job, updatedAt: now })), stops, deliveries };
  });
  for (const { job, result } of change.stops) {
    wakeups.publish({ type: "run.end", result, runId: job.runId, seq: job.endEventId ?? 0 });
  }
  for (const job of change.jobs) if (!isActive(job)) wakeups.publish(job.runId);
  if (change.deliveries.length > 0) void wakeups.wakeWebhooks().catch(() => {});
  return change;
}

/** The change is stored, so a failure here is not the caller's: a worker's sweep finds the session later. */
export async function wake({ wakeups, log }: Context, sessionId: string): Promise<void> {
  await wakeups.wake(sessionId).catch((error: unknown) => {
    log("warn", "session.wake_failed", { sessionId, error: messageOf(error) });
  });
}

interface Stopped {
  job: Job;
  result: RunResult;
}

function stopsIn({ jobs, result: given }: Change): Stopped[] {
  return jobs.flatMap((job) => {
    const result = job.runId === given?.runId ? given : job.state === "ended" && job.result;
    return result ? { job, result } : [];
  });
}

function deliveryFor({ job, result: data }: Stopped, { isAskedAgain }: Change, now: number): Delivery | undefined {
  if (isActive(job) || (job.turn && data.reason === "external_tool")) return undefined;
  const asksAnew = data.reason === "approval" && !isAskedAgain;
  const type = data.status !== "paused" ? "run.end" : asksAnew ? "approval.needed" : "run.waiting";
  const body = JSON.stringify({ type, timestamp: new Date(now).toISOString(), data });
  return { id: `${job.runId}-${job.starts}`, body, attempts: 0, dueAt: now };
}
