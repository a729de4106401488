import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs, streamText } from "ai";
import fc from "fast-check";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test } from "vitest";
import { faults, scriptedProvider } from "../../src/testing/index.ts";
import { calls, latch, PIXEL } from "../gateway/harness.ts";
import { mount } from "./mounted.ts";

const baseURL = "https://shop.test/api/v1";
const model = "keelson";
const user = (content) => ({ role: "user", content });
const parameters = { type: "object", properties: { what: { type: "string" } } };
const mark = { type: "ephemeral", ttl: "1h" };
const eventsIn = (text: string) => [...text.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data));

const CLIENTS = {
  "Chat Completions": (fetch) => createOpenAI({ baseURL, apiKey: "none", fetch }).chat(model),
  Responses: (fetch) => createOpenAI({ baseURL, apiKey: "none", fetch }).responses(model),
  Messages: (fetch) => createAnthropic({ baseURL, apiKey: "none", fetch })(model),
};

describe.each(Object.entries(CLIENTS))("%s", (_, connect) => {
  test.each(["openai-chat", "openai-responses", "anthropic", "gemini"])(
    "finishes a job over %s, which fails midway",
    async (api) => {
      for (const ask of [generateText, streamText]) {
        const first = { reasoning: "Signed thought.", text: "Looking.", ...calls("weather", "Oslo") };
        const last = { text: "Rain.", usage: { input: 50, output: 2 } };
        const broken = faults.cut({ reasoning: "Lost thought.", text: "Lost words" });
        const { fetchAs, provider } = await mount([broken, first, broken, last], { api });
        const tools = { weather: { inputSchema: jsonSchema(parameters), execute: ({ what }) => `wet in ${what}` } };
        const result = await ask({
          model: connect(fetchAs("bob")),
          prompt: "Weather?",
          tools,
          stopWhen: stepCountIs(3),
          maxOutputTokens: 9000,
        });
        expect((await result.steps).map(({ text }) => text)).toEqual(["Looking.", "Rain."]);
        expect((await result.usage).inputTokens).toBe(50);
        const { body, messages } = provider.requests.at(-1);
        expect(messages.map(({ text }) => text)).toEqual(["Weather?", "Looking.", "wet in Oslo"]);
        expect(JSON.stringify(body)).not.toContain("Lost");
        if (api === "anthropic") expect(body.messages[1].content[0]).toMatchObject({ thinking: "Signed thought." });
        expect(provider.requests.filter(({ rejected }) => rejected)).toEqual([]);
      }
    },
  );

  test("carries a PDF", async () => {
    const { fetchAs, provider } = await mount(["Read."], { api: "anthropic" });
    const data = Buffer.from("%PDF-1.4 a page");
    const content = [
      { type: "text", text: "See." },
      { type: "file", data, mediaType: "application/pdf", filename: "a.pdf" },
    ];
    await generateText({ model: connect(fetchAs("bob")), messages: [user(content)], maxOutputTokens: 9 });
    expect(provider.requests[0].body.messages[0].content[1]).toMatchObject({
      type: "document",
      source: { data: data.toString("base64") },
    });
  });
});

test("files reach a run by /v1/runs and useChat", async () => {
  const { as, result, provider } = await mount(() => "Read.");
  const url = `data:text/plain;base64,${btoa("Total: 4711")}`;
  await result((await as("ann")("/v1/runs", { prompt: "See.", files: [{ url, name: "a.txt" }] })).body.runId);
  await as("ann")("/v1/ui/chat", {
    messages: [{ role: "user", parts: [{ type: "file", mediaType: "text/plain", url }] }],
  });
  expect(provider.requests.map(({ text }) => text.includes("Total: 4711"))).toEqual([true, true]);
  expect((await as("ann")("/v1/runs", { prompt: "See.", files: ["/etc/hostname"] })).status).toBe(400);
});

