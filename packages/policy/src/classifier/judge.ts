import { ACCOUNT_WORDING, ALLOWANCE_WORDING, KEY_WORDING } from "./account-wording.ts";
import { type Evidence, squash } from "./envelope.ts";
import { refusedParameter } from "./parameter.ts";
import { MODEL_WORDING, REQUEST_WORDING } from "./request-wording.ts";
import {
  BROAD_CODES,
  DECISIVE_CODES,
  MINIMAX_CODES,
  type Rule,
  STATUS_CODES,
  type Verdict,
  verdictOfStatus,
} from "./rules.ts";
import { REFUSAL_TOPIC_WORDING, TOPIC_WORDING } from "./topic-wording.ts";
import { BARE_WORDING, FAULT_WORDING, MACHINE_WORDING } from "./transport-wording.ts";

/** Codes before words, and words before the status. Undefined when nothing in the error is recognised. */
export function judge(evidence: Evidence, httpStatus: number | undefined): Verdict | undefined {
  const status = tellingStatus(httpStatus, evidence.status);
  const codes = evidence.codes.map(squash);
  const everything = [evidence.words, ...evidence.codes].join(" | ").toLowerCase();

  const firstRule = (rules: readonly Rule[], subjects: readonly string[]): Rule | undefined =>
    rules.find(
      ({ when, unless, onlyAt, notAt }) =>
        (onlyAt === undefined || onlyAt === status) &&
        (status === undefined || !notAt?.includes(status)) &&
        when.some((pattern) => subjects.some((subject) => pattern.test(subject))) &&
        !unless?.test(everything),
    );
  const byCode = (rules: readonly Rule[]): Rule | undefined => firstRule(rules, codes);
  const byWords = (rules: readonly Rule[]): Rule | undefined => firstRule(rules, [evidence.words]);

  const byStatus = status === undefined ? byCode(MINIMAX_CODES) || byCode(STATUS_CODES) : verdictOfStatus(status);
  const blamesKey = byStatus?.reason === "auth" || byStatus?.reason === "rate_limit";
  const blamesRequest = byStatus?.reason === "bad_request";
  const blamesNothing = !byStatus || (byStatus.reason === "server_error" && status !== 502);

  return (
    byCode(DECISIVE_CODES) ||
    firstRule(MACHINE_WORDING, [everything]) ||
    (evidence.fields.has("blockreason") && { reason: "content_policy" }) ||
    byWords(ACCOUNT_WORDING) ||
    byWords(REQUEST_WORDING) ||
    (!blamesKey && refusedParameter(evidence) && { reason: "unsupported_parameter" }) ||
    byWords(ALLOWANCE_WORDING) ||
    byWords(KEY_WORDING) ||
    byWords(MODEL_WORDING) ||
    byCode(BROAD_CODES) ||
    (!blamesKey && byWords(FAULT_WORDING)) ||
    ((blamesRequest || blamesNothing) && byWords(TOPIC_WORDING)) ||
    (blamesRequest && firstRule(REFUSAL_TOPIC_WORDING, [evidence.words, evidence.fields.get("param") ?? ""])) ||
    byStatus ||
    byWords(BARE_WORDING)
  );
}

/** A stream's 200 and a gateway's 5xx say less than the status that the body passes on. */
function tellingStatus(outer: number | undefined, inner: number | undefined): number | undefined {
  if (outer === undefined || !(outer >= 400)) return inner;
  // Behind a 502 or 503, a 401 is about the gateway's own key and must not bench the caller's.
  const passedOn = outer === 500 || (outer > 500 && (inner === 400 || inner === 413 || inner === 429));
  return passedOn ? (inner ?? outer) : outer;
}
