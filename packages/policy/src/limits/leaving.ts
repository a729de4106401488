// Where a call that waits at a gate may go instead.
import type { RetryBudgets } from "../recovery/budgets.ts";
import { isKeyReady, isModelReady, type ModelHealth } from "../recovery/health.ts";
import type { Streak } from "../recovery/streak.ts";
import { type Gate, isFull } from "./gate.ts";

/** A session waits this much longer for its own key than for another, to keep its prompt cache. */
const CACHE_WORTH_MS = 2_000;
/** An ordinary pause between two calls is no outage, however little patience a run has. */
const SHORTEST_OUTAGE_MS = 1_000;

/** The keys whose gates a call may pass: the one that it was given, and the other ready ones. */
export function usableKeys(model: ModelHealth, given: string, streak: Streak, now: number): string[] {
  const others = model.keys.filter((key) => key.id !== given && !streak.triedKeys.includes(key.id));
  return [given, ...others.filter((key) => isKeyReady(key, now)).map(({ id }) => id)];
}

export function keepsKey(own: { closed: boolean; waitMs: number }, bestOtherMs: number): boolean {
  return !own.closed && own.waitMs <= bestOtherMs + CACHE_WORTH_MS;
}

export interface GateWait {
  model: string;
  /** Those that it waits at. */
  gates: readonly Gate[];
  waitedMs: number;
  /** The whole chain, primary first, each with how long a call that came now would wait for it. */
  models: readonly (ModelHealth & { waitMs: number })[];
  streak: Streak;
  promptTokens: number;
  budgets: RetryBudgets;
  now: number;
}

export type GateVerdict =
  | { action: "wait" }
  | { action: "next_model"; model: string; mayReturn: boolean }
  /** `refusing` is false when it is the rate itself that lets nothing through. */
  | { action: "stop"; silentMs: number; refusing: boolean };

export function decideAtGate(wait: GateWait): GateVerdict {
  const { model, gates, waitedMs, models, streak, promptTokens, budgets, now } = wait;
  const others = models.filter(
    ({ ref, contextWindow = Infinity }) =>
      ref !== model && streak.left[ref] !== "for_good" && contextWindow > promptTokens,
  );
  const ready = others.filter((other) => isModelReady(other, now));

  // A call that has not been refused itself is owed a try, however long others have been.
  const silentMs = Math.min(streak.paced ? Infinity : waitedMs, ...gates.map((gate) => silenceOf(gate, now)));
  if (silentMs >= Math.max(budgets.maxOutageMs, SHORTEST_OUTAGE_MS)) {
    const next = ready[0] ?? others[0];
    if (next) return { action: "next_model", model: next.ref, mayReturn: false };
    return { action: "stop", silentMs, refusing: gates.some(({ refusingSince }) => refusingSince !== undefined) };
  }

  const ownMs = models.find(({ ref }) => ref === model)?.waitMs ?? 0;
  const hereMs = Math.max(waitedMs, ownMs);
  const sooner = hereMs > budgets.maxWaitWithFallbackMs && ready.find(({ waitMs }) => waitMs < hereMs / 2);
  return sooner ? { action: "next_model", model: sooner.ref, mayReturn: true } : { action: "wait" };
}

/** Calls that fill every place are getting through, however long they take. */
function silenceOf(gate: Gate, now: number): number {
  return isFull(gate) ? 0 : now - (gate.refusingSince ?? gate.passedAt ?? now);
}
