import { type Evidence, unwrap } from "../../classifier/envelope.ts";
import { judge } from "../../classifier/judge.ts";
import type { Verdict } from "../../classifier/rules.ts";
import type { ProviderErrorReason } from "../../classifier/types.ts";

export type FailoverReason =
  | "auth"
  | "auth_permanent"
  | "billing"
  | "context_overflow"
  | "format"
  | "model_not_found"
  | "overloaded"
  | "rate_limit"
  | "session_expired"
  | "timeout"
  | "unknown";

const BY_REASON: Readonly<Record<ProviderErrorReason, FailoverReason>> = {
  rate_limit: "rate_limit",
  overloaded: "overloaded",
  server_error: "timeout",
  timeout: "timeout",
  auth: "auth",
  billing: "billing",
  model_not_found: "model_not_found",
  bad_request: "format",
  content_policy: "format",
  unsupported_parameter: "format",
  bad_history: "format",
  context_overflow: "context_overflow",
  empty_response: "unknown",
};

const BY_NUANCE: Readonly<Record<NonNullable<Verdict["nuance"]>, FailoverReason>> = {
  revoked: "auth_permanent",
  unavailable: "timeout",
  session_expired: "session_expired",
};

const STATUS: Readonly<Record<FailoverReason, number | undefined>> = {
  format: 400,
  auth: 401,
  billing: 402,
  auth_permanent: 403,
  model_not_found: 404,
  timeout: 408,
  session_expired: 410,
  context_overflow: 413,
  rate_limit: 429,
  overloaded: 503,
  unknown: undefined,
};

/** Below 500, only these statuses give a failover reason by themselves. A bare 404 may be a wrong URL. */
const TELLING_STATUSES = [400, 401, 402, 403, 408, 413, 429];

/** The HTTP status that stands for a reason. */
export function resolveFailoverStatus(reason: FailoverReason): number | undefined {
  return STATUS[reason];
}

/** The reason for a failed response, from its status and its text. Null without a status. */
export function classifyFailoverReasonFromHttpStatus(
  status: number | undefined,
  message?: string,
): FailoverReason | null {
  return status !== undefined && Number.isFinite(status) ? failoverReason(message, status) : null;
}

/** The reason that an error's text gives, or null. */
export function classifyFailoverReason(text: string): FailoverReason | null {
  return failoverReason(text);
}

/** The classifier's verdict on a text or a thrown value, in the coarser terms of failover. */
export function failoverReason(body: unknown, status?: number): FailoverReason | null {
  const tells = status !== undefined && (status >= 500 || TELLING_STATUSES.includes(status));
  const evidence = unwrap(body);
  const verdict = tells || status === undefined ? judge(evidence, status) : judgeWords(evidence);
  if (!verdict) return null;
  return verdict.nuance ? BY_NUANCE[verdict.nuance] : BY_REASON[verdict.reason];
}

export function isFailoverErrorMessage(text: string): boolean {
  return classifyFailoverReason(text) !== null;
}

export function isModelNotFoundErrorMessage(text: string): boolean {
  return classifyFailoverReason(text) === "model_not_found";
}

/** Whether a text tells of a timeout, a network fault or a service that cannot be reached. */
export function isTimeoutErrorMessage(text: string): boolean {
  return tellsOfTimeout(text);
}

/** Whether a thrown value, or its cause, is a timeout or a network fault. An abort with no such cause is a cancel. */
export function isTimeoutError(error: unknown): boolean {
  return tellsOfTimeout(error);
}

function tellsOfTimeout(body: unknown): boolean {
  const verdict = judgeWords(unwrap(body));
  return verdict?.reason === "timeout" || verdict?.nuance === "unavailable";
}

const judgeWords = (evidence: Evidence): Verdict | undefined => judge({ ...evidence, status: undefined }, undefined);
