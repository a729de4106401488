// Every export is called with generated, deeply frozen arguments. Modules are strict, so a write to one would throw.
import fc from "fast-check";
import { expect, test } from "vitest";
import * as policy from "../../packages/policy/src/index.ts";
import { deepFreeze } from "./frozen.ts";
import { blocks, chat, responses, user } from "./histories.ts";

const { array, boolean, constant, constantFrom, nat, option, record, tuple } = fc;
const id = constantFrom("a", "b", "a|fc_1");
const maybe = (arbitrary) => option(arbitrary, { nil: undefined });
const flags = (names) => Object.fromEntries(names.split(" ").map((name) => [name, boolean()]));
const counts = (names) => Object.fromEntries(names.split(" ").map((name) => [name, nat(50_000)]));

const { schema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    constantFrom({ type: "string", minLength: 1 }, { enum: ["x"] }, { $ref: "#" }),
    record({
      properties: fc.dictionary(id, tie("schema")),
      required: array(id),
      anyOf: maybe(array(tie("schema"), { maxLength: 2 })),
    }),
  ),
}));
const tool = record({
  id,
  name: constant("f"),
  parameters: schema,
  requiredParameters: array(id),
  serialOnly: boolean(),
});
const tools = array(tool, { minLength: 1, maxLength: 3 });
const target = record({ modelProvider: constantFrom("google", "xai", "openai") });
const signed = { type: "thinking", thinkingSignature: { id: "rs_1", type: "reasoning" } };
const history = array(
  fc.oneof(
    ...[chat.calls, chat.result, responses.call, responses.result, blocks.calls, blocks.result].map((make) =>
      id.map((one) => make(one)),
    ),
    constantFrom(user(), responses.think(), blocks.assistant(signed), {
      ...blocks.result("a"),
      toolName: "",
      details: {},
    }),
  ),
);
const options = record({ stopReason: constantFrom("stop", "aborted") });
const text = constantFrom(
  "429 rate limit",
  "prompt is too long: 9 tokens > 8 maximum",
  "Supported values: low",
  "502 <html></html>",
);
const written = constantFrom("Let me check.", "<function=read>{}", "Hm.</think>Yes.", '{}{"id": 7}');
const status = constantFrom(400, 401, 429, 500);
const thrown = record({
  status,
  message: text,
  cause: record({ code: constant("EPIPE") }),
  error: record({ message: text }),
});
const reason = constantFrom(...Object.keys(policy.RECOVERY_TABLE));
const lessons = record({ thinking: constant({ high: "low" }), parameters: constant({ temperature: null }) });
const cooldown = maybe(record({ reason, ...counts("failures since until"), stated: boolean() }));
const failure = record({
  reason,
  message: text,
  waitCanHelp: boolean(),
  retryAfterMs: maybe(nat(90_000)),
  parameter: constant({ name: "effort", allowed: ["low", "high"] }),
});
const model = (ref) =>
  record({
    ref: constant(ref),
    cooldown,
    keys: tuple(...["k1", "k2"].map((key) => record({ id: constant(key), bench: cooldown, limit: cooldown }))),
  });
const streak = record({
  failed: nat(40),
  idle: nat(4),
  spent: constant({ m1: {} }),
  triedKeys: fc.subarray(["k1"]),
  left: constantFrom({}, { m2: "for_now" }),
  round: nat(2),
});
const budgets = constant({ ...policy.DEFAULT_RETRY_BUDGETS });
const situation = record({
  ...{ failure, streak, budgets, models: tuple(model("m1"), model("m2")), ...counts("now promptTokens") },
  request: record({
    ...counts("promptTokens contextWindow maxOutputTokens"),
    ...flags("canCompact sentRefusedParameter"),
    thinking: constant("high"),
  }),
}).map((facts) => ({
  ...facts,
  model: facts.models[0],
  key: "k1",
  current: "m1",
  sessionKeys: {},
  avoid: {},
  random: 0.5,
}));
const attempt = situation.map((facts) => ({
  model: "m1",
  key: "k1",
  at: 0,
  failure: facts.failure,
  decision: policy.decideRecovery(facts),
}));
const guard = record({
  recent: array(id, { maxLength: 4 }),
  matches: array(nat(12), { maxLength: 4 }),
  sinceCompaction: maybe(nat(5)),
});
const loopState = record({
  ...counts("round maxRounds"),
  pendingToolCallIds: array(id),
  completedToolCallIds: array(id),
  replayMessages: history,
  replayItems: history,
  options,
});
const step = record({
  ...counts("stepIndex stepCount"),
  summary: text,
  approvalRequired: boolean(),
  approvalToolNames: array(id),
});

