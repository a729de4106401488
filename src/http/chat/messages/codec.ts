// Anthropic's Messages.
import { randomUUID } from "node:crypto";
import type { JsonObject } from "../../../core/json.ts";
import { NO_USAGE, type Usage } from "../../../core/usage.ts";
import type { HttpError } from "../../errors.ts";
import { frame } from "../../sse.ts";
import { type Answer, type Codec, type Part, type StreamWriter, usageIn } from "../codec.ts";
import { UNSIGNED } from "./blocks.ts";
import { type MessagesRequest, messagesRequest, questionOf } from "./request.ts";

const STOP_REASONS = { stop: "end_turn", length: "max_tokens", tool_calls: "tool_use" };

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  503: "overloaded_error",
  504: "timeout_error",
};

export const messages: Codec<MessagesRequest> = {
  path: "/v1/messages",
  name: "Anthropic's Messages",
  body: messagesRequest,
  errorBody,
  read(call) {
    const head = {
      id: `msg_${randomUUID().replaceAll("-", "")}`,
      type: "message",
      role: "assistant",
      model: call.body.model,
    };
    return {
      question: questionOf(call),
      whole: (answer) => ({
        ...head,
        content: answer.parts.map(blockOf),
        ...stopOf(answer),
        usage: usageIn(usageOf, answer),
      }),
      writer: () => eventWriter(head),
    };
  },
};

function errorBody({ status, code, message }: HttpError): JsonObject {
  const type = ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  // Anthropic's clients know an overflow only by these words, and compact on them.
  const words = code === "context_length_exceeded" ? `prompt is too long: ${message}` : message;
  return { type: "error", error: { type, message: words, code } };
}

function usageOf({ input, output, cacheRead, cacheWrite }: Usage): JsonObject {
  return {
    input_tokens: input,
    output_tokens: output,
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite,
  };
}

const stopOf = ({ finish }: Answer): JsonObject => ({ stop_reason: STOP_REASONS[finish], stop_sequence: null });

function blockOf(part: Part): JsonObject {
  if (part.type === "text") return { type: "text", text: part.text, citations: part.opaque?.citations };
  if (part.type === "toolCall") return { type: "tool_use", id: part.id, name: part.name, input: part.arguments };
  if (part.providerTool) return { ...part.opaque };
  const { data, signature = UNSIGNED } = part.opaque ?? {};
  return data ? { type: "redacted_thinking", data } : { type: "thinking", thinking: part.text, signature };
}

const event = (type: string, fields?: JsonObject): string => frame({ type, ...fields }, { event: type });

function eventWriter(head: JsonObject): StreamWriter {
  let index = -1;
  const delta = (type: string, fields: JsonObject): string =>
    event("content_block_delta", { index, delta: { type, ...fields } });
  return {
    start: () =>
      event("message_start", {
        message: { ...head, content: [], stop_reason: null, stop_sequence: null, usage: usageOf(NO_USAGE) },
      }),
    open(part) {
      const block = blockOf(part);
      const emptied = { text: { text: "", citations: undefined }, thinking: { thinking: "", signature: "" } };
      const empty =
        block.type === "text" || block.type === "thinking" ? emptied[block.type] : block.input && { input: {} };
      return event("content_block_start", { index: ++index, content_block: { ...block, ...(empty as JsonObject) } });
    },
    delta: (kind, text) =>
      kind === "text" ? delta("text_delta", { text }) : delta("thinking_delta", { thinking: text }),
    close(part) {
      const { input, signature, citations } = blockOf(part);
      const deltas = [
        ...(Array.isArray(citations) ? citations.map((citation) => delta("citations_delta", { citation })) : []),
        input ? delta("input_json_delta", { partial_json: JSON.stringify(input) }) : "",
        signature ? delta("signature_delta", { signature }) : "",
      ];
      return deltas.join("") + event("content_block_stop", { index });
    },
    finish: (answer) =>
      event("message_delta", { delta: stopOf(answer), usage: usageIn(usageOf, answer) }) + event("message_stop"),
    fail: (error) => event("error", errorBody(error)),
  };
}
