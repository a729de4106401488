// Times and durations, in the forms that providers write them.

const SECOND = 1000;
const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(?:ms|msecs?|milliseconds?|毫秒)$/, 1],
  [/^(?:s|secs?|seconds?|秒钟?)$/, SECOND],
  [/^(?:m|mins?|minutes?|分钟?)$/, 60 * SECOND],
  [/^(?:h|hrs?|hours?|个?小时)$/, 3600 * SECOND],
  [/^(?:d|days?|天)$/, 86_400 * SECOND],
  [/^weeks?$/, 7 * 86_400 * SECOND],
];
const AMOUNT = /(\d{1,12}(?:\.\d{1,18})?|an?(?= )|one(?= )) ?([a-z]+|毫秒|秒钟?|分钟?|个?小时|天)(?:,? and |,? )?/gy;

/** An HTTP date or an RFC 3339 time, in epoch milliseconds. */
export function readTime(text: string | undefined): number | undefined {
  if (!text || !/\d:\d\d.*(?:z|gmt|utc|[+-]\d\d:?\d\d)$/i.test(text)) return undefined;
  return Date.parse(text) || undefined;
}

/** Seconds, a duration, epoch seconds, epoch milliseconds or a date. */
export function readWait(text: string | undefined, now: number | undefined): number | undefined {
  if (!text) return undefined;
  const number = Number(text);
  if (number < 1e9) return number * SECOND;
  const time = Number.isNaN(number) ? readTime(text) : number < 1e12 ? number * SECOND : number;
  if (time === undefined) return readDuration(text.toLowerCase());
  return now === undefined ? undefined : time - now;
}

/** The duration that a text starts with: `6m0s`, `1 hour and 5 minutes`, `30 秒`. */
export function readDuration(text: string): number {
  let total = 0;
  for (const [, amount = "", unit = ""] of text.matchAll(AMOUNT)) {
    const size = UNITS.find(([name]) => name.test(unit))?.[1];
    if (size === undefined) break;
    total += (/^\d/.test(amount) ? Number(amount) : 1) * size;
  }
  return total;
}
