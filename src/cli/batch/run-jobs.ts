// A batch keeps no record of its own. Each job has a session and a run id that follow from it, so its journal says
// whether it is done.
import { KeelsonError } from "../../core/errors.ts";
import type { RunEvent } from "../../core/events.ts";
import type { RunResult } from "../../core/run.ts";
import type { Runner } from "../../runner/runner.ts";
import type { RunOptions } from "../../runner/types.ts";
import type { Job } from "./jobs.ts";

/** The same job would end in the same way. */
const FINAL_REASONS: readonly RunResult["reason"][] = ["content_policy", "hook_block"];

export interface Batch {
  id: string;
  /** What each line's own fields are laid over. */
  options: RunOptions;
  concurrency: number;
  signal: AbortSignal;
}

/** `isOld` is set for a result that an earlier try had stored. */
export type JobOutcome = { result: RunResult; isOld: boolean } | { problem: string };

export async function runJobs(
  runner: Runner,
  jobs: readonly Job[],
  batch: Batch,
  report: (job: Job, outcome: JobOutcome) => void,
): Promise<void> {
  const pending = jobs.values();
  async function work(): Promise<void> {
    for (const job of pending) {
      const outcome = await runJob(runner, job, batch);
      const wasCut = batch.signal.aborted && "result" in outcome && outcome.result.status === "aborted";
      if (!wasCut) report(job, outcome);
      if (batch.signal.aborted) return;
    }
  }
  await Promise.all(Array.from({ length: Math.min(batch.concurrency, jobs.length) }, work));
}

const sessionPrefix = (batchId: string): string => `batch-${batchId}-`;

/** A result's cost does not say whether some of its calls had no price. Its session's totals do. */
export async function isPartlyPriced({ sessions }: Runner, batchId: string, jobs: readonly Job[]): Promise<boolean> {
  const ids = new Set(jobs.flatMap((job) => ("key" in job ? sessionPrefix(batchId) + job.key : [])));
  const listed = await sessions.list({ ids: [...ids] }).catch(() => []);
  return listed.some(({ id, partlyPriced }) => partlyPriced && ids.has(id));
}

async function runJob(runner: Runner, job: Job, { id, options: common, signal }: Batch): Promise<JobOutcome> {
  if ("problem" in job) return { problem: job.problem };
  const options = { ...common, ...job.options, limits: { ...common.limits, ...job.options.limits } };
  let isOld = true;
  const onEvent = ({ type }: RunEvent): void => {
    if (type === "run.start") isOld = false;
  };
  const run = { sessionId: sessionPrefix(id) + job.key, runId: `run_${id}${job.key}`, signal, onEvent };
  try {
    const result = await runner.run({ ...options, ...run });
    if (!isOld || result.status === "completed" || FINAL_REASONS.includes(result.reason)) return { result, isOld };
    // Either may have come before the session was opened.
    if (signal.aborted || result.reason === "store_error") return { result, isOld: false };
    const { limits, context, agent } = options;
    const resumed = await runner.resume({ ...run, limits, context: agent === undefined ? context : undefined });
    return { result: resumed, isOld: false };
  } catch (error) {
    if (error instanceof KeelsonError) return { problem: error.message };
    throw error;
  }
}
