import OpenAI from "openai";
import { expect, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { calls, latch, PIXEL, serve, TOKEN, until } from "../gateway/harness.ts";

async function connect(...setup: Parameters<typeof serve>) {
  const gateway = await serve(...setup);
  const openai = new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: TOKEN });
  return { ...gateway, openai, chat: openai.chat.completions };
}

const ask = (content: string, model = "keelson") => ({ model, messages: [{ role: "user" as const, content }] });
const inSession = { headers: { "X-Session-Id": "s" } };
const live = { headers: { "X-Keelson-Stream": "live" } };
const parameters = { type: "object", properties: { what: { type: "string" } } };
const weather = { type: "function" as const, function: { name: "weather", description: "The weather", parameters } };

test("a completion has the answer and the usage, and leaves nothing behind", async () => {
  const usage = { input: 70, cacheRead: 30, output: 5 };
  const setup = { config: { system: "The server's own." } };
  const { chat, provider, call } = await connect([faults.overloaded(), { text: "A dot.", usage }], setup);
  const completion = await chat.create({
    model: "keelson",
    temperature: 0.2,
    stop: "END",
    seed: null,
    user: "someone",
    messages: [
      { role: "developer", content: "Be brief." },
      {
        role: "user",
        content: [
          { type: "text", text: "What is it?" },
          { type: "image_url", image_url: { url: PIXEL } },
        ],
      },
    ],
  });
  expect(completion).toMatchObject({
    object: "chat.completion",
    choices: [{ message: { role: "assistant", content: "A dot." }, finish_reason: "stop" }],
    usage: {
      prompt_tokens: 100,
      completion_tokens: 5,
      total_tokens: 105,
      prompt_tokens_details: { cached_tokens: 30 },
    },
  });
  const body = { temperature: 0.2, stop: ["END"] };
  expect(provider.requests[1]).toMatchObject({ system: "Be brief.", tools: [], messages: [{ images: 1 }], body });
  expect((await call("/v1/sessions")).body.sessions).toEqual([]);
});

test("a stream holds nothing of a call that failed, and joins one that was cut short", async () => {
  const { chat } = await connect([faults.cut("Wrong start"), { text: "Right ", finish: "length" }, "answer."]);
  const stream = chat.stream({ ...ask("Go."), stream_options: { include_usage: true } });
  const { choices, usage } = await stream.finalChatCompletion();
  expect(choices).toMatchObject([{ message: { content: "Right answer." }, finish_reason: "stop" }]);
  expect(usage?.total_tokens).toBeGreaterThan(0);
});

test("a stream is kept alive while the model is slow", async () => {
  const { opened, open } = latch();
  const { send } = await connect(() => opened.then(() => "Late."));
  const response = await send("/v1/chat/completions", { ...ask("Go."), stream: true });
  open();
  expect(await response.text()).toMatch(/^: keep-alive\n\n.*"Late\.".*data: \[DONE\]\n\n$/s);
});

test("a live stream sends text at once, and fails if it must take some back", async () => {
  const { chat } = await connect([
    faults.stall("Early"),
    faults.overloaded(),
    faults.cut("Wrong start"),
    "Never sent.",
  ]);
  for await (const chunk of await chat.create({ ...ask("Go."), stream: true }, live)) {
    if (chunk.choices[0]?.delta.content) break;
  }
  await expect(chat.stream(ask("Go."), live).finalContent()).rejects.toMatchObject({ code: "text_discarded" });
});

test.each([
  ["stateless", {}, false],
  ["stateless, streaming", {}, true],
  ["in a session", inSession, false],
  ["in a session, streaming", inSession, true],
])("the client's own agent loop runs its own tools: %s", async (_, options, stream) => {
  const usage = { input: 10, output: 1 };
  const script = [
    { text: "Looking.", ...calls("weather", "Oslo", "Rome"), usage },
    { text: "Both fine.", usage },
  ];
  const { chat, provider } = await connect(script);
  const tool = { ...weather.function, parse: JSON.parse, function: ({ what }: { what: string }) => `${what} is fine` };
  const request = { ...ask("Weather?"), tools: [{ type: "function" as const, function: tool }] };
  const streaming = { stream: true as const, stream_options: { include_usage: true } };
  const run = stream ? chat.runTools({ ...request, ...streaming }, options) : chat.runTools(request, options);
  expect(await run.finalContent()).toBe("Both fine.");
  expect(run.allChatCompletions()[0]?.choices).toMatchObject([
    { message: { content: "Looking." }, finish_reason: "tool_calls" },
  ]);
  expect((await run.totalUsage()).total_tokens).toBe(22);
  expect(provider.requests[1]).toMatchObject({
    tools: ["weather"],
    messages: [{ text: "Weather?" }, { text: "Looking." }, { text: "Oslo is fine" }, { text: "Rome is fine" }],
  });
});

test("a session takes a message that follows the tool's result", async () => {
  const { chat, provider } = await connect((request) => (request.index ? "Noted." : calls("weather", "Oslo")));
  await chat.create({ ...ask("Weather?"), tools: [weather] }, inSession);
  const result = { role: "tool" as const, tool_call_id: "call_Oslo", content: "Snow" };
  await chat.create({ model: "keelson", tools: [weather], messages: [result, ...ask("Hurry.").messages] }, inSession);
  expect(provider.requests.at(-1)?.text).toMatch(/Snow.*Hurry\./s);
});

