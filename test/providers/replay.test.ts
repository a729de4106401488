import { describe, expect, test } from "vitest";
import { chatSays, claudeSays, hosted, refuses, toolNamed } from "./hosted.ts";
import {
  assistant,
  bodyOf,
  call,
  chunk,
  frames,
  image,
  modelOf,
  parts,
  received,
  result,
  text,
  user,
} from "./support.ts";

const SONNET = "anthropic/claude-sonnet-5-5";
const DONE = claudeSays([text("Done.")]);
const uses = (input = {}, id = "t1") => ({ type: "tool_use", id, name: "look", input });
const thinks = (thinking) => ({ type: "thinking", thinking, signature: `signed ${thinking}` });
const blocksOf = (body) => body.messages.flatMap((message) => message.content);

describe("a pause", () => {
  const search = (id) => ({ type: "server_tool_use", id, name: "web_search", input: { query: "tides" } });
  const page = { url: "https://tides.example", encrypted_content: "SEALED" };
  const found = (id) => ({ type: "web_search_tool_result", tool_use_id: id, content: [page] });
  const paused = (...content) => claudeSays(content, "pause_turn", { input_tokens: 950_000 });

  test("of Claude's goes on from its whole message, and the searches do not count as context", async () => {
    const cited = { ...text("High "), citations: [{ url: page.url, encrypted_index: "I" }] };
    const [first, second] = [[search("s1")], [found("s1"), cited, search("s2")]];
    const { run, bodies } = await hosted(SONNET, [
      paused(...first),
      paused(...second),
      claudeSays([found("s2"), text("at six.")]),
    ]);
    expect(await run()).toMatchObject({ status: "completed", text: "High at six.", recoveries: [] });
    expect(bodies[2].messages.slice(1)).toEqual([{ role: "assistant", content: [...first, ...second] }]);
  });

  test("keeps a call that streamed in pieces, and a citation", async () => {
    const delta = (index, delta) => ({ type: "content_block_delta", index, delta });
    const { reply, seen } = await received(
      "anthropic",
      frames([
        { type: "content_block_start", index: 0, content_block: { ...search("s1"), input: {} } },
        ...['{"query":', '"tides"}'].map((partial_json) => delta(0, { type: "input_json_delta", partial_json })),
        { type: "content_block_start", index: 1, content_block: text("") },
        delta(1, { type: "citations_delta", citation: page }),
        delta(1, { type: "text_delta", text: "Six." }),
        { type: "message_delta", delta: { stop_reason: "pause_turn", container: { id: "box" } } },
        { type: "message_stop" },
      ]),
    );
    expect(reply.content.map((part) => part.opaque)).toEqual([search("s1"), { citations: [page] }]);
    expect([reply.resume, seen.reasoning]).toEqual([{ container: "box" }, ""]);
  });

  test("that the user talks over leaves no open call", async () => {
    const { run, bodies } = await hosted(SONNET, [claudeSays([search("s1")], "pause_turn"), DONE]);
    await run({ limits: { maxSteps: 1 } });
    expect((await run({ prompt: "Never mind." })).text).toBe("Done.");
    expect(blocksOf(bodies[1]).map(({ type }) => type)).toEqual(["text", "text", "text"]);
  });

  test("is told in words to another model", async () => {
    const first = claudeSays([search("s1"), found("s1")], "pause_turn");
    const config = {
      fallbacks: ["groq/m"],
      providers: { groq: { baseUrl: "http://127.0.0.1:9", keys: ["key-87654321"] } },
    };
    const { run, bodies } = await hosted(SONNET, [first, refuses("Not found", 404), chatSays("Done.")], { config });
    expect((await run()).text).toBe("Done.");
    expect(bodies[2].messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
    expect(bodies[2].messages[1].content).toMatch(/^(?!.*SEALED).*web_search.*tides\.example/s);
  });

  test("of Gemini's repeats the request with the token, and joins the texts", async () => {
    const [candidate] = parts([{ text: "High a" }], "CONTINUATION").candidates;
    const first = [{ candidates: [{ ...candidate, continuationToken: "T" }] }];
    const { run, bodies } = await hosted("google/gemini-3.8-flash", [first, [parts([{ text: "t six." }], "STOP")]]);
    expect((await run()).text).toBe("High at six.");
    expect(bodies[1]).toEqual({ ...bodies[0], continuationToken: "T" });
  });
});

describe("thinking that is bound to what came before it", () => {
  const tools = [toolNamed("look")];

  test("is dropped when it goes stale, and later thinking is kept", async () => {
    const stale = refuses(
      "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
    );
    const script = [claudeSays([thinks("old"), text("Hi.")]), stale, claudeSays([thinks("new"), uses()]), DONE];
    const { run, bodies } = await hosted(SONNET, script, { tools });
    await run({ system: "Monday." });
    expect((await run({ system: "Tuesday." })).recoveries).toMatchObject([{ action: "portable_history" }]);
    expect(blocksOf(bodies[3]).flatMap((block) => block.thinking ?? [])).toEqual(["new"]);
  });

  test("is not made stale by a forced choice", async () => {
    const { run, bodies } = await hosted(SONNET, [claudeSays([thinks("plan"), uses()]), DONE], { tools });
    await run({ system: "Be brief.", toolChoice: { name: "look" }, thinking: "off" });
    expect([bodies[0].tool_choice, bodies[0].system]).toEqual([undefined, bodies[1].system]);
    expect(bodies[0].messages[0].content[1].text).toContain("look");
    expect(bodies[1].messages[0]).toEqual(bodies[0].messages[0]);
  });
});

test("Claude sees plain parameter names throughout, and the tool its own", async () => {
  const given = [];
  const properties = { "a[b]": { type: "string" }, a_b: { type: "string" }, $top: { type: "integer" } };
  const tool = toolNamed("look", { type: "object", properties, required: ["$top"] }, (args) =>
    String(given.push(args)),
  );
  const shown = { a_b_2: "x", a_b: "y", top: 1 };
  const { run, bodies } = await hosted(SONNET, [claudeSays([uses(shown)]), DONE], { tools: [tool] });
  await run();
  expect(Object.keys(bodies[0].tools[0].input_schema.properties)).toEqual(Object.keys(shown));
  expect(bodies[0].tools[0].input_schema.required).toEqual(["top"]);
  expect(given).toEqual([{ "a[b]": "x", a_b: "y", $top: 1 }]);
  expect(blocksOf(bodies[1])[1].input).toEqual(shown);
});

test("a failed tool's image follows Claude's results", async () => {
  const body = await bodyOf("anthropic", {
    messages: [user("Go"), assistant([call("a")]), result("a", [text("No"), image], true)],
  });
  expect(body.messages[2].content).toMatchObject([
    { content: "No", is_error: true },
    { type: "text" },
    { type: "image" },
  ]);
});

test.each([
  ["vllm/m", ["own.id:0", expect.stringMatching(/^\w{9}$/)]],
  ["vllm/Kimi-K2.6", ["functions.read:0", "functions.read:1"]],
])("%s gets call ids that it can read", async (ref, ids) => {
  const messages = [
    user("Go"),
    assistant([call("own.id:0")]),
    result("own.id:0"),
    assistant([call("other.id:0")], "there"),
    result("other.id:0"),
  ];
  const sent = (await bodyOf(modelOf(ref), { messages })).messages;
  expect(sent.flatMap((message) => message.tool_calls?.[0].id ?? [])).toEqual(ids);
  expect(sent.flatMap((message) => message.tool_call_id ?? [])).toEqual(ids);
});

test("Mistral gets its reasoning back as a chunk", async () => {
  const content = [{ type: "thinking", thinking: [text("Hmm.")] }, text("Hi.")];
  const { run, bodies } = await hosted("mistral/m", [[chunk({ content }, "stop")], chatSays("Done.")]);
  await run();
  await run();
  expect(bodies[1].messages[1]).toEqual({ role: "assistant", content });
});

test("an empty reasoning item is not content", async () => {
  const added = { type: "response.output_item.added", output_index: 0, item: { type: "reasoning", summary: [] } };
  expect((await received("openai-responses", frames([added]))).seen.progress).toBe(0);
});
