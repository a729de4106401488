import { classifyProviderError } from "@keelson/policy";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callModel } from "../../src/providers/call.ts";
import { ERROR_LIMIT, REPLY_LIMIT } from "../../src/providers/response/response.ts";
import {
  APIS,
  assistant,
  chunk,
  frames,
  parts,
  received,
  requestOf,
  result,
  STREAMS,
  sent,
  serve,
  streamOf,
  user,
  watcher,
} from "./support.ts";

const CONTENT = [
  { type: "reasoning", text: "Hmm." },
  { type: "text", text: "Voilà 😀" },
  { type: "toolCall", id: "c1", name: "read", arguments: '{"path":"a"}' },
];
const OVERLOADED = { error: { type: "overloaded_error", message: "Overloaded" } };

describe.each(APIS)("%s", (api) => {
  const { events, wholeAt } = STREAMS[api];
  const half = frames(events.slice(0, 3)).join("");

  test("reads reasoning, text, a call and usage from a socket", async () => {
    const { ask } = await serve((res) => res.end(streamOf(api)));
    const observer = watcher();
    expect(await ask(api, observer)).toMatchObject({
      reply: { content: CONTENT, finish: "stop" },
      usage: { input: 10, output: 7, cacheRead: 20, cacheWrite: 0 },
    });
    expect(observer.seen).toMatchObject({ text: "Voilà 😀", reasoning: "Hmm." });
  });

  test("reads the same however the bytes are split and the lines end", async () => {
    const expected = await received(api, streamOf(api));
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom("\n", "\r\n", "\r"),
        fc.array(fc.nat(), { maxLength: 60 }),
        async (end, cuts) => {
          const bytes = Buffer.from(`\ufeff: hello\n\n${streamOf(api)}`.replaceAll("\n", end));
          const at = [0, ...cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b), bytes.length];
          expect(
            await received(
              api,
              at.slice(1).map((to, i) => bytes.subarray(at[i], to)),
            ),
          ).toEqual(expected);
        },
      ),
      { seed: 1 },
    );
    expect(
      await received(
        api,
        [...Buffer.from(streamOf(api))].map((byte) => Uint8Array.of(byte)),
      ),
    ).toEqual(expected);
  });

  test("gives no reply when cut at any byte before its end marker", async () => {
    const whole = Buffer.from(frames(events.slice(0, wholeAt)).join("").trimEnd());
    for (let length = 0; length < whole.length; length++) {
      const { error } = await received(api, [whole.subarray(0, length)]);
      expect(classifyProviderError(error).waitCanHelp).toBe(true);
    }
    expect((await received(api, [whole])).reply.content).toMatchObject(CONTENT);
  });

  test("never throws, whatever type a field has", async () => {
    const spoil = (value, field, junk) =>
      JSON.stringify(value, (key, inner) => (key !== "" && key === field ? junk : inner));
    const names = [...new Set([...JSON.stringify(events).matchAll(/"(\w+)":/g)].map((match) => match[1]))];
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...names),
        fc.constantFrom(null, 7, "x", [], {}, [null], true),
        async (field, junk) => {
          const { error, reply } = await received(
            api,
            frames(events.map((event) => (event === "[DONE]" ? event : spoil(event, field, junk)))),
          );
          if (error) expect(error.body).toMatch(/end marker/);
          else for (const part of reply.content) expect(typeof (part.text ?? part.arguments)).toBe("string");
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });

  test.each([
    ["an event", frames([OVERLOADED])[0]],
    ["a named event", `event: error\n${frames([OVERLOADED])[0]}`],
    ["bare JSON", JSON.stringify(OVERLOADED)],
    ["bare JSON on many lines", JSON.stringify(OVERLOADED, null, 2)],
    ["a field named error", `error: ${JSON.stringify(OVERLOADED)}\n\n`],
  ])("reports an error that comes mid-stream as %s", async (_, error) => {
    expect((await received(api, [half, error])).error).toEqual({ body: OVERLOADED });
  });

  test("reports an error or a web page sent with status 200", async () => {
    expect((await received(api, JSON.stringify(OVERLOADED))).error).toMatchObject({ status: 200, body: OVERLOADED });
    expect((await received(api, "<h1>Sign in</h1>")).error).toMatchObject({ status: 200, body: "<h1>Sign in</h1>" });
  });

  test("does not pass over a garbled event", async () => {
    const all = frames(events);
    expect((await received(api, all.toSpliced(2, 1, 'data: {"half\n\n'))).error.body).toMatch(/not whole JSON/);
  });

  test("does not count keep-alives as content", async () => {
    const { seen } = await received(api, [
      ": ping\n\n",
      "\r\n",
      ...frames([{ type: "ping" }, chunk({ content: "" }), parts([{ text: "" }]), "ping"]),
    ]);
    expect(seen).toEqual({ text: "", reasoning: "", progress: 0 });
  });

  test("sends sealed reasoning back to its origin alone", async () => {
    const { reply } = await received(api, streamOf(api));
    const content = reply.content.map((part) => (part.type === "toolCall" ? { ...part, arguments: {} } : part));
    const messages = [user("Hi"), assistant(JSON.parse(JSON.stringify(content))), result("c1")];
    const seal = api === "openai-chat" ? "Hmm." : "SEALED";
    expect((await sent(api, { messages })).raw).toContain(seal);
    expect((await sent(api, { messages, origin: "elsewhere" })).raw).not.toMatch(/SEALED|Hmm/);
    expect((await sent(api, { messages, portable: true })).raw).not.toMatch(/SEALED|Hmm/);
  });
});

