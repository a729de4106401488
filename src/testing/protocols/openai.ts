// What Chat Completions and Responses have in common.
import type { ApiFault } from "../types.ts";
import { type ErrorResponse, type Overflow, retryHeaders } from "./protocol.ts";

export function bearerKey(headers: Record<string, string>): string | undefined {
  return headers.authorization?.replace(/^Bearer /, "") ?? headers["api-key"];
}

export function openAiError(fault: ApiFault, model: string, { tokens, window }: Overflow): ErrorResponse {
  const invalid = "invalid_request_error";
  const tooLong = `This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens.`;
  const errors: Record<ApiFault["fault"], [status: number, type: string, code: string | null, message: string]> = {
    rateLimit: [429, "requests", "rate_limit_exceeded", `Rate limit reached for ${model} on requests per min.`],
    overloaded: [503, "server_error", null, "The engine is currently overloaded, please try again later."],
    serverError: [500, "server_error", null, "The server had an error while processing your request."],
    auth: [401, invalid, "invalid_api_key", "Incorrect API key provided."],
    billing: [429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."],
    modelNotFound: [404, invalid, "model_not_found", `The model \`${model}\` does not exist.`],
    badRequest: [400, invalid, null, "message" in fault ? fault.message : ""],
    contentPolicy: [400, invalid, "content_policy_violation", "Your request was rejected by our safety system."],
    overflow: [400, invalid, "context_length_exceeded", tooLong],
  };
  const [status, type, code, message] = errors[fault.fault];
  return { status, body: { error: { message, type, param: null, code } }, headers: retryHeaders(fault) };
}
