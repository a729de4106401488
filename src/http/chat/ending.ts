// How a run's end looks to a chat client: an answer, or an error.
import type { RunResult, StopReason } from "../../core/run.ts";
import { HttpError, NO_RETRY } from "../errors.ts";
import type { Answer } from "./codec.ts";

/** A provider's refusal of our key is not the client's 401, so whatever is not listed is a 502. */
const FAILURES: Partial<Record<StopReason, [status: number, code?: string]>> = {
  rate_limit: [429, "rate_limit_exceeded"],
  queue_full: [429],
  context_overflow: [400, "context_length_exceeded"],
  content_policy: [400, "content_policy_violation"],
  bad_request: [400],
  bad_history: [400],
  unsupported_parameter: [400],
  budget: [400],
  hook_block: [403],
  approval: [409, "approval_needed"],
  waiting: [409],
  internal_error: [500],
  overloaded: [503],
  store_error: [503],
  shutdown: [503],
  timeout: [504],
  idle_timeout: [504],
};

/** `undefined` for a run that gave no answer. */
export function finishIn({ status, reason }: RunResult): Answer["finish"] | undefined {
  if (status === "completed") return "stop";
  if (reason === "output_limit") return "length";
  return reason === "external_tool" ? "tool_calls" : undefined;
}

/** Throws for a run that gave no answer. */
export function finishOf(result: RunResult, hasSession: boolean): Answer["finish"] {
  const { status, reason } = result;
  const finish = finishIn(result);
  if (finish) return finish;
  const [httpStatus, code = reason ?? status] = (reason && FAILURES[reason]) ?? [502];
  const message = reason === "approval" ? approvalAdvice(result, hasSession) : result.message;
  throw new HttpError(httpStatus, code, message ?? `The run was ${status}.`, NO_RETRY);
}

function approvalAdvice({ runId, pending = [] }: RunResult, hasSession: boolean): string {
  const cure = hasSession
    ? `Decide in the console, or with POST /v1/runs/${runId}/approvals.`
    : 'Send X-Session-Id, so that the run can wait for a decision, or set tools.approval to "allow" in the config.';
  return `The agent needs approval to call ${pending.map((call) => call.tool).join(", ")}. ${cure}`;
}