test.each([
  [
    "openai-chat",
    {
      choices: [
        { message: { content: "Hi", tool_calls: [{ id: "c", function: { name: "f", arguments: { a: 1 } } }] } },
      ],
    },
  ],
  [
    "openai-responses",
    {
      status: "completed",
      error: null,
      output: [
        { type: "message", content: [{ text: "Hi" }] },
        { type: "function_call", call_id: "c", name: "f", arguments: '{"a":1}' },
      ],
    },
  ],
  [
    "anthropic",
    {
      content: [
        { type: "text", text: "Hi" },
        { type: "tool_use", id: "c", name: "f", input: { a: 1 } },
      ],
    },
  ],
  ["gemini", [parts([{ text: "Hi" }]), parts([{ functionCall: { name: "f", args: { a: 1 } } }], "STOP")]],
])("%s: reads the plain JSON of a server that does not stream", async (api, body) => {
  const json = JSON.stringify(body, null, 1);
  const { reply, seen } = await received(api, json);
  expect(reply).toMatchObject({ finish: "stop", content: [{ text: "Hi" }, { name: "f", arguments: '{"a":1}' }] });
  expect(seen.text).toBe("Hi");
  expect((await received(api, json.slice(0, -3))).error.body).toMatch(/end marker/);
});

const stopped = (stop_reason) => [
  { type: "message_start" },
  { type: "message_delta", delta: { stop_reason } },
  { type: "message_stop" },
];

test.each([
  ["openai-chat", [chunk({ content: "a" }), "[DONE]"], "stop"],
  ["openai-chat", ["[DONE]"], "no_message"],
  ["openai-chat", [chunk({}, "length"), chunk({}, "stop")], "length"],
  ["openai-chat", [chunk({ refusal: "No." }, "stop")], "refusal"],
  ["openai-chat", [chunk({}, "insufficient_system_resource")], "error"],
  [
    "openai-responses",
    [{ type: "response.incomplete", response: { incomplete_details: { reason: "max_output_tokens" } } }],
    "length",
  ],
  ["openai-responses", [{ type: "response.failed", response: {} }], "error"],
  ["anthropic", stopped("pause_turn"), "pause"],
  ["anthropic", stopped("model_context_window_exceeded"), "window"],
  ["gemini", [{ promptFeedback: { blockReason: "OTHER" } }], "refusal"],
  ["gemini", [parts([], "MALFORMED_FUNCTION_CALL")], "malformed_call"],
  ["gemini", [parts([{ functionCall: { name: "f", willContinue: true } }], "STOP")], "malformed_call"],
])("%s: %j finishes as %s", async (api, events, finish) => {
  expect((await received(api, frames(events))).reply.finish).toBe(finish);
});

test("an error after the finish reason wins, and keeps the usage", async () => {
  const events = [chunk({ content: "a" }, "stop"), { ...OVERLOADED, usage: { prompt_tokens: 4 } }, "[DONE]"];
  expect(await received("openai-chat", frames(events))).toMatchObject({
    error: { body: OVERLOADED },
    usage: { input: 4 },
  });
});

