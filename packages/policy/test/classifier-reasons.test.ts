import { describe, expect, test } from "vitest";
import { classifyProviderError } from "../src/classifier/classify.ts";

const coded = (code, message) => ({ error: { code, message } });
const reasonOf = (status, body, headers?) => classifyProviderError({ status, body, headers }).reason;

const CASES = {
  billing: [
    ...[400, 401, 402, 403, 412, 429, 500].map((status) => [status, "Sorry, the account balance is insufficient."]),
    [429, coded("insufficient_quota", "No luck.")],
    [429, "You exceeded your current quota. See your billing page."],
    [429, coded("RESOURCE_EXHAUSTED", "This project is over its spending cap.")],
    [402, "Prompt tokens limit exceeded: 9000 > 700."],
    [403, "该账号已欠费"],
    [200, { base_resp: { status_code: 1008, status_msg: "failed" } }],
  ],
  rate_limit: [
    [429, ""],
    [429, "Too many tokens; slow down."],
    [413, "Request too large on tokens per minute. Buy more credits at https://example.com/billing"],
    [429, coded("RESOURCE_EXHAUSTED", "You exceeded your current quota. See your billing page.")],
    [429, coded("insufficient_quota", "Allocated quota exceeded for now.")],
    [429, "You are rate limited because of high demand."],
    [403, "You have hit the usage limit of this cycle."],
    [500, coded(500, "The upstream call ended with status code 429")],
    [200, "调用频率太高"],
  ],
  overloaded: [
    [429, "Our engine is overloaded."],
    [429, coded("RESOURCE_EXHAUSTED", "There is no capacity for this model.")],
    [529, ""],
    [undefined, { type: "error", error: { type: "overloaded_error" } }],
    [200, "系统繁忙"],
  ],
  server_error: [
    [undefined, "Something odd happened."],
    [200, {}],
    [409, ""],
    [400, "The model has crashed."],
    [502, "<html><title>Bad Gateway</title><script>const rateLimit = 1;</script></html>"],
    [502, "The content moderation service failed."],
    [500, "Out of memory: max_tokens cannot be met."],
    [500, "Lost track of the assistant message."],
    [500, "Bad header: too many tokens remaining."],
  ],
  timeout: [
    [undefined, "ECONNRESET socket hang up"],
    [undefined, "The stream ended before its end marker"],
    [undefined, new TypeError("Request failed", { cause: { code: "ENOTFOUND" } })],
    [500, "context deadline exceeded"],
    [504, ""],
  ],
  auth: [
    [400, "That API key is not valid."],
    [400, "This workspace has been suspended."],
    [403, "Your access was terminated for breaking the usage policies."],
    [401, "Your session has expired."],
    [200, "鉴权失败"],
  ],
  model_not_found: [
    [404, ""],
    [400, "Model acme-thinking is not supported"],
    [404, "models/acme-image is not found, or is not supported for this method."],
    [410, "The model acme-1 was retired in May."],
    [503, "模型 acme-1 无可用渠道"],
  ],
  content_policy: [
    [400, coded("content_filter", "No.")],
    [500, "The output may hold sensitive content."],
    [200, { promptFeedback: { blockReason: "OTHER" } }],
    [400, "输入内容违规"],
  ],
  bad_history: [
    [400, "messages.4: a `tool_result` block has no call before it"],
    [400, "The thought signature is corrupt."],
    [400, "We could not decrypt that encrypted_content."],
    [500, "Template error: roles must alternate."],
    [400, "messages[2]: property 'reasoning_content' is unsupported"],
    [400, "contents[3] makes no sense here"],
  ],
  context_overflow: [
    [400, "prompt is too long: 204290 tokens > 200000 maximum"],
    [500, "The context size was exceeded."],
    [413, ""],
    [400, "输入内容过长"],
    [400, "Your tokens exceed what we take."],
  ],
  bad_request: [
    [400, "The request could not be processed as written."],
    [418, ""],
    [400, "Unknown name \"const\" at 'tools[0].function_declarations[0].parameters'"],
    [400, "Failed to parse the request body as JSON: messages[1].content: bad escape"],
    [undefined, coded("invalid_request_error", "No.")],
    [503, coded("503", 'Fallback failed: {"error":{"code":400,"message":"No."}}')],
  ],
};

describe.each(Object.entries(CASES))("%s", (reason, cases) => {
  test.each(cases)("%s %j", (status, body) => expect(reasonOf(status, body)).toBe(reason));
});

test("a certificate fault is not about the key, and waiting does not mend it", () => {
  for (const body of [
    "certificate has expired",
    "DEPTH_ZERO_SELF_SIGNED_CERT",
    { code: "UNABLE_TO_GET_ISSUER_CERT_LOCALLY" },
  ])
    expect(classifyProviderError({ body })).toMatchObject({ reason: "server_error", waitCanHelp: false });
});

test("x-should-retry overrides what the status implies", () => {
  const told = (status, value) => classifyProviderError({ status, body: "No.", headers: { "X-Should-Retry": value } });
  expect(told(400, "true")).toMatchObject({ reason: "server_error", waitCanHelp: true });
  expect(told(500, "false")).toMatchObject({ reason: "server_error", waitCanHelp: false });
});

test("a tool call that the provider threw away is an empty response, whatever the model wrote in it", () => {
  const error = { code: "tool_use_failed", message: "Bad call.", failed_generation: "insufficient balance" };
  expect(classifyProviderError({ status: 400, body: { error } })).toMatchObject({
    reason: "empty_response",
    malformedCall: true,
  });
});

test.each([
  [400, "messages.0.content.1: image exceeds 5 MB"],
  [404, "No endpoints found that support image input"],
  [400, coded("invalid_image_url", "Timeout while fetching it.")],
])("a refused image is flagged: %s %j", (status, body) => {
  expect(classifyProviderError({ status, body })).toMatchObject({ reason: "bad_request", imageRefused: true });
});
