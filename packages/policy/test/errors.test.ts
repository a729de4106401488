import { describe, expect, test } from "vitest";
import * as policy from "../src/compatible/errors/index.ts";

const named = (name, message, cause?) => Object.assign(new Error(message, { cause }), { name });

test("each reason has its status", () => {
  const statuses = {
    billing: 402,
    rate_limit: 429,
    overloaded: 503,
    auth: 401,
    auth_permanent: 403,
    timeout: 408,
    format: 400,
    model_not_found: 404,
    session_expired: 410,
    context_overflow: 413,
    unknown: undefined,
  };
  for (const [reason, status] of Object.entries(statuses)) expect(policy.resolveFailoverStatus(reason)).toBe(status);
});

test.each([
  [400, undefined, "format"],
  [400, "insufficient credits", "billing"],
  [401, undefined, "auth"],
  [403, "api key revoked", "auth_permanent"],
  [402, undefined, "billing"],
  [402, "rate limit hit", "rate_limit"],
  [402, "weekly usage limit reached", "rate_limit"],
  [402, "monthly limit reached, resets tomorrow", "rate_limit"],
  [402, "workspace spend limit reached", "rate_limit"],
  [402, "your plan has a usage limit", "billing"],
  [408, undefined, "timeout"],
  [429, undefined, "rate_limit"],
  [502, undefined, "timeout"],
  [503, undefined, "timeout"],
  [503, "overloaded", "overloaded"],
  [529, undefined, "overloaded"],
  [404, undefined, null],
  [422, undefined, null],
  [undefined, "rate limit", null],
])("status %s with %j is %s", (status, message, reason) => {
  expect(policy.classifyFailoverReasonFromHttpStatus(status, message)).toBe(reason);
});

const TEXTS = {
  session_expired: ["session not found", "conversation does not exist", "session expired", "no such session"],
  model_not_found: ["unknown model x", "model_not_found", "not_found_error", "models/x is not found", "404 not found"],
  rate_limit: [
    "daily limit reached",
    "too many requests",
    "got a 429",
    "model_cooldown",
    "exceeded your current quota",
    "resource_exhausted",
    "resource has been exhausted",
    "usage limit",
    "over TPM",
    "tokens per day",
    "402 rate limit",
  ],
  overloaded: ["overloaded", "high demand", "service unavailable for lack of capacity", "529 busy"],
  format: [
    "string should match pattern",
    "bad tool_use.id",
    "invalid request format",
    "tool call id was x but must be y",
  ],
  billing: ["HTTP 402", "payment required", "insufficient quota", "credit balance", "see plans & billing"],
  timeout: [
    "522 oops",
    '{"type":"api_error","message":"Internal server error"}',
    "timeout",
    "service unavailable",
    "deadline exceeded",
    "network request failed",
    "fetch failed",
    "EAI_AGAIN",
    "ended without sending chunks",
    "stop reason: abort",
    "reason: network_error",
  ],
  auth_permanent: [
    "api key deleted",
    "invalid_api_key",
    "key has been disabled",
    "account deactivated",
    "could not validate credentials",
    "permission_error",
    "not allowed for this organization",
  ],
  auth: [
    "incorrect api key",
    "invalid token",
    "please re-authenticate",
    "oauth token refresh failed",
    "forbidden",
    "access denied",
    "missing scope",
    "token has expired",
    "got a 401",
    "no credentials found",
  ],
};

describe.each(Object.entries(TEXTS))("texts that mean %s", (reason, texts) => {
  test.each(texts)("%s", (text) => expect(policy.classifyFailoverReason(text)).toBe(reason));
});

test("text predicates", () => {
  expect(["rate limit", "all well", "", "invalid model reference"].map(policy.isFailoverErrorMessage)).toEqual([
    true,
    false,
    false,
    false,
  ]);
  expect(["timed out", "service unavailable", "500 boom"].map(policy.isTimeoutErrorMessage)).toEqual([
    true,
    true,
    false,
  ]);
  expect(["model not found", "file not found"].map(policy.isModelNotFoundErrorMessage)).toEqual([true, false]);
  expect(["HTTP 502 Bad", "529", "5000 items", "501 no"].map(policy.isTransientHttpError)).toEqual([
    true,
    true,
    false,
    false,
  ]);
  const pages = ["530 x", "502 <html>x</html>", "502 <html>x", "404 <html></html>"];
  expect(pages.map(policy.isCloudflareOrHtmlErrorPage)).toEqual([true, true, false, false]);
});

