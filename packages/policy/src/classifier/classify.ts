import { ACCOUNT_WORDING, KEY_WORDING } from "./account-wording.ts";
import { type Evidence, squash, unwrap } from "./envelope.ts";
import { contextLimit, exceededAllowance, inputTokens } from "./limits.ts";
import { refusedParameter } from "./parameter.ts";
import { MODEL_WORDING, REQUEST_WORDING } from "./request-wording.ts";
import { BROAD_CODES, DECISIVE_CODES, type Rule, reasonOfStatus, STATUS_CODES, type Verdict } from "./rules.ts";
import { DENIAL_WORDING, LOOSE_WORDING, NETWORK_WORDING } from "./transport-wording.ts";
import type { ClassifiedError, ProviderError, ProviderErrorReason } from "./types.ts";
import { type Headers, readTime, resetWait, statedWait } from "./wait.ts";

const MAX_MESSAGE = 500;
const PASSING: readonly ProviderErrorReason[] = [
  "rate_limit",
  "overloaded",
  "server_error",
  "timeout",
  "empty_response",
];
/** Gemini's "limit: 0" is a model that the plan does not include; OpenAI's "request too large" outgrows the allowance. */
const NEVER_FITS = /\blimit:? 0(?![\d.])|request too large for/;

/** Says why a provider refused or failed a request, and what it revealed. Never throws. */
export function classifyProviderError(error: ProviderError): ClassifiedError {
  const evidence = unwrap(error.body);
  const headers = readHeaders(error.headers);
  const shouldRetry = headers.get("x-should-retry")?.toLowerCase();
  const verdict = judge(evidence, error.status) ?? { reason: "server_error" };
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
    parameter: reason === "unsupported_parameter" ? refusedParameter(evidence) : undefined,
    imageRefused: verdict.imageRefused,
    malformedCall: verdict.malformedCall,
  });
}

/** Codes before words, and words before the status. Undefined when nothing in the error is recognised. */
export function judge(evidence: Evidence, httpStatus: number | undefined): Verdict | undefined {
  const status = tellingStatus(httpStatus, evidence.status);
  const codes = evidence.codes.map(squash);
  const words = [evidence.words, ...evidence.codes].join(" | ").toLowerCase();
  const byCode = (rules: readonly Rule[]): Rule | undefined => firstRule(rules, codes, words);
  const byWords = (rules: readonly Rule[]): Rule | undefined => firstRule(rules, [evidence.words], words);
  return (
    byCode(DECISIVE_CODES) ??
    firstRule(NETWORK_WORDING, [words], words) ??
    byWords(ACCOUNT_WORDING) ??
    byWords(REQUEST_WORDING) ??
    (refusedParameter(evidence) && { reason: "unsupported_parameter" }) ??
    byWords(KEY_WORDING) ??
    byWords(MODEL_WORDING) ??
    byCode(BROAD_CODES) ??
    (status === undefined || status >= 500 ? byWords(LOOSE_WORDING) : undefined) ??
    (status === undefined ? (byWords(DENIAL_WORDING) ?? byCode(STATUS_CODES)) : { reason: reasonOfStatus(status) })
  );
}

function firstRule(rules: readonly Rule[], subjects: readonly string[], words: string): Rule | undefined {
  const matches = (pattern: RegExp): boolean => subjects.some((subject) => pattern.test(subject));
  return rules.find(({ when, unless }) => when.some(matches) && !unless?.test(words));
}

/** A stream's 200 and a gateway's plain 500 say less than the status that the body passes on. */
function tellingStatus(outer: number | undefined, inner: number | undefined): number | undefined {
  if (outer === undefined || !(outer >= 400)) return inner;
  return outer === 500 ? (inner ?? outer) : outer;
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