describe("what a client sends", () => {
  const claude = {
    model,
    max_tokens: 8000,
    top_k: 5,
    thinking: { type: "enabled", budget_tokens: 3000 },
    system: [
      { type: "text", text: "One.", cache_control: mark },
      { type: "text", text: "Two." },
    ],
    tools: [
      { name: "weather", input_schema: parameters, strict: true },
      { type: "web_search_20250305", name: "web_search" },
    ],
    messages: [
      user([
        { type: "text", text: "Hi.", cache_control: mark },
        { type: "text", text: "Well?" },
      ]),
    ],
  };

  test("reaches a provider of its protocol intact", async () => {
    const { as, provider } = await mount(["Fine."], { api: "anthropic" });
    await as("root")("/v1/messages", claude, { "anthropic-beta": "something-new" });
    const [{ body, headers }] = provider.requests;
    expect(body).toMatchObject({ ...claude, model: body.model });
    expect([JSON.stringify(body).match(/cache_control/g).length, headers["anthropic-beta"]]).toEqual([
      2,
      "something-new",
    ]);
  });

  test("in Chat Completions too, down to a message's name and an image's detail", async () => {
    const { as, provider } = await mount(["Fine."]);
    const messages = [{ ...user([{ type: "image_url", image_url: { url: PIXEL, detail: "low" } }]), name: "ann" }];
    await as("bob")("/v1/chat/completions", { model, messages, logit_bias: { 7: 1 } });
    expect(provider.requests[0].body).toMatchObject({ messages, logit_bias: { 7: 1 } });
  });

  test("is dropped for another protocol, with a notice", async () => {
    const { as, provider } = await mount(["Fine."]);
    const { headers } = await as("root")("/v1/messages", claude);
    expect(headers.get("x-keelson-notice")).toMatch(/top_k, strict, the tool web_search/);
    expect(JSON.stringify(provider.requests[0].body)).not.toMatch(/top_k|cache_control|web_search/);
  });

  test.each([
    ["novelty", { novelty: 1 }],
    ["tools.0.function.novelty", { tools: [{ function: { name: "weather", novelty: 1 } }] }],
  ])("is dropped when the provider refuses %s", async (name, more) => {
    const { as } = await mount(({ body }) =>
      JSON.stringify(body).includes("novelty") ? faults.badRequest(`Unknown parameter: '${name}'.`) : "Fine.",
    );
    expect((await as("bob")("/v1/chat/completions", { model, messages: [user("Hi.")], ...more })).status).toBe(200);
  });

  test("needs admin if it uses the provider's own tools or storage", async () => {
    const { as, provider } = await mount([]);
    for (const [path, more] of [
      ["/v1/messages", claude],
      ["/v1/messages", { messages: [user([{ type: "document", source: { type: "file", file_id: "f" } }])] }],
      ["/v1/responses", { input: "Hi.", tools: [{ type: "file_search", vector_store_ids: ["v"] }] }],
      ["/v1/responses", { input: "Hi.", conversation: "c" }],
      ["/v1/chat/completions", { messages: [user([{ type: "file", file: { file_id: "f" } }])] }],
      ["/v1/runs", { model: undefined, prompt: "Hi.", providerTools: { scripted: [{ type: "web_search" }] } }],
    ]) {
      expect([more, (await as("bob")(path, { model, ...more })).status]).toEqual([more, 403]);
    }
    expect(provider.requests).toEqual([]);
  });

  test("or the tenant's own key, and then reaches no provider that has the operator's", async () => {
    const operators = await scriptedProvider({ api: "anthropic", script: () => "The operator's." });
    onTestFinished(() => operators.close());
    const own = await scriptedProvider({ api: "anthropic", script: ["Searched.", faults.badRequest()] });
    onTestFinished(() => own.close());
    const providers = { shared: operators.providerConfig, own: own.providerConfig };
    const config = { model: "shared/model", fallbacks: ["own/model"], providers };
    const { as } = await mount([], { config, tenants: () => ({ keys: { own: ["the-tenants-key"] } }) });
    expect((await as("bob")("/v1/messages", claude)).text).toContain("Searched.");
    expect((await as("bob")("/v1/messages", claude)).status).toBe(400);
    expect([operators.requests, own.requests[0].key]).toEqual([[], "the-tenants-key"]);
  });

  test("has the calls of a provider's tools as blocks only from an admin", async () => {
    const { as, provider } = await mount(() => "Fine.", { api: "openai-responses" });
    const input = [
      user("Hi."),
      { type: "web_search_call", id: "ws_theirs" },
      { role: "assistant", content: "Found." },
      user("Well?"),
    ];
    for (const caller of ["bob", "root"]) await as(caller)("/v1/responses", { model, input });
    expect(provider.requests.map(({ body }) => JSON.stringify(body).includes("ws_theirs"))).toEqual([false, true]);
  });
});