test("a session remembers, whether or not the client repeats the conversation", async () => {
  const { chat, provider } = await connect(["One.", "Two.", "Three."]);
  await chat.create(ask("1"), inSession);
  const repeated = [...ask("1").messages, { role: "assistant" as const, content: "One." }, ...ask("2").messages];
  await chat.create({ model: "keelson", messages: repeated }, inSession);
  await chat.create(ask("3"), inSession);
  expect(provider.requests[2]?.messages.map(({ text }) => text)).toEqual(["1", "One.", "2", "Two.", "3"]);
});

test("a broken history is repaired", async () => {
  const { chat, provider } = await connect(["Fine."], { api: "anthropic" });
  const unanswered = { id: "a|b", type: "function" as const, function: { name: "weather", arguments: "{cut" } };
  const messages = [
    ...ask("Weather?").messages,
    { role: "assistant" as const, content: null, tool_calls: [unanswered] },
    { role: "tool" as const, tool_call_id: "nobody", content: "stray" },
    ...ask("Well?").messages,
  ];
  expect((await chat.create({ model: "keelson", messages, tools: [weather] })).choices[0]?.message.content).toBe(
    "Fine.",
  );
  expect(provider.requests.map(({ rejected }) => rejected)).toEqual([undefined]);
});

test("only keelson/agent runs the server's tools", async () => {
  const step = { text: "Noting.", ...calls("note", "a") };
  const { chat, effects } = await connect([step, "No such tool.", step, "Done."]);
  await chat.create(ask("Go."));
  expect(effects).toEqual([]);
  expect(await chat.stream(ask("Go.", "keelson/agent")).finalContent()).toBe("Noting.\n\nDone.");
  expect(effects).toEqual(["note a"]);
});

test("an agent's call that needs approval is an error, and in a session can still be approved", async () => {
  const { chat, effects, call, result } = await connect([calls("launch", "a"), calls("launch", "b"), "Done."]);
  await expect(chat.create(ask("Go.", "keelson/agent"))).rejects.toThrow(/^409 .*X-Session-Id/);
  await expect(chat.create(ask("Go.", "keelson/agent"), inSession)).rejects.toMatchObject({ code: "approval_needed" });
  const { currentRunId } = (await call("/v1/sessions/s")).body;
  await call(`/v1/runs/${currentRunId}/approvals`, { approved: true });
  expect([(await result(currentRunId)).text, effects]).toEqual(["Done.", ["launch b"]]);
});

test("max_tokens cuts the answer, and a schema is held to", async () => {
  const { chat } = await connect([{ text: "Cut", finish: "length" }, "Not JSON", 'Here: {"what": "x"}']);
  const cut = await chat.create({ ...ask("Go."), max_tokens: 1 });
  expect(cut.choices).toMatchObject([{ message: { content: "Cut" }, finish_reason: "length" }]);
  const response_format = { type: "json_schema" as const, json_schema: { name: "thing", schema: parameters } };
  expect(await chat.stream({ ...ask("Go."), response_format }).finalContent()).toBe('{"what":"x"}');
});

test("errors are the client's own classes, and it does not repeat a run that failed", async () => {
  const { chat, url, provider } = await connect([faults.badRequest("No."), faults.auth()]);
  const stranger = new OpenAI({ baseURL: `${url}/v1`, apiKey: "wrong" });
  await expect(stranger.models.list()).rejects.toThrow(OpenAI.AuthenticationError);
  await expect(chat.create(ask("Go.", "gpt-0"))).rejects.toMatchObject({ status: 404, code: "model_not_found" });
  await expect(chat.create({ model: "keelson", messages: [] })).rejects.toThrow(OpenAI.BadRequestError);
  const unasked = { model: "keelson", messages: [{ role: "assistant" as const, content: "Hello." }] };
  await expect(chat.create(unasked)).rejects.toThrow(/must end with a user message/);
  await expect(chat.create({ ...ask("Go."), n: 2 })).rejects.toThrow(/n must be 1/);
  await expect(chat.create(ask("Go."))).rejects.toMatchObject({ status: 400, type: "invalid_request_error" });
  await expect(chat.stream(ask("Go.")).finalContent()).rejects.toMatchObject({ code: "auth" });
  expect(provider.requests).toHaveLength(2);
});

test("models are listed, and a configured one answers to its bare id", async () => {
  const { openai, chat, provider } = await connect(["Hello."]);
  expect((await openai.models.list()).data.map(({ id }) => id)).toEqual(["keelson", "keelson/agent", provider.model]);
  expect((await openai.models.retrieve("keelson/agent")).id).toBe("keelson/agent");
  const bare = provider.model.replace("scripted/", "");
  expect((await chat.create(ask("Hi.", bare))).choices[0]?.message.content).toBe("Hello.");
});

test("a client that hangs up ends its completion", async () => {
  const { chat, provider, logged } = await connect([faults.stall()]);
  const hangUp = new AbortController();
  const completion = chat.create(ask("Go."), { signal: hangUp.signal }).catch(() => {});
  await until(() => provider.requests.length === 1);
  hangUp.abort();
  await completion;
  await until(() => logged.some((line) => line.includes('"status":"aborted"')));
});
