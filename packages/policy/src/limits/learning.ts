// Finds a rate that nobody has stated. At each refusal the provider's allowance is empty, so what it accepted between
// two refusals, over the time between them, is its rate. The gate keeps just below that, and then probes upward.

/** Keeps below a measured rate. */
const MARGIN = 0.97;
/** In calls a second. A first guess that is too high costs a few refusals, and one that is too low costs time. */
const LEAST_GUESS = 10;
/** Until the rate has been measured, each call that had to wait raises it by this much. */
const SEARCH_STEP = 1.05;
/** A probe comes to about a fifth above the measured rate in this many calls, and then rises ever faster. */
const PROBE_CALLS = 110;
/** A probe ends in a pause, so it lasts at least this many pauses. */
const PROBE_PAUSES = 12;
/** However few the calls, the first probe of a rate takes no longer than this. The rate may be far too low. */
const FIRST_PROBE_MS = 15_000;
/** Fewer calls than this between two refusals measure little. */
const SOUND_SAMPLE = 20;
/** After a cut on so few, each call that had to wait takes the rate a step back towards this share of what it was. */
const RETURN_STEP = 1.02;
const RETURN_SHARE = 0.9;
/** A rate has held when a probe got this far above it. */
const PROVEN = 1.06;
/** A rate that has held moves this far towards the one that was refused, since an average over a probe is too low. */
const LEAN = 0.15;
/** Of a time in which the gate had nothing to send, the provider is trusted to have saved up this much. */
const SAVED_MS = 150;
const MOST_CAUTION = 4;
const MOST_DOUBTS = 5;
const NO_DOUBTS = { count: 0, refusals: 0, calls: 0, slowed: 1 };
/** Only when this share of the rate is left has slowing down been given a fair try. */
const SLOWED_IN_VAIN = 0.5;
const MOST_NOISE = 0.6;
const MOST_GROWTH = 1_000;

export interface LearntRate {
  unit: "requests" | "tokens";
  perMinute: number;
  /** Above `perMinute` after a cut that rests on few calls. */
  returnsTo: number;
  /** It has been measured, and is more than a guess. */
  measured: boolean;
  /** The last refusal that counted, and the pause that followed it. */
  since: number;
  pauseMs: number;
  /** What has been sent since. `held` counts the calls that this rate was holding back. */
  calls: number;
  amount: number;
  held: number;
  /** The time since then in which nothing asked to be sent, which says nothing of the rate. */
  idleMs: number;
  /** When the calls that have been sent are paid for. */
  paidAt: number;
  /** Pauses in a row after which nothing was accepted. */
  strikes: number;
  /** Stretches the probes while they keep finding the same rate. */
  caution: number;
  /** Refusals that came soon after the gate had slowed down, and the share of the rate that is left since the first. */
  doubts: { count: number; refusals: number; calls: number; slowed: number };
  /** The share of calls that is refused at any rate, and the refusals since `since` that were put down to it. */
  noise: number;
  excused: number;
}

/** Where a call stood when it was sent. */
export interface Mark {
  at: number;
  calls: number;
  amount: number;
  idleMs: number;
}

export function rateNow(learnt: LearntRate, now: number): number {
  const { perMinute, returnsTo, measured, held, since, pauseMs, caution } = learnt;
  if (!measured) return perMinute * Math.min(SEARCH_STEP ** held, MOST_GROWTH);
  const openMs = Math.max(0, now - since - pauseMs);
  const progress =
    Math.max(
      Math.min(held / PROBE_CALLS, openMs / (pauseMs * PROBE_PAUSES)),
      openMs / Math.max(FIRST_PROBE_MS * caution ** 2, 2 * pauseMs),
    ) / caution;
  const base = Math.max(perMinute, Math.min(returnsTo, perMinute * RETURN_STEP ** held));
  return base * MARGIN * Math.min(Math.exp(0.2 * progress ** 3), MOST_GROWTH);
}

