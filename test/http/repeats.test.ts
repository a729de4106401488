// Requests that are sent again, because their answer failed or never came.
import OpenAI from "openai";
import { expect, test } from "vitest";
import { faults, type ScriptedRequest } from "../../src/testing/index.ts";
import { calls, folder, latch, serve, TOKEN, until } from "../gateway/harness.ts";

const user = (content: string) => ({ role: "user" as const, content });
const inSession = { "x-session-id": "s" };
const retry = { "x-stainless-retry-count": "1" };
const tools = [{ type: "function", function: { name: "weather" } }];
const snow = { role: "tool", tool_call_id: "call_Oslo", content: "Snow" };
const said = (request?: ScriptedRequest) => request?.messages.map(({ text }) => text);

async function connect(...setup: Parameters<typeof serve>) {
  const gateway = await serve(...setup);
  const complete = async (body: object, headers: Record<string, string> = inSession, signal?: AbortSignal) => {
    const answer = await gateway.call("/v1/chat/completions", { model: "keelson", ...body }, headers, signal);
    return { ...answer, text: answer.body.choices?.[0].message.content };
  };
  return { ...gateway, complete };
}

/** An agent that acts and is then slow to answer, and a stock client whose first try times out at that point. */
async function timingOut(headers: Record<string, string>) {
  const { opened, open } = latch();
  const gateway = await serve(({ messages }) =>
    messages.length === 1 ? calls("note", "a") : opened.then(() => "Done."),
  );
  const timeout = new AbortController();
  void until(() => gateway.provider.requests.length === 2).then(() => timeout.abort());
  const openai = new OpenAI({
    baseURL: `${gateway.url}/v1`,
    apiKey: TOKEN,
    fetch(url, init) {
      if (!timeout.signal.aborted) return fetch(url, { ...init, signal: timeout.signal });
      open();
      return fetch(url, init);
    },
  });
  const completion = openai.chat.completions.create({ model: "keelson/agent", messages: [user("Go.")] }, { headers });
  return { ...gateway, completion };
}

test.each([{ "Idempotency-Key": "k" }, inSession, { "Idempotency-Key": "k", ...inSession }])(
  "the client's own retry gets the answer, and the tool runs once: %j",
  async (headers) => {
    const { completion, effects } = await timingOut(headers);
    expect([(await completion).choices[0]?.message.content, effects]).toEqual(["Done.", ["note a"]]);
  },
);

test("with no key and no session, a retry is refused once a tool has started", async () => {
  const { completion, effects } = await timingOut({});
  await expect(completion).rejects.toMatchObject({ status: 409, code: "already_started" });
  expect(effects).toEqual(["note a"]);
});

test("an unmarked repeat of a request that failed after a tool is refused, and a new request is not", async () => {
  const script = ({ messages }) => (messages.length === 1 ? calls("note", "a") : { fault: "contentPolicy" });
  const { call, effects } = await serve(script);
  const send = async (headers = {}) =>
    (await call("/v1/chat/completions", { model: "keelson/agent", messages: [user("Go.")] }, headers)).status;
  expect([await send(), await send(), effects.length]).toEqual([400, 409, 1]);
  expect([await send({ "x-stainless-retry-count": "0" }), effects.length]).toEqual([400, 2]);
});

test("a retry of a request that started no tool is run", async () => {
  const { complete } = await connect(["One.", "Two."]);
  const body = { model: "keelson/agent", messages: [user("Go.")] };
  expect([(await complete(body, {})).text, (await complete(body, retry)).text]).toEqual(["One.", "Two."]);
});

test("a completion's key outlives the gateway, and is for one body", async () => {
  const [stateDir, key, body] = [folder(), { "idempotency-key": "k" }, { messages: [user("Go.")] }];
  const before = await connect(["One."], { stateDir });
  await before.complete(body, key);
  await before.stop();
  const { complete, send, provider } = await connect([], { stateDir });
  expect((await complete(body, key)).text).toBe("One.");
  const stream = await send("/v1/chat/completions", { ...body, model: "keelson", stream: true }, key);
  expect(await stream.text()).toContain('"One."');
  expect([(await complete({ messages: [user("Stop.")] }, key)).status, provider.requests]).toEqual([409, []]);
});

