import { resolveScaledRetryIterations } from "../compatible/retry/index.ts";
import { stepIdleTimeoutBreaker } from "./breaker.ts";
import { DEFAULT_RETRY_BUDGETS } from "./budgets.ts";
import { nextModel, nextRound } from "./rerouting-rules.ts";
import { type Situation, spentOf } from "./situation.ts";
import { RECOVERY_TABLE } from "./table.ts";
import type { Decision, Remedy } from "./types.ts";

const STOP: Remedy = { action: "stop" };

/** What follows a failed attempt. */
export function decideRecovery(situation: Situation): Decision {
  const decision = decideRemedy(situation);
  const { reason, contextLimit } = situation.failure;
  const learns =
    decision.learns ?? (reason === "context_overflow" && contextLimit ? { contextWindow: contextLimit } : undefined);
  const cools = whatCools(situation, decision);
  return { ...decision, ...(learns && { learns }), ...(cools && { cools }) };
}

function decideRemedy(situation: Situation): Decision {
  const { failure, streak, budgets, models } = situation;
  const { reason } = failure;
  const idleTimedOut = reason === "idle_timeout";
  if (stepIdleTimeoutBreaker(streak.idle, { idleTimedOut }, budgets.idleBreaker).tripped) return { ...STOP, reason };

  const fromTable = firstRemedy(situation);
  if (!fromTable) return { ...STOP, reason };

  const candidateCount = Math.max(...models.map((model) => model.keys.length));
  const cap = budgets.maxAttempts ?? resolveScaledRetryIterations({ candidateCount });
  if (streak.failed + 1 < cap) return fromTable;
  // The model that reached the cap is given up for good, so the others each get their turn and no more.
  const hopeless = { ...situation, failure: { ...failure, reason: "bad_request" as const } };
  return { ...(nextModel.plan(hopeless, 0) ?? nextRound.plan(hopeless, 0) ?? STOP), reason: "retry_limit" };
}

function firstRemedy(situation: Situation): Decision | undefined {
  const { reason } = situation.failure;
  for (const { budget, plan } of RECOVERY_TABLE[reason].remedies) {
    const used = budget ? spentOf(situation, budget) : 0;
    if (budget && used >= (situation.budgets[budget] ?? DEFAULT_RETRY_BUDGETS[budget])) continue;
    const remedy = plan(situation, used);
    if (remedy) return { ...remedy, reason, ...(budget && { spends: budget }) };
  }
  return undefined;
}

function whatCools({ failure, company }: Situation, decision: Decision): Decision["cools"] {
  const { action } = decision;
  if (company === "paced" && action === "wait" && decision.free) return undefined;
  const { blames } = RECOVERY_TABLE[failure.reason];
  if (action === "refresh_key" || failure.tokenAllowance) return undefined;
  const leaving = action === "next_model" || action === "next_round" || action === "stop";
  return blames === "model" && !leaving ? undefined : blames;
}
