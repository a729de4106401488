// What a session's view says about its current run.
import type { PendingCall } from "../../../src/core/run.ts";
import { addUsage, NO_USAGE, totalTokens, type Usage } from "../../../src/core/usage.ts";
import type { SessionView } from "../../../src/http/routes/session-views.ts";

export function isAtWork({ status }: SessionView): boolean {
  return status === "running" || status === "queued";
}

/** A run that the command line or the library paused has no job at the gateway, so the journal is asked too. */
export function awaitingApproval(session: SessionView): PendingCall[] {
  const result = session.openRuns[0] ?? session.runs.at(-1)?.result;
  return result?.status === "paused" && result.reason === "approval" ? (result.pending ?? []) : [];
}

/** A session's totals are written as a run starts and ends, so meanwhile its runs know more. */
export function usageSoFar({ usage, runs }: SessionView): Usage {
  const ofRuns = runs.map((run) => run.usage).reduce(addUsage, NO_USAGE);
  return totalTokens(ofRuns) > totalTokens(usage) ? ofRuns : usage;
}

export function canResume({ status }: SessionView): boolean {
  return status === "blocked" || status === "aborted" || status === "crashed";
}
