import { readDuration, readWait } from "./durations.ts";
import type { Evidence } from "./envelope.ts";

export type Headers = ReadonlyMap<string, string>;

/** Words that a duration follows. */
const WAIT_LEADS = [
  // OpenAI "try again in 6m0s", Azure "retry after 60 seconds", Gemini "quota will reset after 2h3m4s".
  /(?:again|retry(?:ing)?|resets?|available|refresh(?:es)?|resumes?|back)(?: [a-z]+){0,3}? (?:in|after):? (?:about |approximately |~ ?)?/g,
  // GitHub Models "Please wait 52 seconds before retrying".
  /\bwait(?: for)?(?: at least| about| another)? /g,
  /retry[-_ ]?(?:after|delay)[:= ]{1,3}/g,
  // "请 30 秒后重试".
  /请在? ?|等待 ?|将[在于] ?|(?<![\d.时分钟天])(?=\d{1,6} ?(?:秒|分|小时)钟?后)/g,
];
/** gRPC as Python prints it, and a header quoted in prose. */
const BARE_SECONDS = /retry_delay \{ seconds: (\d+)|retry[-_ ]?after[:= ]{1,3}(\d+(?:\.\d+)?)(?![\d:-])/;
/** A time without a zone is left alone: a guess could be out by many hours. */
const STATED_TIME =
  /(?:resets?|again|retry|until|access|重置)\D{0,24}(\d{4}-\d\d-\d\d)(?:t| at | )(\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z\b|utc|gmt|[+-]\d\d:?\d\d)([+-]\d\d?\b)?/;

/** Body fields: Gemini's RetryInfo, the ChatGPT backend, OpenRouter's copy of the headers. */
const WAIT_FIELDS = [
  "retrydelay",
  "quotaresetdelay",
  "retryafter",
  "retryafterseconds",
  "resetsinseconds",
  "resetseconds",
  "estimatedtime",
  "resetsat",
  "resetat",
  "quotaresettimestamp",
  "xratelimitreset",
];

/** The wait that the provider asks for. Zero and times in the past say nothing, so the next source is tried. */
export function statedWait(headers: Headers, { fields, words }: Evidence, now: number | undefined): number | undefined {
  const milliseconds =
    headers.get("retry-after-ms") ?? headers.get("x-ms-retry-after-ms") ?? fields.get("retryafterms");
  return firstWait([
    Number(milliseconds),
    readWait(headers.get("retry-after"), now),
    ...WAIT_FIELDS.map((name) => readWait(fields.get(name), now)),
    ...waitsInProse(words, now),
  ]);
}

/** The time until every allowance that has run out is back. Reset headers come with all replies, spent or not. */
export function resetWait(headers: Headers, now: number | undefined): number | undefined {
  const waits = [...headers]
    .filter(([name]) => /rate-?limit.*reset/.test(name))
    .filter(([name]) => {
      const remaining = headers.get(name.replace("reset", "remaining"));
      return remaining === undefined ? /limit-(?:unified-)?reset$/.test(name) : Number(remaining) <= 0;
    })
    .map(([, value]) => readWait(value, now) ?? 0);
  return firstWait([Math.max(0, ...waits)]);
}

function waitsInProse(words: string, now: number | undefined): (number | undefined)[] {
  const durations = WAIT_LEADS.flatMap((lead) => [...words.matchAll(lead)]).map((match) => {
    const start = match.index + match[0].length;
    return readDuration(words.slice(start, start + 80));
  });
  const seconds = BARE_SECONDS.exec(words);
  const [, day, time, zone = "", hours = "+0"] = STATED_TIME.exec(words) ?? [];
  const offset = /\d/.test(zone) ? zone : `${hours[0]}${hours.slice(1).padStart(2, "0")}:00`;
  return [
    ...durations,
    readWait(seconds?.[1] ?? seconds?.[2], now),
    day ? readWait(`${day}T${time}${offset}`, now) : 0,
  ];
}

function firstWait(candidates: (number | undefined)[]): number | undefined {
  const wait = candidates.find((candidate) => candidate !== undefined && candidate > 0 && Number.isFinite(candidate));
  return wait && Math.max(1, Math.round(wait));
}
