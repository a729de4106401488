// What the gate makes of each call's end.

import type { Failure } from "../recovery/types.ts";
import { advanceGate, amountOf, BURST_MS, costMs, type Gate, isOpen, metersOf, type Pass } from "./gate.ts";
import { guessRate, isNoise, measureRate } from "./learning.ts";
import { CLOCK_SKEW_MS } from "./line.ts";
import type { CallSize, RateUnit, StatedRates } from "./types.ts";

/** The least pause after a refusal. It doubles for as long as nothing is accepted. */
const PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** The weight of the latest call in an average. */
const WEIGHT = 0.2;
const NAMES_TOKENS = /tokens per min|\b[io]?tpm\b|token rate limit/i;

export interface Refusal {
  run: string;
  /** When that run began, or was resumed. */
  runningSince: number;
  failure: Pick<Failure, "message" | "retryAfterMs">;
}

interface Answer {
  run: string;
  size: CallSize;
}

export type CallOutcome =
  | { kind: "unsent" }
  | ({ kind: "answered" } & Answer)
  | { kind: "failed"; size: CallSize }
  | ({ kind: "refused" } & Refusal);

export function hearRates(gate: Gate, rates: StatedRates): Gate {
  const stated = { ...gate.stated };
  for (const unit of Object.keys(rates) as RateUnit[]) {
    const [before, { perMinute = 0, room = 0 } = {}] = [stated[unit], rates[unit]];
    stated[unit] = { perMinute, room: Math.max(room, before?.perMinute === perMinute ? before.room : 0) };
  }
  return { ...gate, stated };
}

/** Frees the call's place, and puts what it used in place of what was estimated. */
export function settleGate(before: Gate, pass: Pass, outcome: CallOutcome, now: number): Gate {
  if (outcome.kind === "answered" && isOpen(before) && !before.places[pass.id]) {
    return afterAnswer(before, pass, outcome, now);
  }
  const { [pass.id]: _freed, ...places } = before.places;
  const gate = { ...advanceGate(before, now), places };
  const used = "size" in outcome ? outcome.size : undefined;
  const debts = { ...gate.debts };
  for (const meter of metersOf(gate)) {
    // The learnt rate is measured in estimates, and so it is kept in them.
    if (meter.name === "learnt" && outcome.kind !== "unsent") continue;
    const correction = (used ? costMs(meter, used) : 0) - costMs(meter, pass.size);
    debts[meter.name] = Math.max(0, (debts[meter.name] ?? 0) + correction);
  }
  gate.debts = debts;
  if (outcome.kind === "refused") return afterRefusal(gate, pass, outcome, now);
  if (outcome.kind === "unsent") return uncounted(gate, pass);
  return outcome.kind === "failed" ? gate : afterAnswer(gate, pass, outcome, now);
}

function afterAnswer(gate: Gate, pass: Pass, { run, size }: Answer, now: number): Gate {
  const weight = gate.lastSuccess ? WEIGHT : 1;
  return Object.assign({}, gate, {
    inputRatio: gate.inputRatio + (size.input / Math.max(1, pass.promptTokens) - gate.inputRatio) * weight,
    output: gate.output + (size.output - gate.output) * weight,
    lastSuccess: { run, at: now },
    refusingSince: undefined,
    lastRefusal: gate.lastRefusal?.run === run ? undefined : gate.lastRefusal,
  });
}

export function lapseGate(gate: Gate, gone: readonly string[]): Gate {
  return { ...gate, places: Object.fromEntries(Object.entries(gate.places).filter(([, by]) => !gone.includes(by))) };
}

/** Forgets what the provider has said and refused, as after a change of plan there. */
export function resetGate(gate: Gate): Gate {
  const { learnt: _rate, lastRefusal: _last, refusingSince: _since, ...kept } = gate;
  const { learnt: _debt, ...debts } = gate.debts;
  return { ...kept, debts, closedMs: 0, stated: {} };
}

function uncounted(gate: Gate, pass: Pass): Gate {
  const { learnt } = gate;
  if (!learnt || pass.at <= learnt.since) return gate;
  const [calls, amount] = [learnt.calls - 1, learnt.amount - amountOf(learnt.unit, pass.size)];
  return { ...gate, learnt: { ...learnt, calls: Math.max(0, calls), amount: Math.max(0, amount) } };
}

function afterRefusal(before: Gate, pass: Pass, { run, runningSince, failure }: Refusal, now: number): Gate {
  const { learnt: known, lastRefusal } = before;
  const gate = {
    ...before,
    pressedAt: now,
    lastRefusal: { run, at: now },
    refusingSince: before.refusingSince ?? now,
    recentCalls: Math.max(0, before.recentCalls - 1),
  };
  // One run's refusals may come from what it sent, and are left to its own retries.
  const isOthers = lastRefusal && lastRefusal.run !== run;
  // One that lies ahead came before the clock was set back, and who knows how long before.
  const isCrowd = isOthers && lastRefusal.at >= runningSince && lastRefusal.at <= now + CLOCK_SKEW_MS;
  if (!known && !isCrowd) return gate;
  if (known && lastRefusal?.run === run && pass.calls > 0) return uncounted(gate, pass);
  if (known && isNoise(known)) return uncounted({ ...gate, learnt: { ...known, excused: known.excused + 1 } }, pass);

  const unit = known?.unit ?? (NAMES_TOKENS.test(failure.message) ? "tokens" : "requests");
  const size = Math.max(1, amountOf(unit, pass.size));
  // Calls that were on their way when the gate last closed say only that less was accepted than it thought.
  const isLate = known && pass.at <= known.since;
  const isFirstPause = !known || (isLate && !known.measured && known.calls === 0 && known.strikes === 0);
  const learnt = isFirstPause
    ? guessRate(unit, gate.recentCalls, size, known?.since ?? now)
    : isLate
      ? known
      : measureRate(known, pass, size, now);
  const ownMs = isLate ? 0 : Math.min(PAUSE_MS * 2 ** learnt.strikes, LONGEST_PAUSE_MS);
  const closedMs = Math.max(gate.closedMs, ownMs, failure.retryAfterMs ?? 0);
  const pauseMs = Math.max(isLate ? known.pauseMs : 0, closedMs);
  // It opens with no burst.
  const debts = closedMs > 0 ? { ...gate.debts, learnt: closedMs + BURST_MS } : gate.debts;
  return { ...gate, learnt: { ...learnt, pauseMs }, closedMs, debts };
}
