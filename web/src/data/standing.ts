// What a session's view says about its current run.
import type { PausedRun, SessionView } from "../../../src/http/routes/view-types.ts";
import type { RunSummary } from "../../../src/runner/stored-types.ts";
import { pauseOf } from "../../../src/scheduler/stored/pause.ts";

export function isAtWork({ status }: SessionView): boolean {
  return status === "running" || status === "queued";
}

export function pausedRunOf({ id, status, runs, openRuns }: SessionView): PausedRun | undefined {
  const last = runs.at(-1);
  if (status !== "paused" || !last) return undefined;
  const { runId, request, result } = last;
  const pause = pauseOf(runId, openRuns, result);
  return pause && { runId, sessionId: id, caller: request.caller, ...pause };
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