const time = nat(200_000);
const amount = record(counts("costUsd tokens"));
const allowance = constantFrom({ maxTokens: 60_000, per: "hour" }, { maxCostUsd: 20_000 });
const draw = record({ id, allowance, worst: amount, input: amount });
const account = array(draw, { maxLength: 3 }).map((draws) =>
  draws.reduce((before, one) => policy.drawOnAccount(before, one, "a", 0).state, policy.createAccount()),
);
const ask = record({
  id,
  limit: constantFrom({}, { requestsPerMinute: 60, tokensPerMinute: 90_000 }),
  ...counts("promptTokens"),
});
const gate = array(ask, { maxLength: 3 }).map((asks) =>
  asks.reduce((before, one) => policy.passGate(before, one, "a", 0).state, policy.createGate()),
);
const pass = ask.map((one) => policy.passGate(policy.createGate(), one, "a", 0).grant);
const outcome = fc.oneof(
  record({ kind: constantFrom("unsent", "failed", "answered"), run: id, size: record(counts("input output")) }),
  record({ kind: constant("refused"), run: id, runningSince: constant(0), failure }),
);
const line = record({
  state: gate,
  waiting: array(record({ holder: id, priority: nat(1), ...counts("count since until") })),
});
const visit = record({
  ...{ holder: id, now: time, count: nat(5), admit: constant(policy.passGate) },
  asks: array(record({ ask, priority: nat(1) }), { maxLength: 3 }),
});
const gateWait = tuple(situation, gate, time).map(([facts, one, waitedMs]) => ({
  ...facts,
  ...{ model: "m1", gates: [one], waitedMs },
  models: facts.models.map((health) => ({ ...health, waitMs: 0 })),
}));
const witness = record({ session: id, content: id });

