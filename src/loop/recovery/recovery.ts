// Asks the policy what follows a failed attempt, and does it. The rules themselves are in the policy's table.
import type { Decision } from "@keelson/policy";
import { countImages, hasReasoning, imagesIn } from "../../context/rewrite.ts";
import { textOf } from "../../core/messages.ts";
import { AFTER_FAILURE, instruction } from "../instructions.ts";
import { type FailedAttempt, pause } from "../model/attempt.ts";
import type { Ending, Run } from "../run.ts";
import { planFor } from "./compaction.ts";
import { decideAfter } from "./decision.ts";
import { explainStop } from "./explain.ts";

export function decide(run: Run, failed: FailedAttempt): Promise<Decision> {
  const { messages, run: state } = run.session.state;
  return decideAfter(run, failed, {
    chain: run.chain,
    streak: state.counters.streak,
    budgets: run.retries,
    facts: {
      images: imagesIn(messages),
      hasReasoning: hasReasoning(messages),
      imageCount: countImages(messages),
      canCompact: planFor(run, failed.target, 1) !== undefined,
      justCompacted: state.compactedAtStep === state.steps,
    },
  });
}

export async function carryOut(run: Run, failed: FailedAttempt, decision: Decision): Promise<Ending | undefined> {
  const { session } = run;
  const { target, failure, record } = failed;
  session.record({ type: "failure", attempt: record, failure, decision });
  // A tenant's key may lack a model, or be failing, while everyone else's is well.
  const subject = decision.cools === "model" && target.key.tenant !== undefined ? "key_on_model" : decision.cools;
  if (subject) await run.health.cool(subject, target.model, target.key.id, failure);
  if (decision.action === "stop") {
    return { status: "blocked", reason: decision.reason, message: explainStop(run, failed, decision) };
  }

  if (decision.action === "instruct") instructOnce(run, AFTER_FAILURE[decision.instruction]);
  await session.commit();
  const recovery = session.state.run.recoveries.at(-1);
  if (recovery) {
    run.emit({
      type: "recovery",
      ...recovery,
      message: failure.message,
      nextModel: "model" in decision ? decision.model : undefined,
    });
  }

  if ("waitMs" in decision) await pause(run, decision.waitMs, failed.deadline);
  // The other remedies changed the state, and the next turn follows it.
  return undefined;
}

function instructOnce({ session }: Run, text: string): void {
  const last = session.state.messages.at(-1);
  if (!last || textOf(last.content) !== text) session.record({ type: "message", message: instruction(text) });
}
