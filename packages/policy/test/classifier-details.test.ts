import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { classifyProviderError } from "../src/classifier/classify.ts";

const NOW = Date.parse("2030-01-01T00:00:00Z");
const refused = (body) => classifyProviderError({ status: 400, body });
const waitOf = (body, headers?) => classifyProviderError({ status: 429, body, headers, now: NOW }).retryAfterMs;

describe("waits", () => {
  test.each([
    [{ "Retry-After": "7" }, 7000],
    [{ "retry-after": ["1.5"] }, 1500],
    [{ "retry-after-ms": "250", "retry-after": "1" }, 250],
    [{ "retry-after-ms": "0", "retry-after": "3" }, 3000],
    [{ "retry-after": "Tue, 01 Jan 2030 00:01:00 GMT" }, 60_000],
    [new Headers({ "retry-after": "2" }), 2000],
    [{ "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0s" }, 360_000],
    [{ "x-ratelimit-remaining-requests": "9", "x-ratelimit-reset-requests": "23h" }, undefined],
    [{ "anthropic-ratelimit-tokens-remaining": "0", "anthropic-ratelimit-tokens-reset": "2030-01-01T00:00:09Z" }, 9000],
    [{ "x-ratelimit-reset": String(NOW + 4000) }, 4000],
    [{ "retry-after": "soon" }, undefined],
    [{ "retry-after": "-5" }, undefined],
  ])("headers %j", (headers, wait) => expect(waitOf("", headers)).toBe(wait));

  test.each([
    ["Try again in 2m59.5s.", 179_500],
    ["Try again in 20ms.", 20],
    ["Please retry after 1 hour and 5 minutes", 3_900_000],
    ["Wait 52 seconds first.", 52_000],
    ["请在 30 秒后重试", 30_000],
    ["It resets at 2030-01-01 08:00:30 +0800 CST", 30_000],
    ["You regain access on 2030-01-02 at 00:00 UTC.", 86_400_000],
    ["It resets at 2030-01-01 08:00:30", undefined],
    [{ error: { details: [{ retryDelay: "48s" }] } }, 48_000],
    [{ error: { resets_at: NOW / 1000 + 90 } }, 90_000],
    ["Wait a moment.", undefined],
  ])("body %j", (body, wait) => expect(waitOf(body)).toBe(wait));

  test("a date is measured from the date header, and ignored with nothing to measure from", () => {
    const headers = { "retry-after": "Tue, 01 Jan 2030 00:00:05 GMT" };
    const date = "Tue, 01 Jan 2030 00:00:00 GMT";
    expect(classifyProviderError({ status: 429, body: "", headers: { ...headers, date } }).retryAfterMs).toBe(5000);
    expect(classifyProviderError({ status: 429, body: "", headers }).retryAfterMs).toBeUndefined();
  });

  test("waiting cannot help a request that is larger than the whole allowance", () => {
    const throttled = (counts) => classifyProviderError({ status: 429, body: `Over on tokens per min: ${counts}` });
    expect(throttled("Limit 6000, Requested 7000")).toMatchObject({ tokenAllowance: 6000, waitCanHelp: false });
    expect(throttled("Limit 6000, Used 5000, Requested 2000")).toMatchObject({ waitCanHelp: true });
    expect(throttled("Limit 6000, Used 5000, Requested 2000")).not.toHaveProperty("tokenAllowance");
  });
});

test.each([
  ["prompt is too long: 9000 tokens > 8000 maximum", 8000, 9000],
  ["input and `max_tokens` exceed context limit: 5000 + 4000 > 8000", 8000, 5000],
  [
    "The maximum context length is 8,000 tokens. You requested 9000 tokens (5000 in the messages, 4000 in the completion).",
    8000,
    5000,
  ],
  [
    "The maximum context length is 8000 tokens. You requested about 9000 tokens (70 of text input, 8900 in the output).",
    8000,
    100,
  ],
  ["The input token count (9000) exceeds the number of tokens allowed (8000).", 8000, 9000],
  [{ type: "exceed_context_size_error", n_ctx: 8000, n_prompt_tokens: 9000 }, 8000, 9000],
  ["context window exceeds limit (2013)", undefined, undefined],
  ["The payload size exceeds the limit: 4000000 bytes.", undefined, undefined],
])("overflow %j", (body, contextLimit, inputTokens) => {
  const error = refused(body);
  expect([error.reason, error.contextLimit, error.inputTokens]).toEqual([
    "context_overflow",
    contextLimit,
    inputTokens,
  ]);
});

