// The gate of one key and model. Each rate has a debt, in milliseconds: a call adds the time that the provider needs
// to earn it back, time pays the debt off, and a call passes while the debt is small.
import { countCall, type LearntRate, type Mark, rateNow } from "./learning.ts";
import { type Admission, CLOCK_SKEW_MS } from "./line.ts";
import type { CallSize, RateLimit, RateUnit, StatedRates } from "./types.ts";

/** Keeps below a stated rate, since requests do not arrive as evenly as they are sent. */
const MARGIN = 0.98;
/** How much may be sent at once. It is also what the gate makes up for after a late timer. */
export const BURST_MS = 200;
/** Providers count requests over seconds, whatever their headers say is left. */
const MOST_REQUESTS_AT_ONCE = 10;
/** Places that are freed in other processes are noticed by asking again. */
const ASK_AGAIN_MS = 25;
/** A gate that has held nothing back for this long forgets what refusals taught it. */
const MEMORY_MS = 120_000;
const RECENT_MS = 1_000;

type MeterName = RateUnit | "learnt";

/** Plain JSON. */
export interface Gate {
  /** The time that `debts`, `closedMs` and `recentCalls` stand at. */
  at: number;
  limit: RateLimit;
  stated: StatedRates;
  learnt?: LearntRate;
  debts: Partial<Record<MeterName, number>>;
  closedMs: number;
  /** By call, the process that holds its `concurrent` place. */
  places: Record<string, string>;
  recentCalls: number;
  /** Averages: the input that is counted for each token that was estimated, and a reply's tokens. */
  inputRatio: number;
  output: number;
  passedAt?: number;
  /** When it last held a call back, or heard of a refusal. */
  pressedAt?: number;
  lastRefusal?: { run: string; at: number };
  lastSuccess?: { run: string; at: number };
  /** The first refusal since the last success. */
  refusingSince?: number;
}

export interface GateAsk {
  id: string;
  limit: RateLimit;
  promptTokens: number;
}

export interface Pass extends Mark {
  id: string;
  promptTokens: number;
  size: CallSize;
}

interface Meter {
  name: MeterName;
  unit: RateUnit;
  perMinute: number;
  burstMs: number;
}

export function createGate(): Gate {
  return { at: 0, limit: {}, stated: {}, debts: {}, closedMs: 0, places: {}, recentCalls: 0, inputRatio: 1, output: 0 };
}

export function isPressed({ pressedAt = -Infinity, closedMs, at }: Gate, now: number): boolean {
  return Math.abs(now - pressedAt) < MEMORY_MS || at + closedMs > now + CLOCK_SKEW_MS;
}

/** The gate as it stands at `now`. */
export function advanceGate(gate: Gate, now: number): Gate {
  if (now <= gate.at && now > gate.at - CLOCK_SKEW_MS) return gate;
  const ms = Math.max(0, now - gate.at);
  const debts: Gate["debts"] = {};
  for (const [name, debt] of Object.entries(gate.debts)) if (debt > ms) debts[name as MeterName] = debt - ms;
  const closedMs = Math.max(0, gate.closedMs - ms);
  const next = { ...gate, at: now, debts, closedMs, recentCalls: gate.recentCalls * Math.exp(-ms / RECENT_MS) };
  return gate.pressedAt === undefined || isPressed(next, now)
    ? next
    : { ...next, learnt: undefined, pressedAt: undefined, refusingSince: undefined };
}

export function amountOf(unit: RateUnit, size: CallSize): number {
  return unit === "requests" ? 1 : unit === "tokens" ? size.input + size.output : size[unit];
}

export function costMs({ unit, perMinute }: Meter, size: CallSize): number {
  return (amountOf(unit, size) * 60_000) / perMinute;
}

function sizeOf({ inputRatio, output }: Gate, promptTokens: number): CallSize {
  return { input: promptTokens * inputRatio, output };
}

/** The config's rates, the headers' for whatever the config leaves open, and the learnt rate on top of both. */
export function metersOf({ limit, stated, learnt, at }: Gate): Meter[] {
  const meters: Meter[] = [];
  const configured = { requests: limit.requestsPerMinute, tokens: limit.tokensPerMinute };
  for (const unit of ["requests", "tokens"] as const) {
    const perMinute = configured[unit];
    if (perMinute) meters.push({ name: unit, unit, perMinute: perMinute * MARGIN, burstMs: BURST_MS });
  }
  for (const unit of Object.keys(stated) as RateUnit[]) {
    const { perMinute = 0, room = 0 } = stated[unit] ?? {};
    if (!perMinute || configured[unit === "requests" ? unit : "tokens"]) continue;
    const atOnce = unit === "requests" ? Math.min(room, MOST_REQUESTS_AT_ONCE) : room;
    const burstMs = Math.max(BURST_MS, (atOnce * 0.8 * 60_000) / perMinute - 1_000);
    meters.push({ name: unit, unit, perMinute: perMinute * MARGIN, burstMs });
  }
  if (learnt) meters.push({ name: "learnt", unit: learnt.unit, perMinute: rateNow(learnt, at), burstMs: BURST_MS });
  return meters;
}

