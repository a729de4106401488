import { stepIdleTimeoutBreaker } from "./breaker.ts";
import type { Decision, Failure } from "./types.ts";

/** The failures since the last completed step, which starts a new streak. Plain JSON. */
export interface Streak {
  /** Failed attempts in a row. */
  failed: number;
  /** Idle timeouts, across all keys and models. */
  idle: number;
  /** What each model has spent of each budget. */
  spent: Record<string, Record<string, number>>;
  /** Where the last decision sent the run. */
  model?: string;
  /** The keys that have failed on this model since the last wait. */
  triedKeys: string[];
  /** The models that were given up: until the next round, or for the rest of the streak. */
  left: Record<string, "for_now" | "for_good">;
  round: number;
  since?: number;
  maxOutputTokens?: number;
  /** Refusals that spent nothing, because other runs were getting through, and the time of the last. */
  paced?: { count: number; at: number };
}

export function createStreak(): Streak {
  return { failed: 0, idle: 0, spent: {}, triedKeys: [], left: {}, round: 0 };
}

export interface FailedAttempt {
  model: string;
  key?: string;
  at: number;
  failure: Failure;
  decision: Decision;
}

export function advanceStreak(streak: Streak, { model, key = "", at, failure, decision }: FailedAttempt): Streak {
  if (decision.action === "wait" && decision.free) {
    return { ...streak, model, triedKeys: [], paced: { count: (streak.paced?.count ?? 0) + 1, at } };
  }
  const next: Streak = {
    ...streak,
    failed: decision.reason === "retry_limit" ? 0 : streak.failed + 1,
    idle: stepIdleTimeoutBreaker(streak.idle, { idleTimedOut: failure.reason === "idle_timeout" }).count,
    since: streak.since ?? at,
    model,
  };
  if (decision.spends) {
    const spent = streak.spent[model];
    next.spent = { ...streak.spent, [model]: { ...spent, [decision.spends]: (spent?.[decision.spends] ?? 0) + 1 } };
  }
  switch (decision.action) {
    case "next_key":
      return { ...next, triedKeys: [...streak.triedKeys, key] };
    case "wait":
      return { ...next, triedKeys: [] };
    case "lower_output":
      return { ...next, maxOutputTokens: decision.maxOutputTokens };
    case "next_model":
    case "next_round": {
      const left = { ...streak.left, [model]: decision.mayReturn ? ("for_now" as const) : ("for_good" as const) };
      const moved = {
        ...next,
        model: decision.model,
        triedKeys: [],
        maxOutputTokens: undefined,
        paced: undefined,
        left,
      };
      if (decision.action === "next_model") return moved;
      const leftForGood = Object.entries(left).filter(([, term]) => term === "for_good");
      return { ...moved, left: Object.fromEntries(leftForGood), round: streak.round + 1 };
    }
    default:
      return next;
  }
}
