// OpenClaw's records as neutral messages.
import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import { type AssistantMessage, type Content, type Message, textContent, textOf } from "../../core/messages.ts";
import type { Usage } from "../../core/usage.ts";
import { listAt, objectAt, positiveAt, valueAt, wordAt } from "../fields.ts";

/** Replies that OpenClaw shows in a chat, but that no model wrote or is sent. */
const DISPLAY_ONLY_MODELS = ["delivery-mirror", "gateway-injected"];
/** OpenClaw's stand-in for a lost result reads as a failure, which would invite the model to repeat the call. */
const STAND_IN_RESULT = /^\[\w+\] missing tool result/;

/** `undefined` for a record that the model does not see. */
export function messageFrom(record: JsonObject): Message | undefined {
  if (record.type === "custom_message") return userMessage(contentOf(record));
  if (record.type === "branch_summary") return branchSummary(record);
  if (record.type !== "message") return undefined;

  const message = objectAt(record, "message");
  switch (message.role) {
    case "user":
    case "custom":
    case "hookMessage":
      return userMessage(contentOf(message));
    case "bashExecution":
      if (message.excludeFromContext) return undefined;
      return userMessage(textContent(`I ran \`${message.command}\`, which gave:\n${message.output ?? ""}`));
    case "assistant":
      return assistantMessage(message);
    case "toolResult":
      return toolResult(message);
    default:
      return undefined;
  }
}

const ROLES = ["user", "custom", "hookMessage", "bashExecution", "assistant", "toolResult"];

export function hasUnknownRole(record: JsonObject): boolean {
  return record.type === "message" && !ROLES.includes(String(valueAt(record, "message", "role")));
}

export function usageOf(record: JsonObject): Usage {
  const usage = objectAt(record, "message", "usage");
  const tokens = (kind: string): number => positiveAt(usage, kind) ?? 0;
  const costUsd = positiveAt(usage, "cost", "total");
  const cached = { cacheRead: tokens("cacheRead"), cacheWrite: tokens("cacheWrite") };
  return { input: tokens("input"), output: tokens("output"), ...cached, ...(costUsd && { costUsd }) };
}

function userMessage(content: Content): Message | undefined {
  return content.length > 0 ? { role: "user", content } : undefined;
}

function branchSummary(record: JsonObject): Message | undefined {
  const summary = wordAt(record, "summary");
  return summary
    ? userMessage(textContent(`Another approach was tried and left. Its record:\n\n${summary}`))
    : undefined;
}

/** Reasoning is dropped: its signatures hold only for the conversation and the tools that OpenClaw sent. */
function assistantMessage(message: JsonObject): Message | undefined {
  const failed = message.stopReason === "error" || message.stopReason === "aborted";
  if (failed || DISPLAY_ONLY_MODELS.includes(String(message.model))) return undefined;
  const content = blocksOf(message).flatMap((block): AssistantMessage["content"] => {
    if (block.type !== "toolCall" && block.type !== "toolUse") return textPart(block);
    const given = block.arguments ?? block.input;
    const args = objectAt(typeof given === "string" ? parseJson(given) : given);
    return [{ type: "toolCall", id: String(block.id), name: toolName(block.name), arguments: args }];
  });
  return content.length > 0 ? { role: "assistant", content } : undefined;
}

function toolResult(message: JsonObject): Message | undefined {
  const content = contentOf(message);
  if (message.isError === true && STAND_IN_RESULT.test(textOf(content))) return undefined;
  return {
    role: "toolResult",
    toolCallId: String(message.toolCallId ?? message.toolUseId),
    toolName: toolName(message.toolName),
    content: content.length > 0 ? content : textContent("(no output)"),
    ...(message.isError === true && { isError: true }),
  };
}

function toolName(given: unknown): string {
  return (wordAt(given) ?? "unknown").replace(/[^\w-]/g, "_").slice(0, 64);
}

function blocksOf(owner: JsonObject): JsonObject[] {
  const content = valueAt(owner, "content");
  return typeof content === "string" ? [{ type: "text", text: content }] : listAt(content).filter(isObject);
}

function contentOf(owner: JsonObject): Content {
  return blocksOf(owner).flatMap((block): Content => {
    const [mimeType, data] = [wordAt(block, "mimeType"), wordAt(block, "data")];
    if (block.type === "image" && mimeType && data) return [{ type: "image", mimeType, data }];
    return block.type === "text"
      ? textPart(block)
      : textContent(`[${wordAt(block, "type") ?? "content"} not imported]`);
  });
}

function textPart({ type, text }: JsonObject): ReturnType<typeof textContent> {
  return type === "text" && typeof text === "string" && text.trim() ? textContent(text.toWellFormed()) : [];
}