/** Each row: the arguments, then the exports that take them. */
const SIGNATURES = [
  [[schema, target], /^(normalizeFunctionToolParameters|cleanToolSchemaForGemini|portableToolSchema)$/],
  [[fc.record({ properties: fc.dictionary(fc.string(), schema) })], /^plainParameterNames$/],
  [[tools, target], /^(convert|buildAssistantToolCallMessage|normalizeMessageTextContent)/],
  [[id, record({ ok: boolean(), payload: schema })], /^buildToolResultMessage$/],
  [[tool], /^normalize(Anthropic|Parallel)/],
  [
    [
      record({
        tools,
        toolCalls: tools,
        toolCapabilities: tools,
        batches: array(record({ calls: tools })),
        toolName: id,
        step,
        toolChoice: constantFrom("required", "none", { type: "tool", name: "f" }),
        eligibility: constant([{ toolName: "f", status: "enabled-eligible" }]),
        compatibility: record(flags("allowRequiredToolChoice allowNamedToolChoice")),
      }),
    ],
    /^(applyToolChoice|filterEligibleTools|resolveParallel|summarizeApproval|buildApprovalAwareReason)/,
  ],
  [[step], /^buildApprovalStepContext$/],
  [[history, options], /^(repair|sanitize|strip|inject|downgrade|ensure)/],
  [[loopState, loopState], /ToolLoopState/],
  [
    [
      record({
        maxIterations: nat(3),
        candidateCount: nat(),
        executeIteration: constant(() => ({ kind: "continue" })),
        onRetryLimit: constant(() => 0),
      }),
    ],
    /Retry(Loop|Iterations)$/,
  ],
  [
    [
      record({
        ...counts("contextWindowTokens reserveTokensFloor softThresholdTokens tokenCount transcriptPromptTokens"),
        ...flags("memoryFlushWritable hasSessionEntry"),
        entry: record(counts("compactionCount")),
        resolveEffectivePromptTokens: constant(Math.max),
      }),
    ],
    /Flush/,
  ],
  [
    [
      record({
        ...flags("canRotate aborted timedOut allInCooldown hasPromptError promptFailoverFailure"),
        reason,
        nonRetryableReasons: array(reason),
        nonRotatableReasons: array(reason),
        promptFailureAction: constant({ kind: "unhandled" }),
        message: text,
        attempted: constant(new Set()),
        normalizeThinkLevel: constant(String),
      }),
    ],
    /(Failure(Reason|Rotation|ActionDecision)|ProfileFailoverReason|PromptErrorPolicy|FallbackThinking\w+|ErrorDetails)$/,
  ],
  [
    [record({ status, headers: constant({ "retry-after": ["3"] }), body: fc.oneof(thrown, fc.jsonValue()) })],
    /^classifyProviderError$/,
  ],
  [[thrown, target], /^(\w+FailoverError|isTimeoutError|resolveFailoverReasonFromError)$/],
  [[text, thrown], /^FailoverError$/],
  [[text], /^(is\w+Message|isTransientHttpError|isCloudflare\w+|isXaiProvider|classifyFailoverReason|parseOpenAi\w+)$/],
  [[status, text], /^(classifyError|classifyFailoverReasonFromHttpStatus)$/],
  [[reason, nat(9)], /^(resolveFailoverStatus|classifyErrorFromReason|cooldownMs)$/],
  [[constant("RETRYABLE_TRANSIENT")], /^getRetryStrategy$/],
  [[situation], /^(decideRecovery|chooseRoute)$/],
  [[streak, attempt], /Streak$/],
  [[cooldown, failure, nat(50_000)], /^nextCooldown$/],
  [[nat(6), record(flags("idleTimedOut madeProgress"))], /^stepIdleTimeoutBreaker$/],
  [[guard, id], /^(createLoopGuard|observe)/],
  [[guard, budgets], /^judgeLoop$/],
  [
    [
      record({
        ...counts("contextWindow keepRecentTokens reserveTokens"),
        messages: array(record({ role: constantFrom("user", "tool"), tokens: nat(9000) })),
      }),
    ],
    /^(chooseCompactionCut|compactionThreshold)$/,
  ],
  [[lessons, lessons], /^mergeLessons$/],
  [[failure, lessons], /^isAboutModel$/],
  [[record({ witness: maybe(witness) }), witness], /^bindsWitness$/],
  [[cooldown, failure, witness, time], /^blame$/],
  [[account, draw, id, time], /^drawOnAccount$/],
  [[account, draw, maybe(amount), time], /^settleAccount$/],
  [[account, constantFrom("hour", "month"), time], /^renewAccount$/],
  [[account, array(id), time], /^(createAccount|lapseAccount|reservedIn)$/],
  [[account, account, id], /^mergeAccount$/],
  [[ask.map(({ limit }) => limit)], /^isLimit$/],
  [[time, time, time], /^judgeSpending$/],
  [[gate, time], /^(createGate|describeGate|isPressed)$/],
  [[gate, time, nat(9), time], /^expectedWaitMs$/],
  [[gate, ask, id, time], /^passGate$/],
  [[gate, pass, outcome, time], /^settleGate$/],
  [[gate, record({ tokens: record(counts("perMinute room")) })], /^hearRates$/],
  [[gate, array(id)], /^lapseGate$/],
  [[gate], /^resetGate$/],
  [
    [constant({ "x-ratelimit-limit-requests": "60", "x-ratelimit-remaining-requests": "9" }), time],
    /^readRateHeaders$/,
  ],
  [[line, time], /^presentIn$/],
  [[line, visit], /^serveLine$/],
  [[gateWait], /^decideAtGate$/],
  [[record({ closed: boolean(), waitMs: time }), time], /^keepsKey$/],
  [[streak, constant("m1"), record({ model: constant("m2"), mayReturn: boolean() })], /^leaveGate$/],
  [[model("m1"), constant("k1"), streak, time], /^usableKeys$/],
  [[record({ text: written, tools: constant(["read"]), prompt: text })], /^(isUnfinished|findLeakedCall)$/],
  [[written], /^(unquoteArguments|fewestTokens|splitReasoning|withoutTimesAndIds|deniesFileAccess)$/],
  [[record({ prompt: text })], /^(ReasoningSplitter|RepetitionWatch)$/],
  [[record({ latest: written, restarts: nat(2) }), written], /^followArguments$/],
  [[constant({ tags: '["a"]' }), constant({ properties: { tags: { type: "array" } } })], /^fitArguments$/],
  [[constant("functions.read"), constant(["read"])], /^resolveToolName$/],
  [[record(counts("reported fewest previous"))], /^findPromptCut$/],
  [[fc.subarray(["off", "low", "high", "max"])], /^lessonsFromLevels$/],
  [[constant("high"), lessons], /^resolveThinkingLevel$/],
];

const functions = Object.entries(policy).filter(([, value]) => typeof value === "function");

test.each(functions)("%s leaves its input alone, and gives the same result twice", async (name, exported) => {
  const [parameters] = SIGNATURES.find(([, names]) => names.test(name)) ?? [];
  expect(parameters, `add a row for ${name} to SIGNATURES`).toBeDefined();
  const call = (args) => (/^[A-Z]/.test(name) ? new exported(...args) : exported(...args));
  const property = fc.asyncProperty(tuple(...parameters).map(deepFreeze), async (args) => {
    expect(await call(args)).toEqual(await call(args));
  });
  await fc.assert(property, { seed: 9, numRuns: 40 });
});
