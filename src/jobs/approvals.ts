import type { Job } from "../store/inbox.ts";
import { Refusal } from "./refusal.ts";
import type { Approvals } from "./types.ts";

/** Whether calls of the job's last pause are still undecided, or decided and not yet acted on. */
export function takesApprovals(job: Job | undefined): job is Job {
  return job?.result?.reason === "approval" && job.state !== "ended" && !job.abort;
}

/** Adds decisions to a job, and queues it if it was paused. A decision can be repeated but not changed. */
export function decide(job: Job | undefined, approvals: Approvals): Job {
  if (!takesApprovals(job)) throw new Refusal("conflict", "The run is not waiting for approval.");
  const waiting = (job.result?.pending ?? []).map((call) => call.callId);
  const decided = new Map(Object.entries(job.resume?.approvals ?? {}));
  const given =
    typeof approvals === "boolean" ? waiting.map((id) => [id, approvals] as const) : Object.entries(approvals);
  for (const [callId, approved] of given) {
    const name = JSON.stringify(callId.slice(0, 100));
    if (!waiting.includes(callId)) {
      throw new Refusal("conflict", `The call ${name} is not waiting for approval. These are: ${waiting.join(", ")}.`);
    }
    if (decided.get(callId) === !approved) {
      throw new Refusal("conflict", `The call ${name} has already been ${approved ? "denied" : "approved"}.`);
    }
    decided.set(callId, approved);
  }
  const resume = { ...job.resume, approvals: Object.fromEntries(decided) };
  return { ...job, resume, state: job.state === "running" ? "running" : "queued" };
}