test.each([
  [
    "interleaved by index",
    [
      { index: 0, name: "f", arguments: "{" },
      { index: 1, name: "g", arguments: "{}" },
      { index: 0, arguments: "}" },
    ],
  ],
  [
    "all at index 0",
    [
      { index: 0, id: "a", name: "f", arguments: "{}" },
      { index: 0, id: "b", name: "g", arguments: "{}" },
    ],
  ],
  [
    "with no index",
    [{ id: "a", name: "f", arguments: "{" }, { arguments: "}" }, { id: "b", name: "g", arguments: "{}" }],
  ],
  [
    "with neither index nor id",
    [
      { name: "f", arguments: "{" },
      { name: "f", arguments: "}" },
      { name: "g", arguments: "{}" },
    ],
  ],
])("tells apart parallel calls that come %s", async (_, pieces) => {
  const events = pieces.map(({ index, id, ...rest }) => chunk({ tool_calls: [{ index, id, function: rest }] }));
  const { reply } = await received("openai-chat", frames([...events, "[DONE]"]));
  expect(reply.content).toMatchObject([
    { name: "f", arguments: "{}" },
    { name: "g", arguments: "{}" },
  ]);
});

test("joins the pieces of OpenRouter's reasoning details", async () => {
  const piece = (fields) =>
    chunk({ reasoning: fields.text, reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const events = [piece({ text: "a" }), piece({ text: "b" }), piece({ signature: "S" }), "[DONE]"];
  expect((await received("openai-chat", frames(events))).reply.content).toEqual([
    {
      type: "reasoning",
      text: "ab",
      opaque: { details: [{ type: "reasoning.text", index: 0, text: "ab", signature: "S" }] },
    },
  ]);
});

test("assembles the arguments that Vertex streams", async () => {
  const piece = (jsonPath, value) =>
    parts([{ functionCall: { partialArgs: [{ jsonPath, ...value }], willContinue: true } }]);
  const events = [
    parts([{ functionCall: { name: "f", willContinue: true } }]),
    piece("$.stops[0].city", { stringValue: "Os" }),
    piece("$.stops[0].city", { stringValue: "lo" }),
    piece("$.__proto__.polluted", { boolValue: true }),
    piece("$.days", { numberValue: 0 }),
    parts([{ functionCall: {} }], "STOP"),
  ];
  expect((await received("gemini", frames(events))).reply.content[0].arguments).toBe(
    '{"stops":[{"city":"Oslo"}],"days":0}',
  );
  expect({}.polluted).toBeUndefined();
});

describe("limits", () => {
  const megabyte = "x".repeat(2 ** 20);
  const over = (piece) => Array(REPLY_LIMIT / megabyte.length + 1).fill(piece);

  test.each([
    ["one event", ["data: ", ...over(megabyte)]],
    ["one JSON body", ['{"a":"', ...over(megabyte)]],
    ["the sum of its deltas", over(frames([chunk({ content: megabyte })])[0])],
  ])("refuses a reply that is too large in %s", async (_, chunks) => {
    const { error } = await received("openai-chat", chunks);
    expect(classifyProviderError(error)).toMatchObject({
      reason: "bad_request",
      message: expect.stringContaining("32 MB"),
    });
  });

  test("keeps only the start of an error body", async () => {
    expect((await received("anthropic", over(megabyte), 502)).error.body).toHaveLength(ERROR_LIMIT);
  });
});

test("after the first, deltas that arrive together are told as one, in order, before the next read", async () => {
  const told = [];
  const observer = { ...watcher(), onText: (text) => told.push(text), onReasoning: (text) => told.push(`(${text})`) };
  await callModel(requestOf("openai-chat"), observer, async (_, receiver) => {
    const arrive = (...deltas) => receiver.onData(Buffer.from(frames(deltas.map((delta) => chunk(delta))).join("")));
    receiver.onResponse(200, {});
    arrive({ reasoning: "a" }, { reasoning: "b" }, { content: "c" }, { content: "d" });
    told.push("next read");
    arrive({ content: "e" });
  });
  expect(told).toEqual(["(a)", "(b)", "cd", "next read", "e"]);
});
