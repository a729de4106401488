import { unwrap } from "../../classifier/envelope.ts";
import { type FailoverReason, failoverReason, resolveFailoverStatus } from "./reasons.ts";

/** Where a request was sent. */
export interface FailoverContext {
  provider?: string;
  model?: string;
  profileId?: string;
}

export interface FailoverErrorOptions extends FailoverContext {
  reason: FailoverReason;
  status?: number;
  code?: string;
  cause?: unknown;
}

export interface FailoverErrorDescription {
  message: string;
  reason?: FailoverReason;
  status?: number;
  code?: string;
}

/** A failure that another key, model or provider may get past. */
export class FailoverError extends Error {
  override readonly name = "FailoverError";
  readonly reason: FailoverReason;
  readonly provider?: string;
  readonly model?: string;
  readonly profileId?: string;
  readonly status?: number;
  readonly code?: string;

  constructor(message: string, options: FailoverErrorOptions) {
    super(message, "cause" in options ? { cause: options.cause } : undefined);
    this.reason = options.reason;
    this.provider = options.provider;
    this.model = options.model;
    this.profileId = options.profileId;
    this.status = options.status;
    this.code = options.code;
  }
}

export function isFailoverError(error: unknown): error is FailoverError {
  return error instanceof FailoverError;
}

/** The reason behind any thrown value: its own, else what its status, codes, text and causes say. */
export function resolveFailoverReasonFromError(error: unknown): FailoverReason | null {
  return isFailoverError(error) ? error.reason : failoverReason(error, statusOf(error));
}

export function describeFailoverError(error: unknown): FailoverErrorDescription {
  const code = field(error, "code");
  return {
    message: messageOf(error),
    reason: resolveFailoverReasonFromError(error) ?? undefined,
    status: statusOf(error),
    code: (typeof code === "string" && code.trim()) || undefined,
  };
}

/** The same error if it is a FailoverError, a wrapper if it has a reason, else null. */
export function coerceToFailoverError(error: unknown, context: FailoverContext = {}): FailoverError | null {
  if (isFailoverError(error)) return error;
  const { message, reason, status, code } = describeFailoverError(error);
  if (!reason) return null;
  return new FailoverError(message, {
    ...context,
    reason,
    status: status ?? resolveFailoverStatus(reason),
    code,
    cause: error,
  });
}

function statusOf(error: unknown): number | undefined {
  const statuses = [field(error, "status"), field(error, "statusCode")];
  const status = statuses.find(
    (value) => typeof value === "number" || (typeof value === "string" && /^\d+$/.test(value)),
  );
  return status === undefined ? undefined : Number(status);
}

function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  const message = field(error, "message");
  return (typeof message === "string" && message) || unwrap(error).message || "Unknown error";
}

const field = (value: unknown, name: string): unknown =>
  typeof value === "object" && value !== null ? Reflect.get(value, name) : undefined;
