import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import type { PendingCall } from "../../core/run.ts";
import type { ApprovalRequirement } from "../../hooks/types.ts";
import type { Ending, Run } from "../run.ts";
import type { Approval, OpenCall } from "../state/state.ts";

type Keeper = Pick<Run, "session">;

export function pendingOf({ allowOnExpiry: _, verdict: __, ...call }: Approval): PendingCall {
  return call;
}

/** The call's request for approval, if it has one, closed first if its time is up. */
export function approvalOf({ session }: Keeper, callId: string): Approval | undefined {
  const approval = session.state.batch?.approvals.find((request) => request.callId === callId);
  if (approval && !approval.verdict && msLeft({ session }, approval) <= 0) expire({ session }, approval);
  return approval;
}

/** Any process may judge an expiry, so it is on the wall clock. */
function msLeft({ session }: Keeper, { expiresAt = Infinity }: Approval): number {
  return expiresAt - session.wallClock.now();
}

function expire({ session }: Keeper, { callId, allowOnExpiry }: Approval): void {
  session.record({ type: "approval.decision", callId, approved: allowOnExpiry === true, expired: true });
}

/** An answer that comes too late, or for the second time, changes nothing. */
export function answerApproval(keeper: Keeper, callId: string, approved: boolean): void {
  const approval = approvalOf(keeper, callId);
  if (approval && !approval.verdict) keeper.session.record({ type: "approval.decision", callId, approved });
}

/** A request that a hook or a rule made always has a `description`. */
export function requestApproval(run: Run, asked: PendingCall, requirement?: ApprovalRequirement): PendingCall {
  const lifeMs = requirement?.timeoutMs ?? run.timeouts.approvalMs;
  const description =
    requirement &&
    ([requirement.title, requirement.description].filter(Boolean).join(": ") || "A hook asks for approval.");
  const call = {
    ...(description && { description }),
    ...(lifeMs !== null && { expiresAt: run.session.wallClock.now() + lifeMs }),
    ...asked,
  };
  run.session.record({
    type: "approval.request",
    call,
    allowOnExpiry: requirement?.timeoutBehavior === "allow" || undefined,
  });
  run.emit({ type: "approval.needed", ...call });
  return call;
}

/** Puts the request to the run's `approve`. False when nobody here can answer, so the run must pause. */
export async function askForApproval(run: Run, { call }: OpenCall): Promise<boolean> {
  const approval = approvalOf(run, call.id);
  const { approve, clock } = run;
  if (!approval || approval.verdict || !approve) return approval?.verdict !== undefined;

  await run.session.commit();
  const question = new AbortController();
  const asking = (async () => approve(pendingOf(approval), question.signal))().catch((error) => {
    if (!question.signal.aborted) run.emit({ type: "notice", message: `\`approve\` threw: ${messageOf(error)}` });
  });
  const answer = await run.idle(race(asking, clock, msLeft(run, approval), run.signal));
  question.abort();
  // The timer has judged who came first. The wall clock may have been set meanwhile.
  if (answer === "timeout") expire(run, approval);
  if (typeof answer !== "object") return true;
  if (typeof answer.value !== "boolean") return false;
  run.session.record({ type: "approval.decision", callId: call.id, approved: answer.value });
  return true;
}

export function paused(reason: "approval" | "external_tool", pending: PendingCall[]): Ending {
  const calls = pending.map(({ tool, callId }) => `${tool} (${callId})`).join(", ");
  const message =
    reason === "approval"
      ? `Waiting for approval of ${calls}. Resume the run to approve or deny.`
      : `Waiting for the results of ${calls}. Resume the run with them.`;
  return { status: "paused", reason, pending, message };
}
