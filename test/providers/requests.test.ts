import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { sendsParameter } from "../../src/providers/call.ts";
import {
  APIS,
  assistant,
  bodyOf,
  call,
  image,
  modelOf,
  requestOf,
  result,
  sent,
  text,
  tools,
  user,
} from "./support.ts";

const TRIGGER = ["ANTHROPIC", "MAGIC", "STRING", "TRIGGER", "REFUSAL"].join("_");
const MARK = { type: "ephemeral" };
const thought = (words = "Hmm.") => ({ type: "reasoning", text: words, opaque: { signature: "S" } });
const historyOf = (body) => body.messages ?? body.input ?? body.contents;
const round = [
  user("Go"),
  assistant([call("c1"), call("c2")], "elsewhere"),
  result("c1", [image]),
  result("c2", [], true),
  user("And?"),
];

describe.each([...APIS, "openrouter/anthropic/claude-sonnet-4.6"])("%s", (target) => {
  const words = fc.constantFrom("", " \n", "é😀", 'a"b', "x".repeat(3000)).map(text);
  const step = fc.oneof(
    words.map((part) => [user(part)]),
    words.map((part) => [assistant([thought(), part])]),
    fc.tuple(fc.string(), words).map(([id, part]) => [assistant([part, call(id)]), result(id, [part, image])]),
  );

  test("renders a history that grows, shrinks or is replaced as it would from nothing", async () => {
    const edits = fc.array(fc.tuple(fc.constantFrom(0, 0, 0, 1, 2, 99), step), { maxLength: 10 });
    await fc.assert(
      fc.asyncProperty(edits, async (changes) => {
        const [conversation, model, steps, earlier] = [{}, modelOf(target), [], []];
        for (const [dropped, added] of changes) {
          steps.splice(Math.max(0, steps.length - dropped), dropped, added);
          const fields = { messages: steps.flat(), tools, system: "Be brief.", thinking: "low" };
          earlier.push(await sent(model, { ...fields, conversation }));
          expect(earlier.at(-1).raw).toBe((await sent(model, fields)).raw);
          expect(earlier.at(-1).raw).not.toMatch(/"text":"( \\n)?"|"(content|parts)":\[\]/);
        }
        for (const { pieces, raw } of earlier) expect(Buffer.concat(pieces).toString()).toBe(raw);
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  test("only appends, and does not read an old message again", async () => {
    let reads = 0;
    const first = {
      role: "user",
      get content() {
        reads++;
        return [text("Go")];
      },
    };
    const [conversation, messages] = [{}, [first]];
    const unmarked = async () =>
      (await sent(target, { conversation, messages })).raw
        .replaceAll(`,"cache_control":${JSON.stringify(MARK)}`, "")
        .slice(0, -2);
    let before = await unmarked();
    for (const id of ["a", "b", "c"]) {
      messages.push(assistant([call(id)]), result(id));
      const after = await unmarked();
      expect(after.startsWith(before)).toBe(true);
      before = after;
    }
    expect(reads).toBe(1);
  });

  test("has the user speak first and last, and in turn", async () => {
    const messages = [
      assistant([text("Hello")]),
      user("a"),
      assistant([thought()]),
      user("b"),
      assistant([text("c")]),
      user(" "),
    ];
    const roles = historyOf(await bodyOf(target, { messages })).map(({ role }) => role === "user");
    expect(roles).toEqual([true, false, true, false, true]);
  });

  test("sends only well-formed Unicode, and leaves look-alikes alone", async () => {
    const broken = "a\ud83d \\ud83d 😀";
    const messages = [
      user(broken),
      assistant([{ ...call("c"), arguments: { [broken]: broken } }]),
      result("c", [text(broken)]),
    ];
    const { raw } = await sent(target, { messages, system: broken });
    expect(raw.match(/a\ufffd \\+ud83d 😀/g)).toHaveLength(5);
  });

  test("uses ids of nine letters and digits in the portable form", async () => {
    const messages = [user("Go"), assistant([call("call|é-1")]), result("call|é-1")];
    const ids = [...(await sent(target, { messages, portable: true })).raw.matchAll(/"\w*id":"(.*?)"/g)].map(
      (match) => match[1],
    );
    expect(ids).toEqual(target === "gemini" ? [] : [expect.stringMatching(/^[A-Za-z0-9]{9}$/), ids[0]]);
  });

  test("makes an object of a root union, and sends no tool choice without tools", async () => {
    const union = {
      anyOf: [
        { type: "object", properties: { a: {} } },
        { type: "object", properties: { b: {} } },
      ],
    };
    expect((await sent(target, { tools: [{ ...tools[0], parameters: union }] })).raw).not.toContain("anyOf");
    expect((await sent(target, { toolChoice: "required" })).raw).not.toMatch(/tool/i);
  });
});

describe("a round of calls from another model", () => {
  test("in Chat Completions, images follow the results, and Mistral gets an assistant between", async () => {
    expect((await bodyOf("openai-chat", { messages: round })).messages.slice(2)).toMatchObject([
      { role: "tool", tool_call_id: "c1" },
      { role: "tool", tool_call_id: "c2", content: "(no output)" },
      { role: "user", content: [{ type: "text" }, { image_url: { url: "data:image/png;base64,AAAA" } }, text("And?")] },
    ]);
    const { messages } = await bodyOf("mistral/m", { messages: round });
    expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "tool", "assistant", "user"]);
    expect(messages[2].tool_call_id).toMatch(/^[A-Za-z0-9]{9}$/);
  });

  test("DeepSeek gets empty reasoning, as does a server that has asked for it", async () => {
    const reasoningOf = async (target, fields) =>
      (await bodyOf(target, { messages: round, ...fields })).messages[1].reasoning_content;
    expect(await reasoningOf("deepseek/m", { portable: true })).toBe("");
    expect(await reasoningOf("openai-chat", { parameters: { reasoning_content: { value: "" } } })).toBe("");
    expect(await reasoningOf("openai-chat", {})).toBeUndefined();
  });

  test("in Responses, images are parts of the output", async () => {
    expect((await bodyOf("openai-responses", { messages: round })).input.slice(2, 4)).toEqual([
      { type: "function_call", call_id: "c2", name: "read", arguments: '{"path":"a"}' },
      { type: "function_call_output", call_id: "c1", output: [expect.objectContaining({ type: "input_image" })] },
    ]);
  });

  test("in Anthropic, results lead one message, and the cache is marked in three places", async () => {
    const { body, raw } = await sent("anthropic", { messages: round, system: "S", tools });
    expect(body.messages[2].content).toMatchObject([
      { tool_use_id: "c1", content: [{ source: { media_type: "image/png" } }] },
      { tool_use_id: "c2", is_error: true },
      { text: "And?", cache_control: MARK },
    ]);
    expect([body.system[0].cache_control, body.messages[0].content[0].cache_control]).toEqual([MARK, MARK]);
    expect(raw.match(/cache_control/g)).toHaveLength(3);
  });

  test("in Anthropic, no text trails a call", async () => {
    const messages = [user("Go"), assistant([call("c"), text("later")], "elsewhere"), result("c")];
    expect((await bodyOf("anthropic", { messages })).messages[1].content).toMatchObject([
      { type: "text" },
      { type: "tool_use" },
    ]);
  });

  test("in Gemini, the first call gets the placeholder signature, and results a turn of their own", async () => {
    const { contents } = await bodyOf("gemini", { messages: round });
    expect(contents[1].parts.map((part) => part.thoughtSignature)).toEqual([
      "skip_thought_signature_validator",
      undefined,
    ]);
    expect(contents.slice(2)).toMatchObject([
      {
        parts: [
          { functionResponse: { parts: [{ inlineData: {} }] } },
          { functionResponse: { response: { error: "(no output)" } } },
        ],
      },
      { role: "user", parts: [{ text: "And?" }] },
    ]);
    expect((await bodyOf("google/gemini-2.5-pro", { messages: round })).contents[3].parts[1]).toHaveProperty(
      "inlineData",
    );
  });
});

test("Claude never sees the refusal trigger, on any protocol; other models do", async () => {
  const messages = [
    user(TRIGGER),
    assistant([thought(TRIGGER), { ...call("c"), arguments: { TRIGGER } }]),
    result("c", [text(TRIGGER)]),
  ];
  const fields = { messages, system: TRIGGER, tools: [{ ...tools[0], description: TRIGGER }] };
  for (const target of ["anthropic", "openrouter/anthropic/claude-sonnet-4.6"]) {
    expect((await sent(target, fields)).raw).not.toMatch(new RegExp(`${TRIGGER}|"signature"`));
  }
  expect((await sent("openai-chat", fields)).raw).toContain(TRIGGER);
});

test.each([
  ["openai/gpt-5", "high", { reasoning: { effort: "high", summary: "auto" }, store: false, prompt_cache_key: "s1" }],
  ["groq/m", "off", { reasoning_effort: "none" }],
  ["openrouter/m", "low", { reasoning: { effort: "low" } }],
  ["deepseek/m", "off", { thinking: { type: "disabled" } }],
  ["qwen/m", "low", { enable_thinking: true }],
  ["vllm/m", "off", { chat_template_kwargs: { enable_thinking: false } }],
  ["anthropic/claude-opus-4-6", "minimal", { thinking: { type: "adaptive" }, output_config: { effort: "low" } }],
  ["anthropic/claude-sonnet-4-20250514", "medium", { thinking: { type: "enabled", budget_tokens: 8192 } }],
  ["google/gemini-2.5-flash", "off", { generationConfig: { thinkingConfig: { thinkingBudget: 0 } } }],
  ["google/gemini-3-pro", "max", { generationConfig: { thinkingConfig: { thinkingLevel: "high" } } }],
])("%s takes the thinking level %s", async (ref, thinking, expected) => {
  expect(await bodyOf(ref, { thinking })).toMatchObject(expected);
});

describe("Anthropic's thinking on a budget", () => {
  const thinkingOf = async (fields) =>
    (await bodyOf("anthropic/claude-sonnet-4-5", { thinking: "high", ...fields })).thinking;

  test("stays below max_tokens", async () => {
    expect(await thinkingOf({ maxOutputTokens: 4000 })).toMatchObject({ budget_tokens: 2976 });
    expect(await thinkingOf({ parameters: { max_tokens: { value: 4000 } } })).toMatchObject({ budget_tokens: 2976 });
    expect(await thinkingOf({ maxOutputTokens: 1000 })).toBeUndefined();
  });

  test("is off until a tool turn without its thinking block closes", async () => {
    expect(await thinkingOf({ messages: round })).toBeUndefined();
    expect(await thinkingOf({ messages: [...round, assistant([text("Done")]), user("More")] })).toBeDefined();
    const own = [user("Go"), assistant([thought(), call("a")]), result("a"), assistant([call("b")]), result("b")];
    expect(await thinkingOf({ messages: own })).toBeDefined();
  });
});

describe("tool choice", () => {
  const named = { tools, toolChoice: { name: "read" } };

  test.each([
    ["openai-chat", { tool_choice: { type: "function", function: { name: "read" } } }],
    ["openai-responses", { tool_choice: { type: "function", name: "read" }, tools: [{ strict: false }] }],
    ["anthropic", { tool_choice: { type: "tool", name: "read" } }],
    ["gemini", { toolConfig: { functionCallingConfig: { mode: "ANY", allowedFunctionNames: ["read"] } } }],
    ["llamacpp/m", { tool_choice: "required", messages: [{ content: expect.stringContaining("read") }, {}] }],
  ])("%s is told which tool to call", async (target, expected) => {
    expect(await bodyOf(target, named)).toMatchObject(expected);
  });

  test("becomes an instruction where thinking rules it out", async () => {
    const body = await bodyOf("anthropic", { ...named, thinking: "low" });
    expect(body.tool_choice).toBeUndefined();
    expect(body.system[0].text).toContain("read");
  });

  test("none hides the tools from a server that would ignore it", async () => {
    expect(await bodyOf("ollama/m", { tools, toolChoice: "none" })).not.toHaveProperty("tools");
  });
});

describe("an output schema", () => {
  const outputSchema = {
    type: "object",
    properties: { minimum: { type: "number", minimum: 1 } },
    required: ["minimum"],
  };
  const closed = { ...outputSchema, properties: { minimum: { type: "number" } }, additionalProperties: false };

  test("goes to providers that can combine it with tools", async () => {
    const fields = { tools, outputSchema };
    expect((await bodyOf("openai/gpt-5", fields)).text.format).toEqual({
      type: "json_schema",
      name: "output",
      schema: closed,
      strict: true,
    });
    expect((await bodyOf("anthropic/claude-opus-4-6", fields)).output_config.format.schema).toEqual(closed);
    expect((await bodyOf("gemini", fields)).generationConfig.responseJsonSchema).toEqual(outputSchema);
    for (const ref of ["llamacpp/m", "google/gemini-2.5-pro", "anthropic/claude-3-7-sonnet"]) {
      expect((await sent(ref, fields)).raw).not.toContain("minimum");
    }
  });

  test("is not strict when it has optional or free fields", async () => {
    for (const schema of [{ ...outputSchema, required: [] }, { type: "object" }]) {
      expect((await bodyOf("llamacpp/m", { outputSchema: schema })).response_format.json_schema).toMatchObject({
        schema,
        strict: false,
      });
    }
  });
});

describe("parameters", () => {
  const fields = { tools, thinking: "low", maxOutputTokens: 5000, sampling: { temperature: 0 } };

  test("the config's are merged in, and never replace the history", async () => {
    const params = { reasoning: { summary: null }, service_tier: "flex", input: [], tools: [{ type: "web_search" }] };
    const body = await bodyOf(modelOf("openai-responses", {}, { params }), fields);
    expect(body).toMatchObject({
      service_tier: "flex",
      input: [{}],
      tools: [{ name: "read" }, { type: "web_search" }],
    });
    expect(body.reasoning).toEqual({ effort: "low" });
  });

  test.each([
    ["openai-chat", "stream_options", "stream_options"],
    ["openai-chat", "include_usage", "stream_options"],
    ["openai-chat", "stream", "stream"],
    ["openai-responses", "reasoning.summary", "summary"],
    ["openai-responses", "tools.0.strict", "strict"],
    ["anthropic", "cache_control", "cache_control"],
    ["gemini", "temperature", "temperature"],
    ["gemini", "generation_config.thinking_config", "thinking"],
  ])("%s drops %s", async (api, name, gone) => {
    const changed = { ...fields, parameters: { [name]: null } };
    expect(await sendsParameter(requestOf(api, fields), name)).toBe(true);
    expect((await sent(api, changed)).raw).not.toContain(gone);
    expect(await sendsParameter(requestOf(api, changed), name)).toBe(false);
  });

  test("are renamed and lowered, and the request itself is never dropped", async () => {
    const parameters = {
      max_completion_tokens: { value: 9 },
      max_tokens: { rename: "max_completion_tokens" },
      model: null,
      messages: null,
      tools: null,
      path: null,
    };
    const body = await bodyOf("openai-chat", { ...fields, parameters });
    expect(body).toMatchObject({
      max_completion_tokens: 9,
      model: "m",
      messages: [{}],
      tools: [{ function: tools[0] }],
    });
    expect(body).not.toHaveProperty("max_tokens");
    expect(await sendsParameter(requestOf("openai-chat", fields), "tools")).toBe(false);
  });
});

test.each([
  [
    "anthropic/m",
    {},
    "https://api.anthropic.com/v1/messages",
    { "x-api-key": "key-12345678", "anthropic-version": "2023-06-01" },
  ],
  [
    "google/models/m",
    {},
    "https://generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent?alt=sse",
    { "x-goog-api-key": "key-12345678" },
  ],
  [
    "azure/m",
    { baseUrl: "https://a.example/?api-version=preview" },
    "https://a.example/openai/v1/responses?api-version=preview",
    { "api-key": "key-12345678" },
  ],
  [
    "groq/m",
    { headers: { Authorization: "Own" } },
    "https://api.groq.com/openai/v1/chat/completions",
    { authorization: "Own" },
  ],
])("%s has its URL and key header", async (ref, provider, url, headers) => {
  expect(await sent(modelOf(ref, provider))).toMatchObject({ url, headers });
});