test.each([
  ["Unrecognized request argument supplied: stream_options", { name: "stream_options" }],
  [
    "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
    { name: "max_tokens", replacement: "max_completion_tokens" },
  ],
  ["property 'include_reasoning' is unsupported, did you mean 'tool_choice'?", { name: "include_reasoning" }],
  [
    { detail: [{ type: "extra_forbidden", loc: ["body", "store"], msg: "Extra inputs are not permitted" }] },
    { name: "store" },
  ],
  ["Unknown name \"colour\" at 'generation_config'", { name: "generation_config.colour" }],
  ["max_tokens: 9000 > 4096", { name: "max_tokens", max: 4096 }],
  ["maxOutputTokens must be from 1 (inclusive) to 4097 (exclusive)", { name: "maxOutputTokens", max: 4096 }],
  ["The thinking budget is invalid: choose between 128 and 2048.", { name: "thinkingBudget", max: 2048 }],
  [
    "Invalid reasoning.effort. Supported values are: 'low', and 'high'.",
    { name: "reasoning.effort", allowed: ["low", "high"] },
  ],
  ["Thinking may not be on when tool_choice forces a tool.", { name: "tool_choice" }],
  ["safety_identifier is not supported here", { name: "safety_identifier" }],
  ["Reasoning is mandatory here.", { name: "reasoning", required: true }],
  ["'seed' is not supported", { name: "seed" }],
])("refused parameter %j", (body, parameter) => {
  const error = refused(body);
  expect([error.reason, error.parameter]).toEqual(["unsupported_parameter", parameter]);
});

test("a model without tools names no parameter to drop, since an agent cannot do without them", () => {
  expect(refused("acme:7b does not support tools")).toMatchObject({ reason: "unsupported_parameter" });
  expect(refused("acme:7b does not support tools")).not.toHaveProperty("parameter");
});

describe("envelopes", () => {
  const message = "The wallet has insufficient funds.";
  const envelopes = [
    (inner) => JSON.stringify({ error: { message: inner } }),
    (inner) => JSON.stringify([{ error: { message: inner, status: "UNKNOWN" } }]),
    (inner) => JSON.stringify({ error: { message: "Provider returned error", metadata: { raw: inner } } }),
    (inner) => `Upstream said: ${JSON.stringify({ detail: inner })} (id 7)`,
  ];

  test("the provider's own words come out of any stack of envelopes", () => {
    const stacks = fc.array(fc.constantFrom(...envelopes), { maxLength: 4 });
    const unwraps = fc.property(stacks, (stack) => {
      expect(refused(stack.reduce((body, wrap) => wrap(body), message))).toMatchObject({ reason: "billing", message });
    });
    fc.assert(unwraps, { seed: 1 });
  });

  test.each([
    `Error code: 400 - {'error': {'message': '${message}', 'param': None}}`,
    `{"error":{"message":"${message}","type":"cut sho`,
    `<html><style>p{}</style><p>${message}</p></html>`,
    new TextEncoder().encode(JSON.stringify({ message })),
    new Error(message),
  ])("%s", (body) => expect(refused(body)).toMatchObject({ reason: "billing", message }));

  test("the request, quoted back, is no evidence", () => {
    expect(refused({ message: "No.", input: message }).reason).toBe("bad_request");
    expect(refused(`[{'msg': 'No.', 'input': '${message}'}]`).reason).toBe("bad_request");
  });
});

describe("odd bodies", () => {
  test("any value gives a short message and never throws", () => {
    const anything = fc.anything({ withBigInt: true, withMap: true, withTypedArray: true, withNullPrototype: true });
    const survives = fc.property(anything, anything, (body, headers) => {
      expect(classifyProviderError({ body, headers }).message).toMatch(/^.{1,500}$/s);
    });
    fc.assert(survives, { seed: 1, numRuns: 300 });
  });

  test("cycles, deep nesting and getters that throw", () => {
    const cycle = { message: "Overloaded" };
    Object.assign(cycle, { error: cycle, cause: cycle });
    expect(refused(cycle).reason).toBe("overloaded");
    expect(refused(`${'{"error":'.repeat(100_000)}1${"}".repeat(100_000)}`).reason).toBe("bad_request");
    const throwing = Object.defineProperty({ message: "Overloaded" }, "cause", { get: () => JSON.parse("{") });
    expect(refused(throwing).reason).toBe("overloaded");
  });

  test("the cause is found at the end of 10 MB, and the message is cut between characters", () => {
    const error = refused({ message: `${"😀".repeat(5_000_000)} prompt is too long` });
    expect(error.reason).toBe("context_overflow");
    expect(error.message.length).toBeLessThanOrEqual(500);
    expect(error.message.isWellFormed()).toBe(true);
  });
});