/** A call that is larger than a burst goes when there is no debt at all. */
function waitAt(meter: Meter, { debts }: Gate, size: CallSize): number {
  return (debts[meter.name] ?? 0) - Math.max(0, meter.burstMs - costMs(meter, size));
}

export function isFull({ limit, places }: Gate): boolean {
  return limit.concurrent !== undefined && Object.keys(places).length >= limit.concurrent;
}

export function isLimit({ requestsPerMinute, tokensPerMinute, concurrent }: RateLimit): boolean {
  return Boolean(requestsPerMinute || tokensPerMinute || concurrent);
}

/** It knows no rate and has met none, so it has no debts or places to keep. Most calls pass such a gate. */
export function isOpen({ pressedAt, limit, stated }: Gate): boolean {
  return pressedAt === undefined && !isLimit(limit) && Object.keys(stated).length === 0;
}

function passOpenGate(gate: Gate, { id, promptTokens }: GateAsk, now: number): Admission<Gate, Pass> {
  const recentCalls = gate.recentCalls * Math.exp(Math.min(0, gate.at - now) / RECENT_MS) + 1;
  const grant = { id, promptTokens, size: sizeOf(gate, promptTokens), at: now, calls: 0, amount: 0, idleMs: 0 };
  return { state: Object.assign({}, gate, { at: now, recentCalls, passedAt: now }), grant };
}

export function passGate(before: Gate, ask: GateAsk, holder: string, now: number): Admission<Gate, Pass> {
  const { id, limit, promptTokens } = ask;
  if (isOpen(before) && !isLimit(limit)) return passOpenGate(before, ask, now);
  const gate = { ...advanceGate(before, now), limit };
  const meters = metersOf(gate);
  const size = sizeOf(gate, promptTokens);
  const placeMs = isFull(gate) && !gate.places[id] ? ASK_AGAIN_MS : 0;
  const waitMs = meters.reduce(
    (ms, meter) => Math.max(ms, waitAt(meter, gate, size)),
    Math.max(gate.closedMs, placeMs),
  );
  if (waitMs > 0) return { state: { ...gate, pressedAt: now }, waitMs: Math.ceil(waitMs), isOpenEnded: placeMs > 0 };

  const { learnt } = gate;
  const state = { ...gate, debts: { ...gate.debts }, recentCalls: gate.recentCalls + 1, passedAt: now };
  for (const meter of meters) state.debts[meter.name] = (gate.debts[meter.name] ?? 0) + costMs(meter, size);
  if (limit.concurrent !== undefined) state.places = { ...gate.places, [id]: holder };
  if (learnt) {
    const debtMs = state.debts.learnt ?? 0;
    state.learnt = countCall(learnt, amountOf(learnt.unit, size), debtMs, debtMs > BURST_MS / 4, now);
  }
  const [calls, amount, idleMs] = [learnt?.calls ?? 0, learnt?.amount ?? 0, state.learnt?.idleMs ?? 0];
  return { state, grant: { id, promptTokens, size, at: now, calls, amount, idleMs } };
}

/** How long a call would wait behind `ahead` others of its size. A rate that is only a guess counts for nothing. */
export function expectedWaitMs(before: Gate, promptTokens: number, ahead: number, now: number): number {
  const gate = advanceGate(before, now);
  const size = sizeOf(gate, promptTokens);
  const known = metersOf(gate).filter(({ name }) => name !== "learnt" || gate.learnt?.measured);
  return Math.max(gate.closedMs, ...known.map((meter) => waitAt(meter, gate, size) + ahead * costMs(meter, size)));
}

/** The rates that the gate keeps to, and where they come from. `undefined` while it knows none. */
export function describeGate(
  before: Gate,
  now: number,
): (RateLimit & { source: "config" | "headers" | "refusals" }) | undefined {
  const gate = advanceGate(before, now);
  const { limit, stated, learnt } = gate;
  const known = {
    requests: limit.requestsPerMinute ?? stated.requests?.perMinute,
    tokens: limit.tokensPerMinute ?? (stated.tokens ?? stated.input)?.perMinute,
  };
  const isLowered = learnt && rateNow(learnt, now) < (known[learnt.unit] ?? Infinity) * 0.9;
  if (isLowered) known[learnt.unit] = Math.round(rateNow(learnt, now));
  if (!known.requests && !known.tokens && !limit.concurrent) return undefined;
  const isConfigured = limit.requestsPerMinute || limit.tokensPerMinute || !(known.requests || known.tokens);
  const source = isLowered ? "refusals" : isConfigured ? "config" : "headers";
  return { source, requestsPerMinute: known.requests, tokensPerMinute: known.tokens, concurrent: limit.concurrent };
}