describe("Responses", () => {
  const connect = (fetch) => new OpenAI({ baseURL, apiKey: "none", fetch }).responses;

  test("go on from a previous one, in branches, for its tenant alone", async () => {
    const { fetchAs, provider, as } = await mount(({ index }) => `Reply ${index}.`);
    const responses = connect(fetchAs("bob"));
    const first = await responses.create({ model, input: "A", instructions: "Only once." });
    const second = await responses.stream({ model, input: "B", previous_response_id: first.id }).finalResponse();
    await responses.create({ model, input: "C", previous_response_id: first.id });
    const unkept = await responses.create({ model, input: "D", previous_response_id: second.id, store: false });
    expect(provider.requests.slice(2).map(({ system, messages }) => system + messages.map(({ text }) => text))).toEqual(
      ["A,Reply 0.,C", "A,Reply 0.,B,Reply 1.,D"],
    );
    const reference = [user("A"), { type: "item_reference", id: first.output[0].id }, user("E")];
    for (const [caller, more, status] of [
      ["bob", { input: [{ type: "item_reference", id: "rs_gone" }, ...reference] }, 200],
      ["bob", { previous_response_id: unkept.id }, 404],
      ...["eve", "loner"].flatMap((other) => [
        [other, { previous_response_id: first.id }, 404],
        [other, { input: reference }, 404],
      ]),
    ]) {
      expect((await as(caller)("/v1/responses", { model, input: "E", ...more })).status).toBe(status);
    }
    expect(provider.requests.at(-1).text).toContain("Reply 0.");
  });

  test("echo their request, and refuse a result for a call that was never made", async () => {
    const { fetchAs, provider } = await mount(({ index }) => (index === 0 ? { calls: [{ name: "look" }] } : "Fine."));
    const responses = connect(fetchAs("bob"));
    const tools = [{ type: "function", name: "look", parameters: { type: "object" } }];
    const asked = { model, tools, instructions: "Be brief.", parallel_tool_calls: false };
    const first = await responses.create({ ...asked, input: "A" });
    expect(first).toMatchObject(asked);
    const answer = (call_id) =>
      responses.create({
        ...asked,
        previous_response_id: first.id,
        input: [{ type: "function_call_output", call_id, output: "Seen." }],
      });
    await expect(answer("nope")).rejects.toMatchObject({ status: 400, message: expect.stringContaining('"nope"') });
    expect(provider.requests).toHaveLength(1);
    expect((await answer(first.output[0].call_id)).output_text).toBe("Fine.");
  });

  test("are retrieved as they were given, until an admin deletes them", async () => {
    const reply = { reasoning: "Hm.", text: "Patching.", calls: [{ name: "patch", args: { input: "+x" } }] };
    const { fetchAs, annsRun } = await mount(({ index }) => (index === 0 ? reply : "Fine."), { api: "anthropic" });
    const [bob, root] = ["bob", "root"].map((name) => connect(fetchAs(name)));
    const tools = [{ type: "custom", name: "patch" }];
    const given = await bob.create({ model, input: "A", tools, metadata: { job: "7" } });
    expect(given.output.map(({ type }) => type)).toEqual(["reasoning", "message", "custom_tool_call"]);
    expect([await bob.retrieve(given.id), await root.retrieve(given.id)]).toEqual([given, given]);
    await expect(bob.retrieve(given.id, { stream: true })).rejects.toMatchObject({ status: 400 });

    const input = [user("A"), { type: "item_reference", id: given.output[1].id }, user("B")];
    const unkept = await bob.create({ model, input, store: false });
    await root.delete(given.id);
    const { sessionId } = await annsRun();
    for (const ask of [
      () => bob.retrieve(unkept.id),
      () => bob.retrieve(given.id),
      () => bob.create({ model, input }),
      () => root.delete(given.id),
      () => root.delete(sessionId),
    ]) {
      await expect(ask()).rejects.toMatchObject({ status: 404 });
    }
  });

  test("have custom tools and namespaces, on any model", async () => {
    const reply = {
      calls: [
        { name: "patch", args: { input: "+x" } },
        { name: "crm__find", args: {} },
      ],
    };
    const { as } = await mount([reply], { api: "anthropic" });
    const tools = [
      { type: "custom", name: "patch" },
      { type: "namespace", name: "crm", tools: [{ type: "function", name: "find" }] },
    ];
    expect((await as("bob")("/v1/responses", { model, input: "Go.", tools })).body.output).toMatchObject([
      { type: "custom_tool_call", name: "patch", input: "+x" },
      { type: "function_call", namespace: "crm", name: "find" },
    ]);
  });
});

