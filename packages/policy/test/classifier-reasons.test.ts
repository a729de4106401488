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
    [400, "The wallet of this team has been depleted."],
    [429, "Credits are required for a prompt of this size."],
    [403, "Top up to go on."],
    [403, "您的会员已经过期"],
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
    [429, coded("insufficient_quota", "The weekly quota is gone. It resets at noon.")],
    [403, "No usage is left; it refreshes on Monday. Or buy extra usage."],
    [429, "That is over your rate limit. Top up for a higher one."],
    [429, "今天的额度用完了"],
    [429, "You were slowed under our fair usage policy."],
  ],
  overloaded: [
    [429, "Our engine is overloaded."],
    [429, coded("RESOURCE_EXHAUSTED", "There is no capacity for this model.")],
    [529, ""],
    [undefined, { type: "error", error: { type: "overloaded_error" } }],
    [200, "系统繁忙"],
    [503, "The concurrency of the pool is used up."],
    [503, "Model acme-1 is unavailable"],
    [429, "上游负载已饱和"],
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
    [500, "The content of the response is empty."],
    [500, "The model process is no longer running."],
    [500, "出错了，请刷新页面"],
    [undefined, "Exceeded the time allowed for a request."],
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
    [400, "The bearer token that you sent is malformed."],
  ],
  model_not_found: [
    [404, ""],
    [400, "Model acme-thinking is not supported"],
    [404, "models/acme-image is not found, or is not supported for this method."],
    [410, "The model acme-1 was retired in May."],
    [503, "模型 acme-1 无可用渠道"],
    [400, "We were unable to find a model by that name."],
    [400, "That model is unsupported."],
    [400, "acme-embed does not support chat"],
  ],
  content_policy: [
    [400, coded("content_filter", "No.")],
    [500, "The output may hold sensitive content."],
    [200, { promptFeedback: { blockReason: "OTHER" } }],
    [400, "输入内容违规"],
    [400, "Our guardrail stopped this prompt."],
    [451, ""],
    [undefined, "Stopped by a moderation filter."],
  ],
  bad_history: [
    [400, "messages.4: a `tool_result` block has no call before it"],
    [400, "The thought signature is corrupt."],
    [400, "We could not decrypt that encrypted_content."],
    [500, "Template error: roles must alternate."],
    [400, "messages[2]: property 'reasoning_content' is unsupported"],
    [400, "contents[3] makes no sense here"],
    [400, "Every turn must include some words."],
    [500, "Two consecutive turns have one speaker."],
    [400, "消息顺序有误"],
    [400, "Earlier thinking must be passed back."],
    [500, "Failed to parse tool call arguments as JSON: cut short"],
    [400, "Expecting a comma: line 1 column 8 (char 7)"],
    [400, { error: { message: "No such value. Supported values are: a, b.", param: "input[2].kind" } }],
    [undefined, coded("invalid_request_error", "messages.2 makes no sense here")],
  ],
  context_overflow: [
    [400, "prompt is too long: 204290 tokens > 200000 maximum"],
    [500, "The context size was exceeded."],
    [413, ""],
    [400, "输入内容过长"],
    [400, "Your tokens exceed what we take."],
    [500, "This conversation will not fit in the cache."],
    [400, "The prompt is too long for the session limit."],
    [400, "Over the context limit: prompt too long (reset after 30s)"],
  ],
  bad_request: [
    [400, "The request could not be processed as written."],
    [418, ""],
    [400, "The model returned the following errors: that file was not found"],
    [400, "tools: array too long for one request"],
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
  ]) {
    expect(classifyProviderError({ body })).toMatchObject({ reason: "server_error", waitCanHelp: false });
  }
});

test.each([
  ["Too many tokens: 70211 were sent and 65536 fit.", 65_536],
  ["The prompt is too long: 70,211 of 64,000", 64_000],
  ["The prompt is too long by 4000 tokens.", undefined],
  ["The prompt is too long to leave 4096 for output.", undefined],
])("a lone round number is the window, unless it counts something else: %s", (body, limit) => {
  const { reason, contextLimit } = classifyProviderError({ status: 400, body });
  expect([reason, contextLimit]).toEqual(["context_overflow", limit]);
});

test.each([
  ["限流了，45秒后再来", 45_000],
  ["The allowance resets in 2 weeks.", 14 * 86_400_000],
])("a wait is read from %s", (body, wait) => {
  expect(classifyProviderError({ status: 429, body }).retryAfterMs).toBe(wait);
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
  [400, "content.type 参数非法"],
  [404, "No endpoints found that support image input"],
  [400, coded("invalid_image_url", "Timeout while fetching it.")],
])("a refused image is flagged: %s %j", (status, body) => {
  expect(classifyProviderError({ status, body })).toMatchObject({ reason: "bad_request", imageRefused: true });
});
