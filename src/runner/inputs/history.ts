import { repairToolUseResultPairing } from "@keelson/policy";
import { KeelsonError } from "../../core/errors.ts";
import { copyJson, isObject } from "../../core/json.ts";
import { type Message, textContent } from "../../core/messages.ts";
import type { Secrets } from "../../core/secrets.ts";
import { errorResult, TO_MODEL } from "../../loop/instructions.ts";
import { claimId } from "../../loop/model/reply.ts";
import { isMessage } from "../../store/shapes.ts";
import type { MessageInput } from "../types.ts";

export function readMessages(given: readonly MessageInput[]): Message[] {
  if (!Array.isArray(given)) throw new KeelsonError("usage", "The messages must be an array.");
  return given.map(toMessage);
}

/** Turns messages from outside into a history that a strict provider accepts. */
export function repairHistory(given: readonly MessageInput[]): Message[] {
  const messages = readMessages(given).filter((message) => message.role === "toolResult" || !isBlank(message));
  if (messages.length === 0) return [];
  const createMissingToolResult = ({
    toolCallId: id,
    toolName: name,
  }: {
    toolCallId: string;
    toolName: string;
  }): Message => errorResult({ type: "toolCall", id, name, arguments: {} }, TO_MODEL.outcomeUnknown);
  return repairToolUseResultPairing(messages, { createMissingToolResult }).messages;
}

/** Renames the calls whose ids the session has already used, and their results. */
export function withFreshIds(messages: readonly Message[], used: Set<string>): Message[] {
  const renamed = new Map<string, string>();
  return messages.map((message) => {
    if (message.role === "user") return message;
    if (message.role === "toolResult") {
      return { ...message, toolCallId: renamed.get(message.toolCallId) ?? message.toolCallId };
    }
    const content = message.content.map((part) => {
      if (part.type !== "toolCall") return part;
      const id = claimId(part.id, used);
      renamed.set(part.id, id);
      return { ...part, id };
    });
    return { ...message, content };
  });
}

function toMessage(given: unknown, index: number): Message {
  const message =
    isObject(given) && typeof given.content === "string" ? { ...given, content: textContent(given.content) } : given;
  if (isMessage(message)) return copyJson(message) as Message;
  throw new KeelsonError(
    "usage",
    `Message ${index} is not valid. Give { role: "user" | "assistant", content }, or { role: "toolResult", toolCallId, toolName, content }, ` +
      "where content is text or a list of parts. A system prompt goes in the run's `system`.",
  );
}

function isBlank({ content }: Message): boolean {
  return content.every((part) => part.type === "reasoning" || (part.type === "text" && part.text.trim() === ""));
}

export function redacted<Kind extends Message>(secrets: Secrets, message: Kind): Kind {
  const content = message.content.map((part) =>
    part.type === "text" ? { ...part, text: secrets.redact(part.text) } : part,
  );
  return { ...message, content };
}
