import { readWait } from "../classifier/durations.ts";
import type { RateUnit, StatedRates } from "./types.ts";

type Headers = Readonly<Record<string, string | readonly string[] | undefined>>;

/** `*` stands for `limit`, `remaining` or `reset`. The first that a reply has is used. */
const NAMES: readonly (readonly [RateUnit, string])[] = [
  ["requests", "x-ratelimit-*-requests"],
  ["tokens", "x-ratelimit-*-tokens"],
  ["requests", "anthropic-ratelimit-requests-*"],
  ["input", "anthropic-ratelimit-input-tokens-*"],
  ["output", "anthropic-ratelimit-output-tokens-*"],
  ["tokens", "anthropic-ratelimit-tokens-*"],
  // Mistral and Cerebras.
  ["requests", "x-ratelimit-*-req-minute"],
  ["requests", "x-ratelimit-*-requests-minute"],
  ["tokens", "x-ratelimit-*-tokens-minute"],
];
const SOURCES = NAMES.map(([unit, name]) => ({
  unit,
  limit: name.replace("*", "limit"),
  remaining: name.replace("*", "remaining"),
  reset: name.replace("*", "reset"),
}));

/** An allowance that takes longer than this to come back is not a minute's: Groq's requests are a day's. */
const LONGEST_RESET_MS = 65_000;

/** The allowances a minute that a reply's headers state, whose names are in lower case. */
export function readRateHeaders(headers: Headers, now: number): StatedRates | undefined {
  let rates: StatedRates | undefined;
  for (const { unit, limit, remaining, reset } of SOURCES) {
    if (headers[limit] === undefined || rates?.[unit]) continue;
    // Azure sends -1 for what it does not know.
    const perMinute = Number(headers[limit]);
    const resetMs = readWait(headers[reset]?.toString(), now) ?? 0;
    if (!(perMinute >= 1 && perMinute < Infinity) || resetMs > LONGEST_RESET_MS) continue;
    // Beside its input and output, Anthropic's `tokens` only repeats them.
    if (unit === "tokens" && rates?.input) continue;
    const room = Math.min(perMinute, Math.max(0, Number(headers[remaining]) || 0));
    rates = { ...rates, [unit]: { perMinute, room } };
  }
  return rates;
}
