// OpenAI's Chat Completions.
import { randomUUID } from "node:crypto";
import type { JsonObject } from "../../../core/json.ts";
import { type ToolCallPart, textOf } from "../../../core/messages.ts";
import { promptTokens, totalTokens, type Usage } from "../../../core/usage.ts";
import { errorBody } from "../../errors.ts";
import { DONE, frame } from "../../sse.ts";
import { type Answer, type Codec, type Part, type StreamWriter, usageIn } from "../codec.ts";
import { nowInSeconds } from "../openai.ts";
import { type ChatRequest, chatRequest, questionOf } from "./request.ts";

export const completions: Codec<ChatRequest> = {
  path: "/v1/chat/completions",
  name: "OpenAI's Chat Completions",
  body: chatRequest,
  read({ body }) {
    const head = { id: `chatcmpl-${randomUUID()}`, created: nowInSeconds(), model: body.model };
    return {
      question: questionOf(body),
      whole: (answer) => ({ ...head, object: "chat.completion", ...completionOf(answer) }),
      writer: () => chunkWriter({ ...head, object: "chat.completion.chunk" }, body.stream_options?.include_usage),
    };
  },
};

function usageOf(usage: Usage): JsonObject {
  return {
    prompt_tokens: promptTokens(usage),
    completion_tokens: usage.output,
    total_tokens: totalTokens(usage),
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
  };
}

function callOf({ id, name, arguments: args, opaque }: ToolCallPart): JsonObject {
  return {
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
    extra_content: opaque?.extra_content,
  };
}

const isThought = (part: Part): part is Part & { type: "reasoning" } => part.type === "reasoning" && !part.providerTool;

function completionOf(answer: Answer): JsonObject {
  const { parts, finish } = answer;
  const text = textOf(parts);
  const calls = parts.filter((part) => part.type === "toolCall").map(callOf);
  const thoughts = parts.filter(isThought);
  const message = {
    role: "assistant",
    content: text,
    refusal: null,
    reasoning_content: thoughts.map((part) => part.text).join("") || undefined,
    reasoning_details: thoughts[0]?.opaque?.details,
    ...(calls.length > 0 && { tool_calls: calls, content: text || null }),
  };
  return { choices: [{ index: 0, message, logprobs: null, finish_reason: finish }], usage: usageIn(usageOf, answer) };
}

function chunkWriter(head: JsonObject, includeUsage = false): StreamWriter {
  let calls = 0;
  let hasSpoken = false;
  const chunk = (delta: JsonObject, finish: string | null = null): string =>
    frame({ ...head, choices: [{ index: 0, delta, logprobs: null, finish_reason: finish }] });
  return {
    start: () => chunk({ role: "assistant", content: "" }),
    open({ type }, opensReply) {
      const follows = type === "text" && opensReply && hasSpoken;
      hasSpoken ||= type === "text";
      return follows ? chunk({ content: "\n\n" }) : "";
    },
    delta: (kind, text) => chunk(kind === "text" ? { content: text } : { reasoning_content: text }),
    close(part) {
      if (part.type === "toolCall") return chunk({ tool_calls: [{ index: calls++, ...callOf(part) }] });
      return isThought(part) && part.opaque?.details ? chunk({ reasoning_details: part.opaque.details }) : "";
    },
    finish: (answer) =>
      chunk({}, answer.finish) +
      (includeUsage ? frame({ ...head, choices: [], usage: usageIn(usageOf, answer) }) : "") +
      DONE,
    fail: (error) => frame(errorBody(error)) + DONE,
  };
}
