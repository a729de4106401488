export type ProviderErrorReason =
  | "rate_limit"
  | "overloaded"
  | "server_error"
  | "timeout"
  | "auth"
  | "billing"
  | "model_not_found"
  | "bad_request"
  | "content_policy"
  | "unsupported_parameter"
  | "bad_history"
  | "context_overflow"
  | "empty_response";

/** An HTTP error, an error inside a stream, an error body sent with status 200, or a network error's text. */
export interface ProviderError {
  status?: number;
  headers?: Readonly<Record<string, string | readonly string[] | undefined>> | Iterable<readonly [string, string]>;
  /** Text or parsed JSON. */
  body: unknown;
  /** Epoch milliseconds, for waits given as dates. Defaults to the `date` header. */
  now?: number;
}

export interface RefusedParameter {
  /** As it is spelt on the wire, with dots for nesting: `temperature`, `reasoning.effort`. */
  name: string;
  /** The name to use instead, such as `max_completion_tokens`. */
  replacement?: string;
  /** The largest value that the provider takes. */
  max?: number;
  /** The values that the provider takes. */
  allowed?: string[];
  /** The feature cannot be switched off, as with mandatory reasoning. */
  required?: boolean;
}

export interface ClassifiedError {
  reason: ProviderErrorReason;
  /** The provider's own words, out of their envelope, at most 500 characters. */
  message: string;
  status?: number;
  code?: string;
  /** Whether the same request can succeed later with nothing changed. */
  waitCanHelp: boolean;
  retryAfterMs?: number;
  /** The model's real context window. */
  contextLimit?: number;
  /** The size of the prompt as the provider counted it, without the output reservation. */
  inputTokens?: number;
  /** On `rate_limit`: the per-minute token allowance, when this one request is larger than all of it. */
  tokenAllowance?: number;
  /** On `unsupported_parameter`. */
  parameter?: RefusedParameter;
  /** An image is the cause: too large, unreadable, or sent to a model that takes none. */
  imageRefused?: boolean;
  /** Their number is the cause. `limit` is the most that a request may hold. */
  tooManyImages?: { limit?: number };
  /** On `empty_response`: the provider threw away a tool call that the model wrote badly. */
  malformedCall?: boolean;
}
