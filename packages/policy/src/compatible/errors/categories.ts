import { type FailoverReason, failoverReason } from "./reasons.ts";

export type ErrorCategory =
  | "RETRYABLE_TRANSIENT"
  | "RETRYABLE_DEGRADED"
  | "NON_RETRYABLE_AUTH"
  | "NON_RETRYABLE_QUOTA"
  | "NON_RETRYABLE_CONTENT"
  | "TOOL_EXECUTION_FAILED";

export interface RetryStrategy {
  retryable: boolean;
  maxRetries: number;
  baseDelayMs: number;
  backoffMultiplier: number;
  switchProvider: boolean;
}

const CATEGORIES: Readonly<Record<FailoverReason, ErrorCategory>> = {
  timeout: "RETRYABLE_TRANSIENT",
  overloaded: "RETRYABLE_TRANSIENT",
  unknown: "RETRYABLE_TRANSIENT",
  rate_limit: "RETRYABLE_DEGRADED",
  auth: "NON_RETRYABLE_AUTH",
  auth_permanent: "NON_RETRYABLE_AUTH",
  billing: "NON_RETRYABLE_QUOTA",
  format: "NON_RETRYABLE_CONTENT",
  context_overflow: "NON_RETRYABLE_CONTENT",
  model_not_found: "NON_RETRYABLE_CONTENT",
  session_expired: "NON_RETRYABLE_CONTENT",
};

const STRATEGIES: Readonly<Record<ErrorCategory, Omit<RetryStrategy, "retryable">>> = {
  RETRYABLE_TRANSIENT: { maxRetries: 3, baseDelayMs: 1000, backoffMultiplier: 2, switchProvider: true },
  RETRYABLE_DEGRADED: { maxRetries: 2, baseDelayMs: 5000, backoffMultiplier: 3, switchProvider: true },
  NON_RETRYABLE_AUTH: { maxRetries: 0, baseDelayMs: 0, backoffMultiplier: 1, switchProvider: true },
  NON_RETRYABLE_QUOTA: { maxRetries: 0, baseDelayMs: 0, backoffMultiplier: 1, switchProvider: true },
  NON_RETRYABLE_CONTENT: { maxRetries: 0, baseDelayMs: 0, backoffMultiplier: 1, switchProvider: false },
  TOOL_EXECUTION_FAILED: { maxRetries: 1, baseDelayMs: 500, backoffMultiplier: 1, switchProvider: false },
};

/** The category of a failed response. An unrecognised 4xx blames the request; anything else is taken to pass. */
export function classifyError(status?: number, message?: string): ErrorCategory {
  const blamesRequest = status !== undefined && status >= 400 && status < 500;
  return classifyErrorFromReason(failoverReason(message, status) ?? (blamesRequest ? "format" : "unknown"));
}

export function classifyErrorFromReason(reason: FailoverReason): ErrorCategory {
  return CATEGORIES[reason] ?? CATEGORIES.unknown;
}

export function getRetryStrategy(category: ErrorCategory): RetryStrategy {
  const strategy = STRATEGIES[category];
  return { retryable: strategy.maxRetries > 0, ...strategy };
}