test("each format fails in its own shape, before a stream and inside one", async () => {
  const { as } = await mount(() => faults.cut("Begun"), { config: { retries: { maxAttempts: 1 } } });
  const body = { model, stream: true, messages: [user("Hi.")] };
  expect((await as("stranger")("/v1/messages", body)).body).toMatchObject({
    type: "error",
    error: { type: "authentication_error" },
  });
  // Nothing can be retried, so the text is not held back.
  expect(eventsIn((await as("bob")("/v1/messages", body)).text).slice(-2)).toMatchObject([
    { delta: { text: expect.any(String) } },
    { type: "error", error: { type: "api_error", code: "retry_limit" } },
  ]);
  const { text } = await as("bob")("/v1/responses", { model, stream: true, input: "Hi." });
  expect(eventsIn(text).slice(-2)).toMatchObject([{ type: "error" }, { type: "response.failed" }]);
});

test("thinking is sent while the model is still at it", async () => {
  const { opened, open } = latch();
  const adapter = async (_, { onReasoning }) => {
    onReasoning("Hm.");
    await opened;
    return {
      reply: {
        content: [
          { type: "reasoning", text: "Hm." },
          { type: "text", text: "Yes." },
        ],
        finish: "stop",
      },
    };
  };
  const { fetchAs } = await mount([], { config: { model: "p/m", providers: { p: { adapter } } } });
  const types = [];
  for await (const { type } of streamText({
    model: CLIENTS.Messages(fetchAs("bob")),
    prompt: "Hi.",
    maxOutputTokens: 9,
  }).fullStream) {
    if (type === "reasoning-delta") open();
    if (type.endsWith("-start")) types.push(type);
  }
  expect(types).toEqual(["reasoning-start", "text-start"]);
});

test("the bill stands beside the usage, names are mapped, and tokens are counted", async () => {
  const usage = { input: 100, output: 5 };
  const config = { gateway: { models: { "claude-*": "keelson/agent/staff" } } };
  const { as, provider } = await mount(
    [
      { text: " ", usage },
      { text: "Fine.", usage },
    ],
    { config },
  );
  const body = { model: "claude-opus-9", messages: [user("word ".repeat(400))] };
  expect((await as("bob")("/v1/messages", body)).body.usage).toMatchObject({
    input_tokens: 100,
    billed: { input_tokens: 200 },
  });
  expect(provider.requests[0].system).toBe("Staff.");
  expect((await as("bob")("/v1/messages/count_tokens", body)).body.input_tokens).toBeGreaterThan(300);
});

test("no body is a 500", async () => {
  const { as } = await mount(() => "Fine.");
  const words = [
    "text",
    "image",
    "document",
    "tool_use",
    "tool_result",
    "thinking",
    "message",
    "reasoning",
    "function_call",
  ];
  const keys = [
    "type",
    "role",
    "content",
    "text",
    "source",
    "id",
    "name",
    "input",
    "call_id",
    "function",
    "tools",
    "summary",
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, "", "user", "assistant", "function", "namespace", ...words),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom(...keys), tie("value"), { maxKeys: 4 }),
    ),
  }));
  const block = fc
    .tuple(fc.constantFrom(...words), value)
    .map(([type, more]) => ({ ...(typeof more === "object" && more), type }));
  const item = fc.oneof(
    block,
    fc.record({ role: fc.constantFrom("user", "assistant"), content: fc.array(block, { maxLength: 2 }) }),
  );
  const path = fc.constantFrom("/v1/messages", "/v1/responses", "/v1/chat/completions");
  const property = fc.asyncProperty(path, item, fc.option(value), async (to, first, tool) => {
    const body = {
      model,
      [to === "/v1/responses" ? "input" : "messages"]: [first, user("Hi.")],
      tools: tool ? [tool] : [],
    };
    expect((await as("root")(to, body)).status).toBeLessThan(500);
  });
  await fc.assert(property, { seed: 16, numRuns: 400 });
});

test.each(["anthropic", "gemini"])("a text document alone reaches %s under its title", async (api) => {
  const { as, provider } = await mount(() => "Fine.", { api });
  const content = [
    { type: "document", title: "n.txt", source: { type: "text", media_type: "text/plain", data: "Ελλάδα" } },
  ];
  const { status } = await as("bob")("/v1/messages", { model, max_tokens: 100, messages: [{ role: "user", content }] });
  expect(status).toBe(200);
  expect(JSON.stringify(provider.requests[0].body)).toMatch(/n\.txt.*Ελλάδα|Ελλάδα.*n\.txt/);
});
