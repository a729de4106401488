import { isObject, type JsonObject } from "../../core/json.ts";
import type { ApiFault, SeenMessage } from "../types.ts";
import {
  declaredTool,
  deltasOf,
  demand,
  listAt,
  namedEvent,
  objectAt,
  type Protocol,
  retryHeaders,
  seenMessage,
  signatureOf,
  stringAt,
} from "./protocol.ts";

const CALL_ID = /^[a-zA-Z0-9_-]{1,64}$/;
const STOP_REASONS = { stop: "end_turn", length: "max_tokens", refusal: "refusal" };

function blocksOf(content: unknown): JsonObject[] {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : listAt(content, "content");
  for (const { type, text } of blocks) {
    demand(type !== "text" || stringAt(text).trim(), "messages: text content blocks must contain non-whitespace text");
  }
  return blocks;
}

function readAssistant(blocks: JsonObject[], model: string): SeenMessage {
  const message = seenMessage("assistant", blocks);
  for (const block of blocks) {
    if (block.type === "tool_use") {
      const id = stringAt(block.id);
      demand(CALL_ID.test(id), "messages: tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'");
      demand(isObject(block.input), "messages: tool_use.input: Input should be a valid dictionary");
      message.calls.push({ id, name: stringAt(block.name), args: block.input });
    } else if (block.type === "text") {
      demand(message.calls.length === 0, "`tool_use` ids were found without `tool_result` blocks immediately after");
    } else {
      const signature = signatureOf("anthropic", model, stringAt(block.thinking));
      demand(block.signature === signature, "messages: Invalid `signature` in `thinking` block");
    }
  }
  return message;
}

function readUser(blocks: JsonObject[]): SeenMessage[] {
  const results = blocks.filter((block) => block.type === "tool_result");
  const rest = blocks.slice(results.length);
  demand(!rest.some((block) => block.type === "tool_result"), "`tool_result` blocks must come first in their message");
  const messages: SeenMessage[] = results.map(({ content, tool_use_id }) => ({
    ...seenMessage("tool", content && blocksOf(content)),
    callId: stringAt(tool_use_id),
  }));
  return rest.length > 0 ? [...messages, seenMessage("user", rest)] : messages;
}

export const anthropic: Protocol = {
  path: /\/messages$/,
  version: "v1",
  keyOf: (headers) => headers["x-api-key"] ?? headers.authorization?.replace(/^Bearer /, ""),
  keepAlive: namedEvent("ping"),
  streamError: namedEvent("error", { error: { type: "overloaded_error", message: "Overloaded" } }),

  read({ body }) {
    const model = stringAt(body.model);
    demand(Number.isInteger(body.max_tokens) && Number(body.max_tokens) > 0, "max_tokens: Field required");
    const messages = listAt(body.messages, "messages").flatMap(({ role, content }) => {
      demand(role === "user" || role === "assistant", `messages: Unexpected role "${role}"`);
      const blocks = blocksOf(content);
      demand(blocks.length > 0, "messages: all messages must have non-empty content");
      return role === "user" ? readUser(blocks) : readAssistant(blocks, model);
    });
    demand(messages[0]?.role === "user", 'messages: first message must use the "user" role');
    demand(messages.at(-1)?.role !== "assistant", "The conversation must end with a user message");
    const choice = objectAt(body.tool_choice);
    return {
      model,
      system: seenMessage("user", body.system).text,
      messages,
      tools: listAt(body.tools, "tools").map((tool) => declaredTool(tool.name, tool.input_schema)),
      toolChoice: choice.type === "any" ? "required" : stringAt(choice.name ?? choice.type) || "auto",
    };
  },

  write({ text, reasoning, calls, finish, usage }, { model, index: turn }) {
    const opening = { input_tokens: usage.input, cache_read_input_tokens: usage.cacheRead, output_tokens: 1 };
    const message = { id: `msg_${turn}`, type: "message", role: "assistant", model, content: [], usage: opening };
    const content = [namedEvent("message_start", { message })];
    let blocks = 0;
    const addBlock = (block: JsonObject, deltas: JsonObject[]): void => {
      const index = blocks++;
      content.push(
        namedEvent("content_block_start", { index, content_block: block }),
        ...deltas.map((delta) => namedEvent("content_block_delta", { index, delta })),
        namedEvent("content_block_stop", { index }),
      );
    };
    if (reasoning) {
      addBlock({ type: "thinking", thinking: "" }, [
        ...deltasOf(reasoning).map((thinking) => ({ type: "thinking_delta", thinking })),
        { type: "signature_delta", signature: signatureOf("anthropic", model, reasoning) },
      ]);
    }
    if (text) {
      const deltas = deltasOf(text).map((piece) => ({ type: "text_delta", text: piece }));
      addBlock({ type: "text", text: "" }, deltas);
    }
    for (const { id, freshId, name, args } of calls) {
      const deltas = deltasOf(args).map((piece) => ({ type: "input_json_delta", partial_json: piece }));
      addBlock({ type: "tool_use", id: id ?? freshId, name, input: {} }, deltas);
    }
    const delta = { stop_reason: finish === "stop" && calls.length > 0 ? "tool_use" : STOP_REASONS[finish] };
    const ending = [
      namedEvent("message_delta", { delta, usage: { output_tokens: usage.output } }),
      namedEvent("message_stop"),
    ];
    return { content, ending };
  },

  error(fault, model, { tokens, window }) {
    const invalid = "invalid_request_error";
    const errors: Record<ApiFault["fault"], [status: number, type: string, message: string]> = {
      rateLimit: [429, "rate_limit_error", "This request would exceed the rate limit for your organization."],
      overloaded: [529, "overloaded_error", "Overloaded"],
      serverError: [500, "api_error", "Internal server error"],
      auth: [401, "authentication_error", "invalid x-api-key"],
      billing: [400, invalid, "Your credit balance is too low to access the Anthropic API."],
      modelNotFound: [404, "not_found_error", `model: ${model}`],
      badRequest: [400, invalid, "message" in fault ? fault.message : ""],
      contentPolicy: [400, invalid, "Output blocked by content filtering policy"],
      overflow: [400, invalid, `prompt is too long: ${tokens} tokens > ${window} maximum`],
    };
    const [status, type, message] = errors[fault.fault];
    return { status, body: { type: "error", error: { type, message } }, headers: retryHeaders(fault) };
  },
};
