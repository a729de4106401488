// Every error leaves in OpenAI's shape, which its clients parse and any other client can read.
import { KeelsonError } from "../core/errors.ts";
import { Refusal, type RefusalKind } from "../core/refusal.ts";

export class HttpError extends Error {
  readonly status: number;
  readonly code: string;
  readonly headers: Readonly<Record<string, string>>;

  constructor(status: number, code: string, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.headers = headers;
  }
}

export function badRequest(message: string): HttpError {
  return new HttpError(400, "invalid_request", message);
}

export function forbidden(message: string): Refusal {
  return new Refusal("forbidden", message);
}

export function notFound(what: "run" | "session"): Refusal {
  return new Refusal(
    "not_found",
    `There is no such ${what}. Check its id; \`gateway.retentionDays\` removes old ones.`,
  );
}

/** Chat clients repeat a failed request by default. The loop has done the retrying, and may have run tools. */
export const NO_RETRY = { "x-should-retry": "false" };

const REFUSAL_STATUS: Record<RefusalKind, number> = {
  not_found: 404,
  forbidden: 403,
  conflict: 409,
  queue_full: 429,
  draining: 503,
};
const SOON = { "retry-after": "1" };

export function toHttpError(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof Refusal) {
    const status = REFUSAL_STATUS[error.kind];
    return new HttpError(status, error.kind, error.message, status >= 429 ? SOON : {});
  }
  if (!(error instanceof KeelsonError)) {
    return new HttpError(500, "internal_error", "The gateway failed. Its log has the cause.");
  }
  return error.code === "store" ? new HttpError(503, "store_error", error.message, SOON) : badRequest(error.message);
}

const TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  429: "rate_limit_error",
};

export interface ErrorBody {
  error: { message: string; type: string; param: null; code: string };
}

export function errorBody({ status, code, message }: HttpError): ErrorBody {
  const type = TYPES[status] ?? (status < 500 ? "invalid_request_error" : "server_error");
  return { error: { message, type, param: null, code } };
}
