// Remedies that send the same request again: later, on another key or to another model.
import { isBenchReason } from "./cooldown.ts";
import {
  isBenched,
  isCooling,
  isKeyReady,
  isModelReady,
  type ModelHealth,
  modelWaitMs,
  statedWaitMs,
} from "./health.ts";
import { type Rule, type Situation, spentOf } from "./situation.ts";
import { backoffMs, spreadWaitMs } from "./waits.ts";

/** For this long after its cooldown, a model that has not yet answered is only being probed. */
const PROBATION_MS = 10 * 60_000;

/** A request that is refused this often while others get through has a fault of its own. */
const MOST_FREE_REFUSALS = 20;

export const refreshKey: Rule = {
  says: "fetch a new token, if the key is a function",
  budget: "keyRefreshes",
  plan({ failure, model, key, budgets, random }, used) {
    if (!model.keys.some(({ id, refreshable }) => id === key && refreshable)) return undefined;
    // Waiting helps when it was the fetch that failed, not the token.
    const waitMs = failure.waitCanHelp ? backoffMs(budgets.rateLimitBackoffMs, used, budgets.maxBackoffMs, random) : 0;
    return { action: "refresh_key", waitMs };
  },
};

export const nextKey: Rule = {
  says: "another ready key",
  plan({ failure, model, key, streak, now }) {
    const untried = model.keys.filter(({ id }) => id !== key && !streak.triedKeys.includes(id));
    const helps = !failure.tokenAllowance && untried.some((other) => isKeyReady(other, now));
    return helps ? { action: "next_key" } : undefined;
  },
};

export const waitForKey: Rule = {
  says: "wait for a rate-limited key, as long as the provider says or else with backoff",
  budget: "rateLimitWaits",
  plan(situation, used) {
    const { budgets, random } = situation;
    const guessMs = backoffMs(budgets.rateLimitBackoffMs, used, budgets.maxBackoffMs, random);
    const waitMs = soonestKeyMs(situation, guessMs);
    if (waitMs > patienceMs(situation)) return undefined;
    return { action: "wait", waitMs: waitMs === guessMs ? waitMs : spreadWaitMs(waitMs, random) };
  },
};

export const waitAtGate: Rule = {
  says: "when many runs meet the limit, wait at the gate",
  plan(situation) {
    const { company, failure, streak, budgets, random } = situation;
    if (company !== "paced" || !mayWaitForFree(situation)) return undefined;
    const again = streak.paced?.count ?? 0;
    // The gate does the waiting, unless the refusals may be about this request.
    const ownMs = again > 0 ? backoffMs(budgets.backoffMs / 4, again, budgets.rateLimitBackoffMs, random) : 0;
    const statedMs = again === 0 && nextKey.plan(situation, 0) ? 0 : (failure.retryAfterMs ?? 0);
    return { action: "wait", waitMs: Math.max(statedMs, ownMs), free: true };
  },
};

export const waitAmongOthers: Rule = {
  says: "while other runs get through, wait and spend no retry",
  plan(situation) {
    const remedy = situation.company === "passing" && mayWaitForFree(situation) && waitForKey.plan(situation, 0);
    return remedy && remedy.action === "wait" ? { ...remedy, free: true } : undefined;
  },
};

function mayWaitForFree(situation: Situation): boolean {
  const { failure, streak } = situation;
  return (streak.paced?.count ?? 0) < MOST_FREE_REFUSALS && (failure.retryAfterMs ?? 0) <= patienceMs(situation);
}

export const backOff: Rule = {
  says: "retry with backoff",
  budget: "transientRetries",
  plan(situation, used) {
    const { failure, budgets, random } = situation;
    const statedMs = failure.retryAfterMs ?? 0;
    if (!failure.waitCanHelp || statedMs > patienceMs(situation) || isFailedProbe(situation)) return undefined;
    const guessMs = backoffMs(budgets.backoffMs, used, budgets.maxBackoffMs, random);
    return { action: "retry", waitMs: Math.max(guessMs, spreadWaitMs(statedMs, random)) };
  },
};

export const retryAtOnce: Rule = {
  says: "retry",
  budget: "idleRetries",
  plan: (situation) => (isFailedProbe(situation) ? undefined : { action: "retry", waitMs: 0 }),
};

