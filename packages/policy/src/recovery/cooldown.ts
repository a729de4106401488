import type { Cooldown, Failure, FailureReason } from "./types.ts";

const MINUTE = 60_000;
const ORDINARY_MS = [30_000, MINUTE, 5 * MINUTE];
const BENCH_MS = [10, 20, 40, 80, 160, 360].map((minutes) => minutes * MINUTE);

/** A benched key may be tried this often when its model has no other. */
export const PROBE_SPACING_MS: number = 5 * MINUTE;

/** Failures further apart than this are unrelated. */
const MEMORY_MS = 24 * 60 * MINUTE;

export function isBenchReason(reason: FailureReason): boolean {
  return reason === "auth" || reason === "billing";
}

/** How long to stay away after the `failures`th failure with no success between. */
export function cooldownMs(reason: FailureReason, failures: number): number {
  const schedule = isBenchReason(reason) ? BENCH_MS : ORDINARY_MS;
  return schedule[Math.min(Math.max(failures, 1), schedule.length) - 1] ?? 0;
}

/** The cooldown after one more failure. Many runs that meet the same fault at once count as one. */
export function nextCooldown(
  previous: Cooldown | undefined,
  { reason, retryAfterMs }: Pick<Failure, "reason" | "retryAfterMs">,
  now: number,
): Cooldown {
  const active = previous && previous.until > now ? previous : undefined;
  const failedProbe = active && isBenchReason(reason) && now - active.since >= PROBE_SPACING_MS;
  const earlier = previous && now - previous.until < MEMORY_MS ? previous.failures : 0;
  const failures = active && !failedProbe ? earlier : earlier + 1;
  const cooldown = { reason, failures, since: now };

  const promised = active?.stated ? active.until : 0;
  if (retryAfterMs && !isBenchReason(reason)) {
    return { ...cooldown, until: Math.max(promised, now + retryAfterMs), stated: true };
  }
  if (promised) return { ...cooldown, until: promised, stated: true };
  return { ...cooldown, until: active && !failedProbe ? active.until : now + cooldownMs(reason, failures) };
}