test.each([{ id: "chat" }, {}, { id: "chat", trigger: "regenerate-message" }])(
  "a chat message with a key is one run: %j",
  async (chat) => {
    const { send, effects } = await serve([calls("note", "a"), "Done."]);
    const messages = (...texts: string[]) => texts.map((text) => ({ role: "user", parts: [{ type: "text", text }] }));
    const post = (text: string) =>
      send("/v1/ui/chat", { ...chat, messages: messages("Hello.", text) }, { "idempotency-key": "k" });
    const first = await (await post("Go.")).text();
    expect(first).toContain("Done.");
    expect([await (await post("Go.")).text(), (await post("Stop.")).status, effects]).toEqual([first, 409, ["note a"]]);
  },
);

test("a message whose run stopped is in the session once, however it is sent again", async () => {
  const { complete, provider } = await connect([faults.badRequest(), faults.badRequest(), "Fine."]);
  expect((await complete({ messages: [user("1")] })).status).toBe(400);
  expect((await complete({ messages: [user("1")] })).status).toBe(400);
  expect((await complete({ messages: [user("1"), user("2")] })).text).toBe("Fine.");
  expect(provider.requests.map((request) => said(request)?.join("\n\n"))).toEqual(["1", "1", "1\n\n2"]);
});

test("a message that has its answer can be said again, unless it is a retry", async () => {
  const { complete } = await connect(["One.", "Two."]);
  const texts = [];
  for (const more of [{}, {}, retry]) {
    texts.push((await complete({ messages: [user("Yes.")] }, { ...inSession, ...more })).text);
  }
  expect(texts).toEqual(["One.", "Two.", "Two."]);
});

test("tool calls and tool results can be sent again, after a failure and after the answer", async () => {
  const answer = { text: "Cold.", usage: { input: 7, output: 1 } };
  const script = [{ text: "Looking.", ...calls("weather", "Oslo") }, faults.badRequest(), answer];
  const { complete, provider, call } = await connect(script);
  const asked = await complete({ tools, messages: [user("Weather?")] });
  expect((await complete({ tools, messages: [user("Weather?")] })).body.choices).toEqual(asked.body.choices);
  expect((await call("/v1/sessions/s")).body.openRuns).toEqual([]);

  const body = { tools, messages: [user("Weather?"), asked.body.choices[0].message, snow, user("Hurry.")] };
  expect((await complete(body)).status).toBe(400);
  for (const _ of ["resumed", "stored"]) {
    expect(await complete(body)).toMatchObject({ text: "Cold.", body: { usage: { total_tokens: 8 } } });
  }
  expect(said(provider.requests.at(-1))).toEqual(["Weather?", "Looking.", "Snow", "Hurry."]);
  expect(provider.requests).toHaveLength(3);
  const stray = await complete({ tools, messages: [{ ...snow, tool_call_id: "other" }] });
  expect([stray.status, stray.body.error.message]).toEqual([400, expect.stringMatching(/No call .* waits/)]);
});

test("a request with tool results has its own options", async () => {
  const { complete, provider } = await connect([calls("weather", "Oslo"), '{"cold":true}']);
  const system = (content: string) => ({ role: "system", content });
  await complete({ tools, messages: [system("Old."), user("Weather?")], temperature: 1, tool_choice: "required" });
  const options = { temperature: 0, tool_choice: "none", max_tokens: 400, response_format: { type: "json_object" } };
  const { text } = await complete({ tools, messages: [system("New."), snow], model: "scripted/other", ...options });
  expect(text).toBe('{"cold":true}');
  const body = { model: "other", temperature: 0, tool_choice: "none" };
  expect(provider.requests[1]).toMatchObject({ system: expect.stringMatching(/^New\..*JSON/s), body });
  expect(JSON.stringify(provider.requests[1]?.body)).toMatch(/tokens":400/);
});

test("a completion keeps its place in its session's queue", async () => {
  const { opened, open } = latch();
  const { complete, submit, result, call, provider } = await connect(() => opened.then(() => "-"));
  for (const prompt of ["1", "2"]) await submit(prompt);
  const third = complete({ messages: [user("3")] });
  await until(async () => (await call("/v1/sessions/s")).body.openRuns.length === 3);
  const fourth = await submit("4");
  open();
  await Promise.all([third, result(fourth)]);
  expect(said(provider.requests.at(-1))?.join("")).toBe("1-2-3-4");
});

test("a client that hangs up ends its session's run", async () => {
  const { complete, provider, call } = await connect([faults.stall()]);
  const hangUp = new AbortController();
  const completion = complete({ messages: [user("Go.")] }, inSession, hangUp.signal).catch(() => {});
  await until(() => provider.requests.length === 1);
  hangUp.abort();
  await completion;
  await until(async () => (await call("/v1/sessions/s")).body.status === "aborted");
});