export const nextModel: Rule = {
  says: "the next model",
  plan: (situation) => moveTo(untriedModels(situation), situation),
};

export const nextLargeEnoughModel: Rule = {
  says: "the next model whose window is not known to be too small",
  plan(situation) {
    const fits = (model: ModelHealth): boolean => (model.contextWindow ?? Infinity) > situation.request.promptTokens;
    return moveTo(untriedModels(situation).filter(fits), situation);
  },
};

export const nextRound: Rule = {
  says: "go round the models that may recover, until `maxOutageMs` has passed",
  plan(situation) {
    const { failure, model: failed, models, streak, budgets, now, random } = situation;
    const leftMs = (streak.since ?? now) + budgets.maxOutageMs - now;
    const mayReturn = mayRecover(situation);
    const waitOf = (model: ModelHealth): number =>
      model === failed ? (failure.retryAfterMs ?? 0) : modelWaitMs(model, now);
    const hopeful = models.filter((model) => (model === failed ? mayReturn : streak.left[model.ref] === "for_now"));
    const model = hopeful.find((candidate) => waitOf(candidate) < leftMs);
    if (!model) return undefined;
    const guessMs = backoffMs(budgets.backoffMs, budgets.transientRetries + streak.round, budgets.maxBackoffMs, random);
    const waitMs = Math.max(Math.min(guessMs, leftMs), spreadWaitMs(waitOf(model), random));
    return { action: "next_round", model: model.ref, waitMs, mayReturn };
  },
};

/** How soon a rate-limited key of the failed model is free again. `guessMs` stands for a wait that nobody named. */
function soonestKeyMs({ failure, model, key: failedKey, streak, now }: Situation, guessMs: number): number {
  if (failure.tokenAllowance) return Infinity;
  const ownMs = isBenchReason(failure.reason)
    ? Infinity
    : failure.retryAfterMs || (failure.waitCanHelp ? guessMs : Infinity);
  const waits = model.keys.map((key) => {
    if (key.id === failedKey) return ownMs;
    // A key that failed earlier in this streak counts too once its limit has passed.
    const wasLimited = key.limit !== undefined || streak.triedKeys.includes(key.id);
    return isBenched(key, now) || !wasLimited ? Infinity : statedWaitMs(key.limit, now) || guessMs;
  });
  return Math.min(...waits);
}

function untriedModels({ models, model: failed, streak, budgets, now }: Situation): ModelHealth[] {
  return models.filter(
    (model) => model !== failed && !streak.left[model.ref] && modelWaitMs(model, now) <= budgets.maxWaitMs,
  );
}

/** A model that is cooling down is still better than giving up. */
function moveTo(candidates: ModelHealth[], situation: Situation): ReturnType<Rule["plan"]> {
  const model = candidates.find((candidate) => isModelReady(candidate, situation.now)) ?? candidates[0];
  return model && { action: "next_model", model: model.ref, mayReturn: mayRecover(situation) };
}

function hasReadyFallback(situation: Situation): boolean {
  return untriedModels(situation).some((model) => isModelReady(model, situation.now));
}

function patienceMs(situation: Situation): number {
  const { maxWaitMs, maxWaitWithFallbackMs } = situation.budgets;
  return hasReadyFallback(situation) ? Math.min(maxWaitMs, maxWaitWithFallbackMs) : maxWaitMs;
}

function isFailedProbe(situation: Situation): boolean {
  return isCooling(situation.model.cooldown, situation.now - PROBATION_MS) && hasReadyFallback(situation);
}

/** Whether the failed model is worth another try in a later round. */
function mayRecover(situation: Situation): boolean {
  const { failure, budgets } = situation;
  switch (failure.reason) {
    case "overloaded":
    case "server_error":
    case "timeout":
    case "idle_timeout":
      return failure.waitCanHelp;
    case "rate_limit":
    case "auth":
    case "billing":
      // Left only because a fallback was ready, with a key that is worth waiting for and waits still to spend.
      return (
        soonestKeyMs(situation, Infinity) <= budgets.maxWaitMs &&
        spentOf(situation, "rateLimitWaits") < budgets.rateLimitWaits
      );
    default:
      return false;
  }
}