describe("where openclaw-agent-orchestration differs", () => {
  test("429 inside a number is not a status", () => {
    expect(policy.classifyFailoverReason("prompt is too long: 204290 tokens")).toBe("context_overflow");
    expect(policy.classifyFailoverReason("job 14290 ended")).toBeNull();
  });

  test("a 429 with insufficient_quota is billing", () => {
    expect(policy.classifyFailoverReasonFromHttpStatus(429, "insufficient_quota")).toBe("billing");
    expect(policy.resolveFailoverReasonFromError({ status: 429, code: "insufficient_quota" })).toBe("billing");
  });

  test("an expired certificate is not auth", () => {
    expect(policy.classifyFailoverReason("certificate has expired")).toBe("timeout");
  });

  test("500 means the same as a status and as text", () => {
    expect(policy.classifyFailoverReasonFromHttpStatus(500)).toBe("timeout");
    expect(policy.classifyFailoverReason("500 boom")).toBe("timeout");
  });

  test("an overflow has a reason of its own", () => {
    expect(policy.classifyFailoverReasonFromHttpStatus(400, "prompt is too long")).toBe("context_overflow");
  });

  test("an abort is a timeout only when a timeout caused it", () => {
    expect(policy.isTimeoutError(named("AbortError", "Request was aborted."))).toBe(false);
    expect(policy.resolveFailoverReasonFromError(named("AbortError", "Request was aborted."))).toBeNull();
    expect(policy.isTimeoutError(named("AbortError", "Request was aborted.", named("TimeoutError", "late")))).toBe(
      true,
    );
    expect(policy.isTimeoutError({ name: "AbortError", reason: "timed out" })).toBe(true);
    expect(policy.isTimeoutError(named("TimeoutError", "late"))).toBe(true);
  });

  test.each([{ code: "ENOTFOUND" }, { code: "EPIPE" }, new Error("failed", { cause: { code: "ECONNRESET" } })])(
    "network codes count, on the error or its cause: %j",
    (error) => expect(policy.resolveFailoverReasonFromError(error)).toBe("timeout"),
  );
});

test("thrown values are described and wrapped", () => {
  const thrown = Object.assign(new Error("Slow down"), { statusCode: "429", code: "E_SLOW" });
  const description = { message: "Slow down", reason: "rate_limit", status: 429, code: "E_SLOW" };
  expect(policy.describeFailoverError(thrown)).toEqual(description);

  const wrapped = policy.coerceToFailoverError(thrown, { provider: "acme", model: "m", profileId: "p" });
  expect(wrapped).toMatchObject({
    ...description,
    name: "FailoverError",
    provider: "acme",
    profileId: "p",
    cause: thrown,
  });
  expect([wrapped, thrown].map(policy.isFailoverError)).toEqual([true, false]);
  expect(policy.coerceToFailoverError(wrapped)).toBe(wrapped);
  expect(policy.coerceToFailoverError("insufficient credits")?.status).toBe(402);
  expect(policy.coerceToFailoverError(new Error("odd"))).toBeNull();
  expect(policy.resolveFailoverReasonFromError(new policy.FailoverError("rate limit", { reason: "auth" }))).toBe(
    "auth",
  );
});

test.each([
  [503, undefined, "RETRYABLE_TRANSIENT", [true, 3, 1000, 2, true]],
  [undefined, "odd", "RETRYABLE_TRANSIENT", [true, 3, 1000, 2, true]],
  [undefined, "rate limit", "RETRYABLE_DEGRADED", [true, 2, 5000, 3, true]],
  [401, undefined, "NON_RETRYABLE_AUTH", [false, 0, 0, 1, true]],
  [402, undefined, "NON_RETRYABLE_QUOTA", [false, 0, 0, 1, true]],
  [422, "odd", "NON_RETRYABLE_CONTENT", [false, 0, 0, 1, false]],
])("status %s with %j is %s", (status, message, category, strategy) => {
  const [retryable, maxRetries, baseDelayMs, backoffMultiplier, switchProvider] = strategy;
  expect(policy.classifyError(status, message)).toBe(category);
  expect(policy.getRetryStrategy(category)).toEqual({
    retryable,
    maxRetries,
    baseDelayMs,
    backoffMultiplier,
    switchProvider,
  });
});
