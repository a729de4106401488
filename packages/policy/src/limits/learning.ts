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
/** However few the calls, a probe takes no longer than this. */
const LONGEST_PROBE_MS = 120_000;
/** Fewer calls than this between two refusals measure little. */
const SOUND_SAMPLE = 20;
const MOST_DOUBTS = 4;
const MOST_GROWTH = 1_000;

export interface LearntRate {
  unit: "requests" | "tokens";
  perMinute: number;
  /** It has been measured, and is more than a guess. */
  measured: boolean;
  /** The last refusal that counted, and the pause that followed it. */
  since: number;
  pauseMs: number;
  /** What has been sent since. `held` counts the calls that this rate was holding back. */
  calls: number;
  amount: number;
  held: number;
  /** Pauses in a row after which nothing was accepted. */
  strikes: number;
  /** Refusals in a row that came soon after the gate had slowed down. */
  doubts: number;
}

/** Where a call stood when it was sent. */
export interface Mark {
  at: number;
  calls: number;
  amount: number;
}

export function rateNow({ perMinute, measured, held, since, pauseMs }: LearntRate, now: number): number {
  if (!measured) return perMinute * Math.min(SEARCH_STEP ** held, MOST_GROWTH);
  const openMs = Math.max(0, now - since - pauseMs);
  const progress = Math.max(Math.min(held / PROBE_CALLS, openMs / (pauseMs * PROBE_PAUSES)), openMs / LONGEST_PROBE_MS);
  return perMinute * MARGIN * Math.min(Math.exp(0.2 * progress ** 3), MOST_GROWTH);
}

/** `recentCalls` were sent in about the last second, and `size` is one call in `unit`. */
export function guessRate(unit: LearntRate["unit"], recentCalls: number, size: number, now: number): LearntRate {
  const perMinute = Math.max(recentCalls, LEAST_GUESS) * size * 60;
  return {
    unit,
    perMinute,
    measured: false,
    since: now,
    pauseMs: 0,
    calls: 0,
    amount: 0,
    held: 0,
    strikes: 0,
    doubts: 0,
  };
}

/** After the refusal of a call that was sent since the last one that counted. */
export function measureRate(learnt: LearntRate, refused: Mark, size: number, now: number): LearntRate {
  const restarted = { ...learnt, since: now, calls: 0, amount: 0, held: 0 };
  // Nothing was accepted, which says that the pause was too short, and nothing about the rate.
  if (refused.calls === 0) return { ...restarted, strikes: learnt.strikes + 1 };

  const tried = rateNow(learnt, refused.at);
  const elapsedMs = Math.max(1, refused.at - learnt.since);
  const accepted = ((refused.amount + size / 2) * 60_000) / elapsedMs;
  const isSound = refused.calls >= SOUND_SAMPLE;
  // A provider that counts in windows saves nothing up during a pause, so the pause must not count in full.
  const whileOpen = (refused.amount * 60_000) / Math.max(1, elapsedMs - learnt.pauseMs);
  const least = isSound ? Math.max(0.9 * whileOpen, Math.min(tried, learnt.perMinute) / 2) : tried / 2;
  const perMinute = Math.min(tried, Math.max(accepted, least));

  // Refusals that slowing down does not cure have another cause, and would otherwise bring the gate to a halt.
  const doubts = refused.calls < 2 * SOUND_SAMPLE && perMinute > tried * 0.55 ? learnt.doubts + 1 : 0;
  if (doubts >= MOST_DOUBTS) return { ...restarted, perMinute: perMinute * 2, measured: false, strikes: 0, doubts: 0 };
  return { ...restarted, perMinute, measured: true, strikes: 0, doubts };
}
