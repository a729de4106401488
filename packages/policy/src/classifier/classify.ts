import { readTime } from "./durations.ts";
import { type Evidence, unwrap } from "./envelope.ts";
import { tooManyImages } from "./image-count.ts";
import { judge } from "./judge.ts";
import { contextLimit, exceededAllowance, inputTokens } from "./limits.ts";
import { refusedParameter } from "./parameter.ts";
import type { Verdict } from "./rules.ts";
import type { ClassifiedError, ProviderError, ProviderErrorReason, RefusedParameter } from "./types.ts";
import { type Headers, resetWait, statedWait } from "./wait.ts";

const MAX_MESSAGE = 500;
const PASSING: readonly ProviderErrorReason[] = [
  "rate_limit",
  "overloaded",
  "server_error",
  "timeout",
  "empty_response",
];
/** These may count images too, by the minute or by the day. */
const ABOUT_THE_ACCOUNT: readonly ProviderErrorReason[] = ["rate_limit", "billing", "auth"];
/** Gemini's "limit: 0" is a model that the plan does not include; OpenAI's "request too large" outgrows the allowance. */
const NEVER_FITS = /\blimit:? 0(?![\d.])|request too large for/;

/** Says why a provider refused or failed a request, and what it revealed. Never throws. */
export function classifyProviderError(error: ProviderError): ClassifiedError {
  const evidence = unwrap(error.body);
  const headers = readHeaders(error.headers);
  const shouldRetry = headers.get("x-should-retry")?.toLowerCase();
  const judged = judge(evidence, error.status) ?? { reason: "server_error" };
  const imageCount = ABOUT_THE_ACCOUNT.includes(judged.reason) ? undefined : tooManyImages(evidence);
  const verdict: Verdict = imageCount ? { reason: "bad_request", imageRefused: true } : judged;
  const retryAnyway = shouldRetry === "true" && verdict.reason === "bad_request" && !verdict.imageRefused;
  const reason = retryAnyway ? "server_error" : verdict.reason;

  const now = error.now ?? readTime(headers.get("date"));
  const throttled = reason === "rate_limit";
  const overflowed = reason === "context_overflow";
  const tokenAllowance = throttled ? exceededAllowance(evidence) : undefined;
  const neverFits = throttled && (tokenAllowance !== undefined || NEVER_FITS.test(evidence.words));
  const passing = shouldRetry === "true" || (shouldRetry !== "false" && PASSING.includes(reason) && !verdict.lasting);

  return withoutUndefined({
    reason,
    message: shortMessage(evidence, error.status),
    status: error.status ?? evidence.status,
    code: evidence.codes[0],
    waitCanHelp: passing && !neverFits,
    retryAfterMs: statedWait(headers, evidence, now) ?? (throttled ? resetWait(headers, now) : undefined),
    contextLimit: overflowed ? contextLimit(evidence) : undefined,
    inputTokens: overflowed ? inputTokens(evidence) : undefined,
    tokenAllowance,
    parameter: reason === "unsupported_parameter" ? changeableParameter(evidence) : undefined,
    imageRefused: verdict.imageRefused,
    tooManyImages: imageCount,
    malformedCall: verdict.malformedCall,
  });
}

/** A request without these is another request, so their refusal names nothing to drop. */
const ESSENTIAL = ["tools", "messages", "model", "stream"];

function changeableParameter(evidence: Evidence): RefusedParameter | undefined {
  const parameter = refusedParameter(evidence);
  return parameter && !ESSENTIAL.includes(parameter.name) ? parameter : undefined;
}

function readHeaders(given: ProviderError["headers"]): Headers {
  const headers = new Map<string, string>();
  try {
    const entries = given && Symbol.iterator in given ? given : Object.entries(given ?? {});
    for (const [name, value] of entries) {
      const first = Array.isArray(value) ? value[0] : value;
      if (first !== undefined) headers.set(name.toLowerCase(), String(first).slice(0, 200).trim());
    }
  } catch {
    // Headers only add detail, so unreadable ones are no reason to fail.
  }
  return headers;
}

function shortMessage({ message, codes }: Evidence, status: number | undefined): string {
  const text = message.replace(/\s+/g, " ") || codes[0] || (status ? `HTTP ${status}` : "The provider gave no reason.");
  if (text.length <= MAX_MESSAGE) return text;
  return `${text.slice(0, MAX_MESSAGE - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

const withoutUndefined = <T extends object>(object: T): T =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
