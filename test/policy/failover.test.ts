import { expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";

test("reasons are filtered and chosen", () => {
  const retryable = (reason) => policy.resolveRetryableFailureReason({ reason, nonRetryableReasons: ["timeout"] });
  expect(["auth", "timeout", undefined].map(retryable)).toEqual(["auth", null, null]);

  const reasonFor = (input) =>
    policy.resolveAuthProfileFailoverReason({ cooldownFallbackReason: "rate_limit", defaultReason: "auth", ...input });
  const known = { unavailableReason: "billing", classifiedReason: "format" };
  const inputs = [
    { allInCooldown: true, ...known },
    { allInCooldown: true },
    { allInCooldown: false, ...known },
    { allInCooldown: false },
  ];
  expect(inputs.map(reasonFor)).toEqual(["billing", "rate_limit", "format", "auth"]);

  const rotates = (promptFailoverReason) =>
    policy.shouldAttemptPromptFailureRotation({
      promptFailoverFailure: true,
      promptFailoverReason,
      nonRotatableReasons: ["timeout"],
    });
  expect(["auth", "timeout"].map(rotates)).toEqual([true, false]);
});

test.each([
  [{ canRotate: true, fallbackThinking: "low" }, { kind: "retry-rotated" }],
  [{ fallbackThinking: "low" }, { kind: "retry-thinking", thinkLevel: "low" }],
  [{}, { kind: "throw-failover", reason: "auth" }],
  [{ fallbackConfigured: false }, { kind: "unhandled" }],
])("a prompt failure with %j leads to %j", (input, action) => {
  const failure = {
    canRotate: false,
    fallbackConfigured: true,
    promptFailoverFailure: true,
    promptFailoverReason: "auth",
  };
  expect(policy.resolvePromptFailureActionDecision({ ...failure, ...input })).toEqual(action);
});

test.each([
  [{ canRotate: true }, { kind: "retry-rotated" }],
  [{ canRotate: true, timedOutDuringCompaction: true }, { kind: "unhandled" }],
  [
    { timedOut: false, failoverFailure: true },
    { kind: "throw-failover", reason: "timeout" },
  ],
  [{ shouldThrowFailover: false }, { kind: "unhandled" }],
])("an assistant failure with %j leads to %j", (input, action) => {
  const failure = {
    timedOut: true,
    timedOutDuringCompaction: false,
    failoverFailure: false,
    failoverReason: "timeout",
  };
  expect(
    policy.resolveAssistantFailureActionDecision({ ...failure, canRotate: false, shouldThrowFailover: true, ...input }),
  ).toEqual(action);
});

test.each([
  [{ aborted: true, roleAlternationError: true }, { kind: "noop" }],
  [
    { roleAlternationError: true, imageSizeMaxMb: 5 },
    { kind: "return-error", errorKind: "role_ordering", message: "raw" },
  ],
  [{ imageSizeMaxMb: 5 }, { errorKind: "image_size", text: expect.stringContaining("5 MB") }],
  [{ promptFailureAction: { kind: "retry-rotated" } }, { kind: "retry-rotated" }],
  [{ imageSizeMaxMb: Number.NaN }, { kind: "throw-original" }],
])("a prompt error with %o", (input, outcome) => {
  const error = { hasPromptError: true, aborted: false, errorText: "raw", roleAlternationError: false };
  expect(
    policy.resolvePromptErrorPolicy({ ...error, promptFailureAction: { kind: "unhandled" }, ...input }),
  ).toMatchObject(outcome);
});

test.each([
  ["Supported values are: 'high', 'low', and 'medium'.", "low"],
  ['{"message":"Supported values: \\"high\\", \\"low\\"."}', "low"],
  ["supported values: high, turbo and medium\nlow", "medium"],
  ["Thinking is not supported. Supported values: high.", undefined],
  ["Unsupported values: low", undefined],
  ['think value "low" is not supported for this model', "off"],
  ["'reasoning.effort' is not supported with this model", "off"],
  ["Images are not supported", undefined],
  ["Tools are not supported by kimi-k2-thinking", undefined],
  [undefined, undefined],
])("after %j the thinking level to try is %s", (message, level) => {
  const normalizeThinkLevel = (raw) => (["low", "medium", "high"].includes(raw) ? raw : undefined);
  expect(
    policy.pickFallbackThinkingLevel({ message, attempted: new Set(["high"]), normalizeThinkLevel, offLevel: "off" }),
  ).toBe(level);
});

test("a thinking fallback is announced unless the run was aborted", () => {
  const decide = (aborted) =>
    policy.resolveFallbackThinkingDecision({ aborted, fallbackThinking: "low", provider: "p", modelId: "m" });
  expect([false, true].map(decide)).toEqual([
    { thinkLevel: "low", warningMessage: expect.stringContaining("p/m") },
    undefined,
  ]);
});

test.each([
  [
    {
      formattedAssistantErrorText: "nice",
      assistantErrorMessage: "raw",
      failoverStatus: 429,
      timeoutDetectedFromMessage: true,
    },
    "nice",
    429,
  ],
  [{ assistantErrorMessage: " raw ", timedOut: true, timeoutDetectedFromMessage: true }, "raw", 408],
  [{ timedOut: true, rateLimitFailure: true }, "The model request timed out.", undefined],
  [{ billingFailureMessage: "Top up", authFailure: true }, "Top up", undefined],
  [{}, "The model request failed.", undefined],
])("the failover error for %j", (input, message, status) => {
  expect(policy.buildAssistantFailoverErrorDetails(input)).toEqual({ message, status });
});
