// What `useChat` sends: its whole conversation, as UI messages.

import * as is from "../../config/shape.ts";
import { imagePartOf } from "../../core/images.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { type AssistantMessage, type Message, textContent } from "../../core/messages.ts";
import type { RunRequest, WhilePaused } from "../../core/run.ts";
import { filePart, imagePart } from "../parts.ts";
import { MESSAGE_FIELDS, runFields } from "../run-options.ts";
import { anything, lenient, nonEmptyList } from "../shapes.ts";

export interface UiPart {
  type: string;
  text?: string;
  url?: string;
  mediaType?: string;
  filename?: string;
  toolName?: string;
  toolCallId?: string;
  state?: string;
  input?: unknown;
  output?: unknown;
  errorText?: string;
  approval?: { id: string; approved?: boolean; reason?: string; args?: unknown };
}

export interface UiMessage {
  id?: string;
  role: "system" | "user" | "assistant";
  parts: UiPart[];
  metadata?: unknown;
}

export interface UiRequest extends Pick<RunRequest, "model" | "system" | "thinking" | "limits"> {
  id?: string;
  messages: UiMessage[];
  trigger?: string;
  messageId?: string;
  agent?: string;
  whilePaused?: WhilePaused;
}

const part = lenient(
  {
    type: is.text,
    text: is.text,
    url: is.text,
    mediaType: is.text,
    filename: is.text,
    toolName: is.text,
    toolCallId: is.text,
    state: is.text,
    input: anything,
    output: anything,
    errorText: is.text,
    approval: lenient({ id: is.text, approved: is.boolean, reason: is.text, args: anything }, ["id"]),
  },
  ["type"],
);

const message = lenient(
  { id: is.text, role: is.oneOf("system", "user", "assistant"), parts: is.list(part), metadata: anything },
  ["role", "parts"],
);

export const uiRequest = lenient(
  {
    id: is.about("The chat's id, which names its session.", is.text),
    messages: nonEmptyList(message),
    trigger: is.text,
    messageId: is.text,
    ...MESSAGE_FIELDS,
    ...runFields("model", "system", "thinking", "limits"),
  },
  ["messages"],
);

export function textIn({ parts }: UiMessage): string {
  return parts.flatMap((each) => (each.type === "text" ? (each.text ?? []) : [])).join("\n\n");
}

export function attachedTo({ parts }: UiMessage): { images: string[]; files: { url: string }[] } {
  const all = parts.flatMap(({ type, url = "", mediaType: mimeType, filename: name }) =>
    type === "file" ? { url, mimeType, name } : [],
  );
  const isImage = ({ url, mimeType = "image/" }: (typeof all)[number]): boolean =>
    mimeType.startsWith("image/") && imagePartOf(url) !== undefined;
  return { images: all.filter(isImage).map(({ url }) => url), files: all.filter((each) => !isImage(each)) };
}

export function historyOf(messages: readonly UiMessage[]): Message[] {
  return messages.flatMap((each): Message[] => {
    if (each.role === "system") return [];
    if (each.role === "assistant") return stepsOf(each.parts).flatMap(messagesOfStep);
    const { images, files } = attachedTo(each);
    return [
      { role: "user", content: [...textContent(textIn(each)), ...images.map(imagePart), ...files.map(filePart)] },
    ];
  });
}

function stepsOf(parts: readonly UiPart[]): UiPart[][] {
  const steps: UiPart[][] = [[]];
  for (const each of parts) {
    if (each.type === "step-start") steps.push([]);
    else steps.at(-1)?.push(each);
  }
  return steps;
}

/** A call with no result is left for the runner's repair to close. */
function messagesOfStep(parts: readonly UiPart[]): Message[] {
  const reply: AssistantMessage = { role: "assistant", content: [] };
  const results: Message[] = [];
  for (const { type, text, toolCallId, toolName = type.replace(/^tool-/, ""), state, input, ...outcome } of parts) {
    if (type === "text" && text) reply.content.push({ type, text });
    if (toolCallId === undefined) continue;
    const args: JsonObject = isObject(input) ? input : {};
    reply.content.push({ type: "toolCall", id: toolCallId, name: toolName, arguments: args });
    if (!state?.startsWith("output-")) continue;
    const output =
      outcome.output ?? outcome.errorText ?? (state === "output-denied" ? "The user denied this call." : "");
    const content = textContent(typeof output === "string" ? output : JSON.stringify(output));
    results.push({ role: "toolResult", toolCallId, toolName, content, isError: state !== "output-available" });
  }
  return reply.content.length > 0 ? [reply, ...results] : [];
}