/** `recentCalls` were sent in about the last second, and `size` is one call in `unit`. */
export function guessRate(unit: LearntRate["unit"], recentCalls: number, size: number, now: number): LearntRate {
  const perMinute = Math.max(recentCalls, LEAST_GUESS) * size * 60;
  return {
    unit,
    perMinute,
    returnsTo: 0,
    measured: false,
    since: now,
    pauseMs: 0,
    calls: 0,
    amount: 0,
    held: 0,
    idleMs: 0,
    paidAt: now,
    strikes: 0,
    caution: 1,
    doubts: NO_DOUBTS,
    noise: 0,
    excused: 0,
  };
}

/** Counts a call that is sent, and leaves the rate a debt of `debtMs`. */
export function countCall(learnt: LearntRate, size: number, debtMs: number, isHeld: boolean, now: number): LearntRate {
  const { calls, amount, held, idleMs, paidAt } = learnt;
  const idle = calls > 0 ? Math.max(0, now - paidAt - SAVED_MS) : 0;
  const counts = { calls: calls + 1, amount: amount + size, held: held + Number(isHeld) };
  return { ...learnt, ...counts, idleMs: idleMs + idle, paidAt: now + debtMs };
}

/** Whether one more refusal is still no more than those that come at any rate. */
export function isNoise({ noise, calls, excused }: LearntRate): boolean {
  const expected = noise * (calls + excused);
  return noise > 0 && excused < 1 + expected + 2.5 * Math.sqrt(expected);
}

/** After the refusal of a call that was sent since the last one that counted. */
export function measureRate(learnt: LearntRate, refused: Mark, size: number, now: number): LearntRate {
  const restarted = {
    ...learnt,
    since: now,
    calls: 0,
    amount: 0,
    held: 0,
    idleMs: 0,
    excused: 0,
    noise: fade(learnt.noise),
  };
  // Nothing was accepted, which says that the pause was too short, and nothing about the rate.
  if (refused.calls === 0) return { ...restarted, strikes: learnt.strikes + 1 };

  const tried = rateNow(learnt, refused.at);
  const elapsedMs = Math.max(1, refused.at - learnt.since - refused.idleMs);
  const accepted = ((refused.amount + size / 4) * 60_000) / elapsedMs;
  // A provider that counts in windows saves nothing up during a pause, so the pause must not count in full.
  const whileOpen = (refused.amount * 60_000) / Math.max(1, elapsedMs - learnt.pauseMs);
  const before = Math.max(learnt.perMinute, learnt.returnsTo);
  const hasHeld = learnt.measured && tried > before * PROVEN;
  const floor = hasHeld ? learnt.perMinute * (tried / learnt.perMinute) ** LEAN : Math.min(tried, learnt.perMinute) / 2;
  const isSound = refused.calls >= SOUND_SAMPLE;
  const least = isSound ? Math.max(0.95 * whileOpen, floor) : tried / 2;
  const perMinute = Math.min(tried, Math.max(accepted, least));
  const isSame = hasHeld && perMinute < learnt.perMinute * PROVEN;
  const caution = isSame ? Math.min(learnt.caution * 2, MOST_CAUTION) : 1;
  return {
    ...restarted,
    perMinute,
    returnsTo: isSound ? 0 : RETURN_SHARE * Math.min(tried, before),
    caution,
    measured: true,
    strikes: 0,
    ...doubtsAfter(learnt, refused.calls, perMinute / learnt.perMinute, hasHeld || perMinute <= tried / 2),
  };
}

/** Refusals that slowing down does not cure have another cause, and would otherwise bring the gate to a halt. */
function doubtsAfter({ doubts }: LearntRate, calls: number, cut: number, isExplained: boolean): Partial<LearntRate> {
  const slowed = doubts.slowed * cut;
  if (slowed >= 1 || calls > PROBE_CALLS) return { doubts: NO_DOUBTS };
  const next = {
    count: doubts.count + Number(calls > 1 && !isExplained),
    refusals: doubts.refusals + 1,
    calls: doubts.calls + calls,
    slowed,
  };
  if (next.count < MOST_DOUBTS || next.slowed > SLOWED_IN_VAIN) return { doubts: next };
  return { doubts: NO_DOUBTS, noise: Math.min(MOST_NOISE, (1.5 * next.refusals) / (next.refusals + next.calls)) };
}

function fade(noise: number): number {
  return noise > 0.02 ? noise / 2 : 0;
}
