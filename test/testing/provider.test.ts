import OpenAI from "openai";
import { describe, expect, onTestFinished, test } from "vitest";
import { faults, scriptedProvider } from "../../src/testing/index.ts";

async function start(options) {
  const provider = await scriptedProvider(options);
  onTestFinished(() => provider.close());
  const post = (path, body, headers = {}) =>
    fetch(`${provider.url}${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  const client = new OpenAI({ baseURL: provider.url, apiKey: "scripted-key", maxRetries: 0 });
  return { provider, post, client };
}

const user = { role: "user", content: "Hi" };
const call = (id, args = "{}") => ({ id, type: "function", function: { name: "look", arguments: args } });
const calling = (...calls) => ({ role: "assistant", tool_calls: calls });
const result = (id) => ({ role: "tool", tool_call_id: id, content: "ok" });
const chat = (...messages) => ["/chat/completions", { model: "m", messages }];
const responses = (...input) => ["/responses", { model: "m", input }];
const claude = (...messages) => ["/messages", { model: "m", max_tokens: 9, messages }];
const gemini = (...contents) => ["/models/m:streamGenerateContent?alt=sse", { contents }];
const says = (role, ...parts) => ({ role, parts });
const asked = says("user", { text: "Hi" });
const answered = says("user", { functionResponse: { name: "look", response: { output: "ok" } } });
const functionCall = { name: "look", args: {} };

describe("OpenAI's own client", () => {
  const turn = { text: "Looking it up 🔎 right away", calls: [{ name: "look", args: { for: "a long enough value" } }] };

  test("reads a Chat Completions stream", async () => {
    const { client, provider } = await start({ script: [{ ...turn, usage: { input: 5, cacheRead: 2 } }] });
    const reply = await client.chat.completions.stream({ model: "m", messages: [user] }).finalChatCompletion();
    expect(reply.choices[0].message.content).toBe(turn.text);
    expect(JSON.parse(reply.choices[0].message.tool_calls[0].function.arguments)).toEqual(turn.calls[0].args);
    expect(reply.usage.prompt_tokens).toBe(7);
    expect(provider.requests).toMatchObject([{ key: "scripted-key", model: "m", text: "Hi" }]);
  });

  test("reads a Responses stream, whose reasoning goes back only to the same model", async () => {
    const { client } = await start({ script: [{ reasoning: "Hmm", text: "Hello" }, "Again"] });
    const ask = async (model, input) => {
      const events = [];
      for await (const event of await client.responses.create({ model, input, stream: true })) events.push(event);
      return events.at(-1).response.output;
    };
    const history = [user, ...(await ask("m", [user])), user];
    await expect(ask("other", history)).rejects.toThrow("invalid_encrypted_content");
    expect((await ask("m", history))[0].content[0].text).toBe("Again");
  });
});

test.each([
  ["an unanswered call", chat(user, calling(call("a")), user), "must be followed by tool messages"],
  ["a result with no call", chat(user, result("a")), "must be a response"],
  ["a repeated id", chat(user, calling(call("a")), result("a"), calling(call("a")), result("a")), "unique"],
  ["a long id", chat(user, calling(call("a".repeat(41))), result("a".repeat(41))), "40 characters"],
  ["cut arguments", chat(user, calling(call("a", '{"a":')), result("a")), "valid JSON"],
  ["an empty reply", chat(user, { role: "assistant", content: " " }, user), "non-empty"],
  ["half an emoji", chat({ role: "user", content: "\ud83d" }), "surrogate"],
  [
    "an unanswered item",
    responses(user, { type: "function_call", call_id: "a", name: "x", arguments: "{}" }),
    "followed",
  ],
  ["an id with a dot", claude(user, { role: "assistant", content: [{ type: "tool_use", id: "a.b" }] }), "pattern"],
  [
    "foreign thinking",
    claude(user, { role: "assistant", content: [{ type: "thinking", signature: "x" }] }),
    "signature",
  ],
  ["a prefill", claude(user, { role: "assistant", content: "So" }), "must end with a user"],
  ["an unsigned call", gemini(asked, says("model", { functionCall }), answered), "thought_signature"],
  ["a foreign signature", gemini(asked, says("model", { functionCall, thoughtSignature: "x" }), answered), "Corrupted"],
  ["a response with no call", gemini(asked, answered), "number of function response"],
])("%s is rejected, and uses no turn", async (_, [path, body], complaint) => {
  const { provider, post } = await start({ script: ["First"] });
  const response = await post(path, body);
  expect(response.status).toBe(400);
  expect(await response.text()).toContain(complaint);
  expect(provider.requests[0].rejected).toContain(complaint);
  expect(await (await post(...chat(user))).text()).toContain("First");
});

test.each([
  [chat({ role: "user", content: "word ".repeat(99) }), "context_length_exceeded"],
  [responses({ role: "user", content: "word ".repeat(99) }), "context_length_exceeded"],
  [claude({ role: "user", content: "word ".repeat(99) }), "prompt is too long: 127 tokens > 100"],
  [gemini(says("user", { text: "word ".repeat(99) })), "input token count (127) exceeds"],
])("a prompt over the window gets its protocol's error (%#)", async ([path, body], words) => {
  const { post } = await start({ script: [], contextWindow: 100 });
  expect(await (await post(path, body)).text()).toContain(words);
});

test("only the given keys are accepted", async () => {
  const { post } = await start({ script: ["Hello"], keys: ["good"] });
  expect((await post(...chat(user), { authorization: "Bearer bad" })).status).toBe(401);
  expect((await post(...chat(user), { authorization: "Bearer good" })).status).toBe(200);
});

test("faults of the connection happen on the socket", async () => {
  const { post, provider } = await start({ script: [faults.reset(), faults.cut("Half"), faults.stall("Then")] });
  await expect(post(...chat(user))).rejects.toThrow();
  expect(await (await post(...chat(user))).text()).toMatch(/"Half"},"finish_reason":null}]}\n\n$/);
  const stalled = (await post(...chat(user))).text();
  const dropped = expect(stalled).rejects.toThrow();
  await provider.close();
  await dropped;
});

test("a script that runs out or throws says so", async () => {
  const short = await start({ script: [] });
  expect(await (await short.post(...chat(user))).text()).toContain("no turn for request 1");
  const broken = await start({ script: () => Promise.reject(new Error("oops")) });
  expect(await (await broken.post(...chat(user))).text()).toContain("The script threw: oops");
});
