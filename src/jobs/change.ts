import type { Clock } from "../core/clock.ts";
import type { RunResult } from "../core/run.ts";
import type { Runner } from "../runner/types.ts";
import { type Delivery, type Inbox, isActive, type Job } from "../store/inbox.ts";
import { seqOf } from "./rules.ts";
import type { EventSink, Log, NumberedEvent } from "./types.ts";

/** What gateways and workers both need in order to work on jobs. */
export interface JobContext {
  runner: Runner;
  inbox: Inbox;
  sink: EventSink;
  clock: Clock;
  log: Log;
}

/** Applies a rule to a session. Each run that it ends or pauses gets its webhook in the same write, and then its event. */
export async function changeJobs<Change extends { jobs: readonly Job[] }>(
  { runner, inbox, sink, clock }: JobContext,
  sessionId: string,
  rule: (open: readonly Job[]) => Change,
): Promise<Change> {
  const change = await inbox.update(sessionId, (open) => {
    const made = rule(open);
    const now = clock.now();
    const deliveries = runner.settings.gateway.webhook ? made.jobs.flatMap((job) => deliveryFor(job, now) ?? []) : [];
    return { ...made, jobs: made.jobs.map((job) => ({ ...job, updatedAt: now })), deliveries };
  });
  for (const job of change.jobs) {
    const end = endEventOf(job);
    if (end) sink.publish(end);
    if (!isActive(job)) sink.settled(job.runId);
  }
  return change;
}

/** `undefined` while the job has no answer of its own. */
export function resultOf(job: Job): RunResult | undefined {
  return job.state === "ended" || job.state === "paused" ? job.result : undefined;
}

export function endEventOf(job: Job): NumberedEvent | undefined {
  const result = resultOf(job);
  const id = job.endEventId ?? 0;
  return result && { id, event: { type: "run.end", runId: job.runId, seq: seqOf(id), result } };
}

function deliveryFor(job: Job, now: number): Delivery | undefined {
  const data = resultOf(job);
  if (!data || data.reason === "external_tool") return undefined;
  const type = data.status === "paused" ? "approval.needed" : "run.end";
  const body = JSON.stringify({ type, timestamp: new Date(now).toISOString(), data });
  return { id: `${job.runId}-${job.starts}`, body, attempts: 0, dueAt: now };
}
