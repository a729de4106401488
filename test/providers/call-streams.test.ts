// The ways in which servers stream calls, from the wire to the arguments that a tool would get.
import { expect, test } from "vitest";
import { acceptReply } from "../../src/loop/model/reply.ts";
import { callModel } from "../../src/providers/call.ts";
import { requestOf, tools, watcher } from "./support.ts";

async function replyTo(api, events) {
  const transport = async (_, receiver) => {
    receiver.onResponse(200, {});
    for (const event of events) receiver.onData(Buffer.from(`data: ${JSON.stringify(event)}\n\n`));
  };
  return (await callModel(requestOf(api, { tools }), watcher(), transport)).reply;
}

async function callsIn(api, events) {
  const { message, refused = {} } = acceptReply(await replyTo(api, events), { origin: "", tools }, new Set(), String);
  return message.content.map(({ id, name, arguments: args }) => (refused[id] ? "refused" : `${name} ${args.path}`));
}

const chat = (deltas) => [
  ...deltas.map((delta) => ({ choices: [{ delta }] })),
  { choices: [{ delta: {}, finish_reason: "tool_calls" }] },
];
const piece = (index, id, name, args) => ({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
const anthropic = (...events) => [
  { type: "message_start", message: {} },
  ...events,
  { type: "message_delta", delta: { stop_reason: "tool_use" } },
  { type: "message_stop" },
];

const STREAMS = {
  "openai-chat": (deltas) => chat([piece(0, "c", "read", ""), ...deltas.map((delta) => piece(0, null, null, delta))]),
  anthropic: (deltas) =>
    anthropic(
      { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "c", name: "read", input: {} } },
      ...deltas.map((partial_json) => ({ type: "content_block_delta", index: 0, delta: { partial_json } })),
    ),
  "openai-responses": (deltas) => [
    {
      type: "response.output_item.added",
      output_index: 0,
      item: { type: "function_call", call_id: "c", name: "read" },
    },
    ...deltas.map((delta) => ({ type: "response.function_call_arguments.delta", output_index: 0, delta })),
    { type: "response.completed", response: {} },
  ],
};

const [A, B, START, END] = ['{"path":"a"}', '{"path":"b"}', '{"pa', 'th":"a"}'];
const growing = (text) => Array.from(text, (_, at) => text.slice(0, at + 1));

test.each(Object.keys(STREAMS))(
  "%s: arguments survive being sent again or quoted, and half of them do not run",
  async (api) => {
    const whole = [growing(A), [START, END, A], [START, 'th"', A], ["{}", START, END], [JSON.stringify(A)]];
    for (const deltas of whole) expect(await callsIn(api, STREAMS[api](deltas)), deltas.join(" ")).toEqual(["read a"]);
    const half = [growing(A).slice(0, -1), ['{"path":', A], ["{}", START], [A, B]];
    for (const deltas of half) expect(await callsIn(api, STREAMS[api](deltas)), deltas.join(" ")).toEqual(["refused"]);
  },
);

test("long arguments that come again with each delta stay within the size of a reply", async () => {
  const path = Array.from({ length: 9000 }, (_, n) => n).join("/");
  const json = JSON.stringify({ path });
  const deltas = Array.from({ length: 1600 }, (_, n) => json.slice(0, Math.ceil((json.length * (n + 1)) / 1600)));
  expect(await callsIn("openai-chat", STREAMS["openai-chat"](deltas))).toEqual([`read ${path}`]);
});

const _ = undefined;
test.each([
  ["the name and id on every delta", [0, "c", "read", ""], [0, "c", "read", START], [0, "c", "read", END]],
  ["a new id on every delta", [0, "c", "read", ""], [0, "d", "read", START], [0, "e", "read", END]],
  ["a new id and no index", [_, "c", "read", ""], [_, "d", _, START], [_, "e", _, END]],
  ["a new index on every delta", [0, "c", "read", ""], [1, _, _, START], [2, _, _, END]],
  ["only the name on every delta", [_, _, "read", ""], [_, _, "read", START], [_, _, "read", END]],
  ["the name in pieces", [0, "c", "re", ""], [0, _, "ad", ""], [0, _, _, A]],
  ["the name last", [0, "c", _, A], [0, _, "read", ""]],
  ["all of it once more", [0, "c", "read", START], [0, _, _, END], [0, "c", "read", A]],
  ["markup in the name", [0, "c", "functions.read<|channel|>commentary", A]],
])("one call with %s", async (_name, ...pieces) => {
  expect(await callsIn("openai-chat", chat(pieces.map((fields) => piece(...fields))))).toEqual(["read a"]);
});

test.each([
  ["one index and no ids", [0, _, "read", A], [0, _, "read", B]],
  ["one index and no ids, in pieces", [0, _, "read", ""], [0, _, _, A], [0, _, "read", ""], [0, _, _, B]],
  ["one id", [0, "c", "read", A], [1, "c", "read", B]],
  ["one id and one index", [0, "c", "read", A], [0, "c", "read", B]],
  ["their pieces in turns", [0, "c", "read", START], [1, "d", "read", START], [0, _, _, END], [1, _, _, 'th":"b"}']],
])("two calls with %s", async (_name, ...pieces) => {
  expect(await callsIn("openai-chat", chat(pieces.map((fields) => piece(...fields))))).toEqual(["read a", "read b"]);
});

test("the older function_call is a call", async () => {
  const deltas = [{ function_call: { name: "read", arguments: START } }, { function_call: { arguments: END } }];
  expect(await callsIn("openai-chat", chat(deltas))).toEqual(["read a"]);
});

test("a finish reason that speaks of a call is noted when there is none", async () => {
  expect((await replyTo("openai-chat", chat([{ content: "On it.", tool_calls: [] }]))).claimsCalls).toBe(true);
  expect((await replyTo("anthropic", anthropic())).claimsCalls).toBe(true);
  expect((await replyTo("anthropic", STREAMS.anthropic([A]))).claimsCalls).toBeUndefined();
});
