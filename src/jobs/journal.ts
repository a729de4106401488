// What a session's journal says of its jobs. The CLI and the library work on sessions too, and tell no inbox.
import { canonicalJson } from "../core/json.ts";
import type { RunResult } from "../core/run.ts";
import { fold } from "../loop/state/fold.ts";
import type { SessionState } from "../loop/state/state.ts";
import type { Entry } from "../store/entries.ts";
import type { Job } from "../store/inbox.ts";
import type { Store } from "../store/types.ts";
import { changeJobs, type JobContext } from "./change.ts";
import { endPause, SUPERSEDED, verdict } from "./rules.ts";

const DELETED = { status: "aborted", message: "The run's session was deleted." } as const;

/** Reads only from the last checkpoint on, and takes no lock. */
export async function liveState(store: Store, sessionId: string): Promise<SessionState | undefined> {
  const stored = await store.read(sessionId, { live: true });
  return stored && fold(stored.entries);
}

/** The result of a run that is no longer its session's last, from the whole journal. */
export function overtakenResult(job: Job, entries: readonly Entry[]): RunResult {
  const results = entries.flatMap((entry) => (entry.type === "run.end" ? entry.result : []));
  const result = results.findLast(({ runId }) => runId === job.runId);
  const stands = result && result.status !== "paused" && result.reason !== "shutdown";
  return stands ? result : verdict({ ...job, result }, SUPERSEDED);
}

/** Brings a paused job up to date with its journal, and says whether that changed it. */
export async function checkPause(context: JobContext, job: Job): Promise<boolean> {
  if (job.state !== "paused") return false;
  // A journal that cannot be read is for the session's next run to report.
  const result = await resultSincePause(context.runner.store, job).catch(() => undefined);
  if (!result) return false;
  const isSamePause = ({ runId, state, starts }: Job): boolean =>
    runId === job.runId && state === "paused" && starts === job.starts;
  await changeJobs(context, job.sessionId, (open) => ({
    jobs: open.filter(isSamePause).flatMap((paused) => endPause(open, paused, result)),
  }));
  return true;
}

async function resultSincePause(store: Store, job: Job): Promise<RunResult | undefined> {
  const run = (await liveState(store, job.sessionId))?.run;
  if (!run) return verdict(job, DELETED);
  if (run.id !== job.runId) return overtakenResult(job, (await store.read(job.sessionId))?.entries ?? []);
  const { result } = run;
  if (!result || result.reason === "shutdown") return undefined;
  const waiting = (each?: RunResult): string => canonicalJson(each?.pending?.map((call) => call.callId) ?? []);
  return result.status === "paused" && waiting(result) === waiting(job.result) ? undefined : result;
}
