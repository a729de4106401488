// What a plan comes to, once its session's journal has been read under the lock.
import { KeelsonError } from "../../core/errors.ts";
import type { RunResult } from "../../core/run.ts";
import type { RunState } from "../../loop/state/state.ts";
import type { LivePlan } from "./plan.ts";

/** `answer` gives the plan's message to the paused run; `hold_back` leaves it until that run has ended. */
export type FirstMove = "begin" | "resume" | "answer" | "hold_back" | RunResult;

export function firstMove(plan: LivePlan, run: RunState): FirstMove {
  const { runId, input, resume, parent, sessionId } = plan;
  const { result } = run;
  const isSame = runId === run.id;
  const hasStopped = result !== undefined && result.reason !== "shutdown";
  if (isSame && result && isFinal(plan, run, result)) return result;
  if (input && !resume) {
    // A child is always resumed, because its parent has asked for it again.
    if (isSame && hasStopped && !parent && !(plan.stop && result.status === "paused")) return result;
    if (isSame) return run.prompted ? "resume" : "begin";
  }
  if (input && !(isSame && run.prompted)) return result?.status === "paused" ? whilePaused(plan, run) : "begin";

  const refuse = (why: string): KeelsonError =>
    new KeelsonError("usage", `There is nothing to resume in session ${JSON.stringify(sessionId)}: ${why}.`);
  if (run.id === "") throw refuse("it has had no run. Check the session id and the state folder");
  if (runId && !isSame) throw refuse(`a later run has taken the place of ${runId}`);
  if (result?.status === "completed" && !isSame) {
    // A crash may fall between storing the result and handing it over.
    if (Object.keys({ ...resume?.approvals, ...resume?.results }).length === 0) return result;
    throw refuse("its last run completed, so no call waits");
  }
  if (!run.prompted) throw refuse("its last run stopped before its prompt was stored. Send the prompt again");
  return "resume";
}

function isFinal({ resume, stop }: LivePlan, run: RunState, { status, reason }: RunResult): boolean {
  if (status === "completed")
    return stop !== undefined || (resume?.messages ?? []).every(({ id }) => run.steerIds.includes(id));
  const hasStoppedSince = run.resumes > (resume?.resumes ?? Infinity) && status !== "paused" && reason !== "shutdown";
  return reason === "hook_block" || hasStoppedSince;
}

function whilePaused({ input, stored, stop }: LivePlan, { request, result }: RunState): FirstMove {
  if (!stored) return input?.whilePaused === "answer" ? "answer" : "begin";
  // A chat client may never answer a call to its own tool.
  if (stop || (request.clientTools && result?.reason === "external_tool")) return "begin";
  // The inbox deals with its own paused runs, so this one was started or resumed outside it.
  const isOthers = stored.ownRunsOnly && request.caller !== input?.caller;
  return isOthers || (input?.whilePaused ?? "replace") !== "replace" ? "hold_back" : "begin";
}
