import type { JsonObject } from "../../core/json.ts";
import { type Content, isAttachment, type TextPart, textContent, textOf } from "../../core/messages.ts";
import { isClaude } from "../families.ts";
import { quirksOf } from "../presets.ts";
import { wantsStrictHistory } from "../request/call-ids.ts";
import { withWire } from "../request/client.ts";
import { toJson } from "../request/encode.ts";
import { isDropped } from "../request/parameters.ts";
import {
  type AssistantTurn,
  BRIDGE,
  displaced,
  fileDataUrl,
  imageUrl,
  joinText,
  resultText,
  type Turn,
  type UserTurn,
} from "../request/turns.ts";
import { asList } from "../response/fields.ts";
import type { ModelRequest } from "../types.ts";

export function marksCache(request: ModelRequest): boolean {
  const { model, client } = request;
  if (client?.marks) return false;
  return quirksOf(model.provider).cacheMarks === true && isClaude(model) && !isDropped(request, "cache_control");
}

export function renderTurn(turn: Turn, _previous: Turn | undefined, request: ModelRequest): JsonObject[] {
  if (turn.role === "user") return userMessages(turn, request);
  const opening = turn.content.find((part) => part.type !== "reasoning");
  return [withWire(assistantMessage(turn, request), opening, request, "message")];
}

function assistantMessage(turn: AssistantTurn, request: ModelRequest): JsonObject {
  const calls: JsonObject[] = [];
  const details: unknown[] = [];
  const chunks: JsonObject[] = [];
  let thoughts = "";
  for (const part of turn.content) {
    const { opaque } = part;
    if (part.type === "toolCall") {
      const called = { name: part.name, arguments: toJson(part.arguments) };
      calls.push({ id: part.id, type: "function", function: called, extra_content: opaque?.extra_content });
    } else if (part.type === "reasoning") {
      for (const detail of asList(opaque?.details)) details.push(detail);
      if (opaque?.field === "reasoning_content") thoughts += part.text;
      // Mistral sends reasoning as a chunk of the content, and takes it back there.
      if (opaque?.field === "content") chunks.push({ type: "thinking", thinking: textContent(part.text) });
    }
  }
  const text = textOf(turn.content);
  return {
    role: "assistant",
    content: chunks.length > 0 ? [...chunks, ...(text ? textContent(text) : [])] : text,
    reasoning_content: reasoningContent(thoughts, request),
    reasoning_details: details.length > 0 && !isDropped(request, "reasoning_details") ? details : undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

/** It goes back to a server that sent it. Some demand it on every message, even an empty one. */
function reasoningContent(thoughts: string, request: ModelRequest): string | undefined {
  const rule = quirksOf(request.model.provider).reasoningContent;
  if (rule === "refused" || isDropped(request, "reasoning_content")) return undefined;
  return rule === "required" || request.parameters?.reasoning_content ? thoughts : thoughts || undefined;
}

function userMessages({ results, content }: UserTurn, request: ModelRequest): JsonObject[] {
  const messages: JsonObject[] = [];
  for (const result of results) {
    const part: TextPart = { type: "text", text: resultText(result), wire: result.content.findLast(isMarked)?.wire };
    messages.push({ role: "tool", tool_call_id: result.toolCallId, content: contentOf([part], request) });
  }
  const said = displaced(results).concat(content);
  if (said.length === 0) return messages;
  if (results.length > 0 && wantsStrictHistory(request)) {
    messages.push(
      assistantMessage({ role: "assistant", content: [{ type: "text", text: BRIDGE }], foreign: true }, request),
    );
  }
  return [...messages, withWire({ role: "user", content: contentOf(said, request) }, content[0], request, "message")];
}

const isMarked = ({ wire }: Content[number]): boolean => wire?.fields?.cache_control !== undefined;

const isPlain = (part: Content[number]): boolean =>
  !isAttachment(part) && !(part.wire?.api === "openai-chat" && part.wire.fields);

/** A plain string is what every server takes. */
function contentOf(content: Content, request: ModelRequest): string | JsonObject[] {
  if (!marksCache(request) && content.every(isPlain)) return joinText(content);
  return content.map((part) => withWire(partOf(part), part, request));
}

function partOf(part: Content[number]): JsonObject {
  if (part.type === "image") return { type: "image_url", image_url: { url: imageUrl(part) } };
  const { file, text } = part;
  if (!file) return { type: "text", text };
  // OpenRouter takes an address in this field. A server that does not refuses it, and gets the text.
  return { type: "file", file: { filename: file.name, file_data: file.url ?? fileDataUrl(file) } };
}
