import { describe, expect, test } from "vitest";
import { chatSays, claudeSays, hosted, refuses, responsesSays, toolNamed } from "./hosted.ts";
import { parts, text } from "./support.ts";

const tools = [toolNamed("look")];
const DONE = claudeSays([text("Done.")]);

describe("a model that takes tools only over Responses", () => {
  const advice = refuses(
    "Function tools with reasoning_effort are not supported. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
  );
  const chat = (body) => (body.reasoning_effort === "none" ? chatSays("Done.") : advice);

  test("is moved there once, with its thinking", async () => {
    const server = (body) => (body.input ? responsesSays("Done.") : chat(body));
    const { run, paths, bodies } = await hosted("openai/renamed", server, { tools });
    await run({ thinking: "high" });
    expect((await run({ thinking: "high" })).text).toBe("Done.");
    expect(paths).toEqual(["completions", "responses", "responses"]);
    expect(bodies.at(-1).reasoning.effort).toBe("high");
  });

  test.each([404, 405, 501])("stops thinking where Responses gives %i, and the user is told", async (status) => {
    const server = (body) => (body.input ? refuses("Nope", status) : chat(body));
    const { run, notices } = await hosted("openai/renamed", server, { tools });
    expect((await run({ thinking: "high" })).text).toBe("Done.");
    expect(notices).toEqual([expect.stringContaining("thinking is off")]);
  });
});

test("Azure falls back to Chat Completions, unless the config or a missing deployment rules that out", async () => {
  const server = (refusal) => (body) => (body.input ? refusal : chatSays("Done."));
  const lacking = server(refuses("The requested operation is unsupported."));
  expect((await (await hosted("azure/llama", lacking)).run()).text).toBe("Done.");
  expect((await (await hosted("azure/llama", lacking, { provider: { api: "openai-responses" } })).run()).status).toBe(
    "blocked",
  );
  const missing = server(refuses("The API deployment does not exist.", 404, { code: "DeploymentNotFound" }));
  expect((await (await hosted("azure/typo", missing)).run()).reason).toBe("model_not_found");
});

describe("Claude's thinking", () => {
  test.each([
    ["claude-sonnet-5-5", "off", { type: "between_tools" }, undefined],
    ["claude-opus-5-5", "off", { type: "adaptive", display: "summarized" }, "low"],
    ["claude-opus-5-5", undefined, { type: "adaptive", display: "summarized" }, undefined],
    ["claude-sonnet-4-6", "xhigh", { type: "adaptive" }, "high"],
    ["claude-haiku-4-5", "off", { type: "disabled" }, undefined],
  ])("on %s at %s is right the first time", async (id, thinking, sent, effort) => {
    const { run, bodies } = await hosted(`anthropic/${id}`, [DONE]);
    await run({ thinking });
    expect([bodies[0].thinking, bodies[0].output_config?.effort]).toEqual([sent, effort]);
  });

  const between =
    'To turn thinking off, send "thinking": {"type": "between_tools"} instead of {"type": "disabled"}. Updates come back as thinking blocks.';
  const unsupported = (type) =>
    `"thinking.type.${type}" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort".`;
  test.each([
    ["off", [between], "between_tools", undefined],
    [
      "off",
      [between, '"thinking.type.between_tools" is not supported for this model.', unsupported("enabled")],
      "adaptive",
      "low",
    ],
    ["off", [unsupported("disabled"), unsupported("enabled")], "adaptive", "low"],
    ["high", [unsupported("enabled"), "thinking.adaptive.display: Extra inputs are not permitted"], "adaptive", "high"],
  ])("under another name, at %s, is learnt from errors %#", async (thinking, errors, type, effort) => {
    const { run, bodies } = await hosted("anthropic/renamed", [...errors.map((error) => refuses(error)), DONE]);
    expect((await run({ thinking })).text).toBe("Done.");
    expect([bodies.at(-1).thinking.type, bodies.at(-1).output_config?.effort]).toEqual([type, effort]);
  });
});

test("a server that does not know eager arguments is no longer asked for them", async () => {
  const refusal = refuses("tools.0.custom.eager_input_streaming: Extra inputs are not permitted");
  const { run, bodies } = await hosted("anthropic/m", [refusal, DONE], { tools });
  await run();
  expect(bodies.map((body) => body.tools[0].eager_input_streaming)).toEqual([true, undefined]);
});

