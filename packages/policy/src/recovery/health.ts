import { PROBE_SPACING_MS } from "./cooldown.ts";
import type { Cooldown } from "./types.ts";

export interface KeyHealth {
  /** Any stable name. A provider that needs no key has one with an empty id. */
  id: string;
  /** From `auth` or `billing`. */
  bench?: Cooldown;
  /** From a rate limit on this model. */
  limit?: Cooldown;
  /** A token that can be fetched again. */
  refreshable?: boolean;
}

export interface ModelHealth {
  ref: string;
  keys: readonly KeyHealth[];
  cooldown?: Cooldown;
  contextWindow?: number;
}

export function isCooling(cooldown: Cooldown | undefined, now: number): cooldown is Cooldown {
  return cooldown !== undefined && cooldown.until > now;
}

export function isBenched({ bench }: KeyHealth, now: number): boolean {
  return isCooling(bench, now) && now - bench.since < PROBE_SPACING_MS;
}

export function isKeyReady(key: KeyHealth, now: number): boolean {
  return !isBenched(key, now) && !isCooling(key.limit, now);
}

export function isModelReady(model: ModelHealth, now: number): boolean {
  return !isCooling(model.cooldown, now) && model.keys.some((key) => isKeyReady(key, now));
}

/** What is left of a wait that the provider named. Our own cooldowns are guesses, and may be cut short. */
export function statedWaitMs(cooldown: Cooldown | undefined, now: number): number {
  return cooldown?.stated ? Math.max(0, cooldown.until - now) : 0;
}

/** How soon the model may be called at all. Infinite while every key is benched. */
export function modelWaitMs(model: ModelHealth, now: number): number {
  const keyWaits = model.keys.map((key) => (isBenched(key, now) ? Infinity : statedWaitMs(key.limit, now)));
  return Math.max(statedWaitMs(model.cooldown, now), Math.min(...keyWaits));
}
