import type { Clock } from "./clock.ts";

/** Begins the id of every session that an agent tool makes. */
export const CHILD_SESSION_PREFIX = "agent:";

const base36 = (value: number, digits: number): string => Math.floor(value).toString(36).padStart(digits, "0");

/** Sorts by time, and is short enough to type. */
export function newId(prefix: string, clock: Clock): string {
  return `${prefix}_${base36(clock.now(), 8)}${base36(clock.random() * 36 ** 8, 8)}`;
}
