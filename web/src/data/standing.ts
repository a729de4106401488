// What a session's view says about its current run.
import type { PendingCall } from "../../../src/core/run.ts";
import type { SessionView } from "../../../src/gateway/routes/session-views.ts";

export function isAtWork({ status }: SessionView): boolean {
  return status === "running" || status === "queued";
}

/** A run that the command line or the library paused has no job at the gateway, so the journal is asked too. */
export function awaitingApproval(session: SessionView): PendingCall[] {
  const result = session.openRuns[0] ?? session.runs.at(-1)?.result;
  return result?.status === "paused" && result.reason === "approval" ? (result.pending ?? []) : [];
}

export function canResume({ status }: SessionView): boolean {
  return status === "blocked" || status === "aborted" || status === "crashed";
}
