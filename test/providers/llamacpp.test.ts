// Where llama.cpp (build 9222) departs from the protocols that it imitates.
import { setTimeout as sleep } from "node:timers/promises";
import { classifyProviderError } from "@keelson/policy";
import { expect, test } from "vitest";
import { callModel } from "../../src/providers/call.ts";
import { frames, modelOf, received, requestOf, serve, watcher } from "./support.ts";

/** 17 tokens in and 2 out. */
async function finishOverResponses(model, fields) {
  const item = { type: "message", id: "msg_1", status: "completed", content: [{ type: "output_text", text: "In a" }] };
  const usage = { input_tokens: 17, output_tokens: 2, input_tokens_details: { cached_tokens: 16 } };
  const events = [
    { type: "response.output_text.delta", item_id: "msg_1", delta: "In a" },
    { type: "response.completed", response: { status: "completed", output: [item], usage } },
  ];
  const request = requestOf(modelOf("openai-responses", {}, model), fields);
  const { reply } = await callModel(request, watcher(), async (_, receiver) => {
    receiver.onResponse(200, {});
    receiver.onData(Buffer.from(frames(events).join("")));
  });
  return reply.finish;
}

test("a response that ran into the output limit or the window is cut, although it is called completed", async () => {
  expect(await finishOverResponses({}, { maxOutputTokens: 2 })).toBe("length");
  expect(await finishOverResponses({ contextWindow: 19 }, {})).toBe("length");
  expect(await finishOverResponses({ contextWindow: 20 }, { maxOutputTokens: 3 })).toBe("stop");
});

test("a call over Responses has neither an index nor an item id", async () => {
  const item = { type: "function_call", call_id: "fc_1", name: "read", arguments: '{"path": "a"}' };
  const events = [
    { type: "response.output_item.added", item: { ...item, arguments: "" } },
    { type: "response.function_call_arguments.delta", item_id: "fc_1", delta: item.arguments },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { status: "completed", output: [item] } },
  ];
  const { reply } = await received("openai-responses", frames(events));
  expect(reply.content).toEqual([{ type: "toolCall", id: "fc_1", name: "read", arguments: item.arguments }]);
});

test("a call over Messages starts with no input", async () => {
  const events = [
    { type: "message_start", message: { usage: { input_tokens: 1 } } },
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "6h3w", name: "read" } },
    { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: '{"path": "a"}' } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 24 } },
    { type: "message_stop" },
  ];
  const { reply } = await received("anthropic", frames(events));
  expect(reply.content).toEqual([{ type: "toolCall", id: "6h3w", name: "read", arguments: '{"path": "a"}' }]);
});

test.each(["openai-chat", "openai-responses", "anthropic"])(
  "an overflow over %s has one shape, and names the window",
  async (api) => {
    const message = "request (414 tokens) exceeds the available context size (256 tokens), try increasing it";
    const body = { error: { code: 400, message, type: "exceed_context_size_error", n_prompt_tokens: 414, n_ctx: 256 } };
    const { error } = await received(api, JSON.stringify(body), 400);
    expect(classifyProviderError(error)).toMatchObject({ reason: "context_overflow", contextLimit: 256 });
  },
);

test("its sockets are not used again, since it closes them unannounced", async () => {
  const { ask, requests } = await serve((res) => {
    res.writeHead(200, { server: "llama.cpp" });
    res.end(frames([{ choices: [{ delta: { content: "Hi" }, finish_reason: "stop" }] }, "[DONE]"]).join(""));
  });
  await ask();
  await sleep(50);
  expect(await ask()).toHaveProperty("reply");
  expect(requests[1].socket).not.toBe(requests[0].socket);
});