test("an unknown Gemini that lacks the level minimal gets low", async () => {
  const levelOf = (body) => body.generationConfig.thinkingConfig?.thinkingLevel;
  const refusal = refuses(
    "Thinking level MINIMAL is not supported for this model. Please retry with other thinking level.",
  );
  const server = (body) => (levelOf(body) === "minimal" ? refusal : [parts([{ text: "Done." }], "STOP")]);
  const { run, bodies } = await hosted("google/gemini-9", server);
  await run({ thinking: "off" });
  expect(levelOf(bodies.at(-1))).toBe("low");
});

test.each([
  ["moonshot/kimi-k3", "off", "low"],
  ["zhipu/glm-5.3", "xhigh", "high"],
  ["moonshot/kimi-k2.7-code", "high", undefined],
  ["zhipu/glm-4.7", "high", undefined],
])("%s at %s is sent the effort %s", async (ref, thinking, effort) => {
  const { run, bodies } = await hosted(ref, [chatSays("Done.")]);
  await run({ thinking });
  expect([bodies[0].thinking.type, bodies[0].reasoning_effort]).toEqual(["enabled", effort]);
});

test("Claude's output is as long as the run asks, up to the model's limit", async () => {
  const { run, bodies } = await hosted("anthropic/claude-sonnet-5-5", () => DONE);
  for (const maxOutputTokens of [undefined, 50_000, 500_000]) await run({ maxOutputTokens });
  expect(bodies.map((body) => body.max_tokens)).toEqual([32_000, 50_000, 128_000]);
});

test.each([
  "'tools' : maximum number of items is 2",
  "Invalid 'tools': array too long. Expected an array with maximum length 2, but got an array with length 4 instead.",
  "At most 2 function declarations can be specified.",
])("over the limit of tools, MCP tools go first: %s", async (message) => {
  const many = ["mail__send", "mail__read", "own", "mail__list"].map((name) => toolNamed(name));
  const { run, bodies, notices } = await hosted("groq/m", [refuses(message), chatSays("Done.")], { tools: many });
  await run();
  expect(bodies[1].tools.map((tool) => tool.function.name)).toEqual(["mail__send", "own"]);
  expect(notices).toEqual([expect.stringMatching(/2 tools and the run has 4.*mail__read, mail__list/)]);
});

describe("a refused schema", () => {
  const odd = toolNamed("odd", { type: "object", properties: { when: { type: "datetime" } } });
  const messages = [
    "Invalid schema for function 'odd': 'datetime' is not valid.",
    "tools.1.custom.input_schema: JSON schema is invalid.",
  ];

  test.each(messages)("of a tool is given in words, and costs no other tool: %s", async (message) => {
    const { run, bodies, notices } = await hosted("groq/m", [refuses(message), chatSays("Done.")], {
      tools: [...tools, odd],
    });
    expect((await run()).text).toBe("Done.");
    expect(bodies[1].tools[0]).toEqual(bodies[0].tools[0]);
    expect(bodies[1].tools[1].function).toMatchObject({ description: expect.stringContaining("datetime") });
    expect(bodies[1].tools[1].function.parameters.properties).toEqual({});
    expect(notices).toEqual([expect.stringContaining("odd")]);
  });

  test("is loosened only once", async () => {
    const { run, bodies } = await hosted("groq/m", () => refuses(messages[0]), { tools: [odd] });
    expect((await run()).reason).toBe("bad_request");
    expect(bodies).toHaveLength(2);
  });

  test("of the output costs neither the effort nor another run's schema", async () => {
    const answer = claudeSays([text("{}")]);
    const { run, bodies } = await hosted("anthropic/claude-opus-5-5", [
      refuses("The compiled grammar is too large."),
      answer,
      answer,
    ]);
    const schema = (name) => ({ type: "object", properties: { [name]: { type: "string" } } });
    expect((await run({ outputSchema: schema("large"), thinking: "high" })).output).toEqual({});
    await run({ outputSchema: schema("small") });
    expect(bodies[1].output_config).toEqual({ effort: "high" });
    expect(bodies[2].output_config.format).toBeDefined();
  });
});

test.each([
  ["Detected high-frequency non-compliant requests from you.", "rate_limit"],
  ["上游暂时不可用", "overloaded"],
  ["当前模型无法响应，请稍后再试", "overloaded"],
])("a 400 that says %s passes", async (message, reason) => {
  const result = await (await hosted("groq/m", [refuses(message), chatSays("Done.")])).run();
  expect([result.text, result.recoveries[0].reason]).toEqual(["Done.", reason]);
});
