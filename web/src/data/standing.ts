// What a session's view says about its current run.
import type { PausedRun, SessionView } from "../../../src/http/routes/view-types.ts";
import type { RunSummary } from "../../../src/runner/stored-types.ts";

export function isAtWork({ status }: SessionView): boolean {
  return status === "running" || status === "queued";
}

/** A run that the command line or the library paused has no job at the gateway, so the journal is asked too. */
export function pausedRunOf({ id, title, status, updatedAt, runs, openRuns }: SessionView): PausedRun | undefined {
  const last = runs.at(-1);
  if (status !== "paused" || !last) return undefined;
  const { runId, request, result } = last;
  const job = openRuns.find((open) => open.runId === runId);
  const { pending = [], waits = [] } = job ?? result ?? {};
  return { runId, sessionId: id, title, since: updatedAt, caller: request.caller, isStored: !!job, pending, waits };
}

/** The run that has begun and not ended, if the gateway has it. */
export function begunRunOf({ openRuns }: SessionView): RunSummary | undefined {
  return openRuns.find(({ prompt }) => prompt === undefined);
}

export function queuedIn({ openRuns }: SessionView): RunSummary[] {
  return openRuns.filter(({ prompt }) => prompt !== undefined);
}

export function canResume({ status }: Pick<SessionView, "status">): boolean {
  return status === "blocked" || status === "aborted" || status === "crashed";
}
