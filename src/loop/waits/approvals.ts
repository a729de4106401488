// Asking for approval. The wait itself is like any other.
import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import type { ApprovalRequirement } from "../../hooks/types.ts";
import { describeTool } from "../../tools/define.ts";
import type { Tool } from "../../tools/types.ts";
import type { Run } from "../run.ts";
import type { OpenCall } from "../state/state.ts";
import { ownWait } from "../state/waits.ts";
import { checkChangedArguments, decisionOf } from "./decisions.ts";
import { announceWaits, endWait, pendingOf, startWait } from "./waits.ts";

/** A request that a hook or a rule made always has a `description`. */
export function requestApproval(
  run: Run,
  { call }: OpenCall,
  tool: Tool,
  args: unknown,
  requirement?: ApprovalRequirement,
): void {
  const lifeMs = requirement?.timeoutMs ?? run.timeouts.approvalMs;
  startWait(run, {
    callId: call.id,
    key: "approval",
    kind: "approval",
    name: tool.name,
    // Any process may judge an expiry, so it is on the wall clock.
    until: lifeMs === null ? undefined : run.session.wallClock.now() + lifeMs,
    args,
    schema: describeTool(tool).spec.parameters,
    description:
      requirement &&
      ([requirement.title, requirement.description].filter(Boolean).join(": ") || "A hook asks for approval."),
    allowOnExpiry: requirement?.timeoutBehavior === "allow" || undefined,
  });
}

/** Puts the call to the run's `approve`. False when nobody here decides it. */
export async function askForApproval(run: Run, open: OpenCall): Promise<boolean> {
  const wait = ownWait(open, "approval");
  const { approve, clock, session } = run;
  if (!wait || wait.outcome || !approve) return false;

  await announceWaits(run);
  const leftMs = (wait.until ?? Infinity) - session.wallClock.now();
  // An answer that comes at once would beat even a timer that is overdue.
  if (leftMs <= 0) {
    endWait(run, wait, { timedOut: true });
    return true;
  }
  const question = new AbortController();
  const asking = (async () => {
    const given = await approve(pendingOf(wait), question.signal);
    if (typeof given !== "boolean" && !(typeof given === "object" && given)) return undefined;
    const decision = decisionOf(given);
    const tool = run.toolbox.tools.get(wait.name);
    await checkChangedArguments(wait, decision, tool && describeTool(tool).schema);
    return decision;
  })().catch((error) => {
    if (!question.signal.aborted) run.emit({ type: "notice", message: `\`approve\` threw: ${messageOf(error)}` });
  });
  const answer = await run.idle(race(asking, clock, leftMs, run.signal));
  question.abort();
  // The timer has judged who came first. The wall clock may have been set meanwhile.
  if (answer === "timeout") endWait(run, wait, { timedOut: true });
  if (typeof answer !== "object") return true;
  if (answer.value) endWait(run, wait, { decision: { ...answer.value, at: session.wallClock.now() } });
  return answer.value !== undefined;
}
