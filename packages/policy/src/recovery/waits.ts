const SPREAD = 0.25;

/** `firstMs` doubled `retries` times, plus up to a quarter, and never above `maxMs`. `random` is in [0, 1). */
export function backoffMs(firstMs: number, retries: number, maxMs: number, random: number): number {
  const base = Math.min(firstMs * 2 ** Math.min(retries, 30), maxMs / (1 + SPREAD));
  return Math.round(base * (1 + SPREAD * random));
}

/** Lengthens a stated wait a little, so that runs which hit one limit do not all come back in the same instant. */
export function spreadWaitMs(statedMs: number, random: number): number {
  if (statedMs <= 0) return 0;
  return Math.ceil(statedMs + random * Math.min(Math.max(statedMs * SPREAD, 250), 5_000));
}
