// The neutral history as every protocol wants it: turns that alternate, with nothing blank and nothing foreign.
import { clientOrigin } from "../../core/client.ts";
import {
  type AssistantMessage,
  type AttachedFile,
  attachmentsOf,
  type Content,
  type ImagePart,
  isAttachment,
  isFile,
  isProviderTool,
  type Message,
  type ToolResultMessage,
  textContent,
} from "../../core/messages.ts";
import { isClaude } from "../families.ts";
import type { ModelRequest } from "../types.ts";
import { type CallIds, wireName } from "./call-ids.ts";
import { REFUSAL_TRIGGER } from "./encode.ts";
import { shownArguments } from "./parameter-names.ts";

export interface AssistantTurn {
  role: "assistant";
  content: AssistantMessage["content"];
  /** Another model or account wrote some of it. */
  foreign: boolean;
}

/** The results of the calls before it, then whatever the user added. */
export interface UserTurn {
  role: "user";
  results: ToolResultMessage[];
  content: Content;
}

export type Turn = AssistantTurn | UserTurn;

/** Stands between results and a user's words, for servers that want an assistant there. */
export const BRIDGE = "I have the results.";

/** One message as a turn, or nothing when none of it can be sent. */
export function turnOf(message: Message, request: ModelRequest, ids: CallIds): Turn | undefined {
  if (message.role === "assistant") return assistantTurn(message, request, ids);
  const content = sendable(message.content);
  if (message.role === "user") return content.length > 0 ? { role: "user", results: [], content } : undefined;
  const toolCallId = ids.ofResult(message.toolCallId);
  const result = { ...message, toolCallId, toolName: wireName(message.toolName), content };
  return { role: "user", results: [result], content: [] };
}

/** Adds `next` to `turn` if the same side speaks both. */
export function absorb(turn: Turn, next: Turn): boolean {
  if (turn.role === "user" && next.role === "user") {
    turn.results.push(...next.results);
    turn.content.push(...next.content);
  } else if (turn.role === "assistant" && next.role === "assistant") {
    turn.content.push(...next.content);
    turn.foreign ||= next.foreign;
  } else return false;
  return true;
}

export function userSays(text: string): UserTurn {
  return { role: "user", results: [], content: [{ type: "text", text }] };
}

export function joinText(content: Message["content"]): string {
  const texts: string[] = [];
  for (const part of content) if (part.type === "text" && !part.file) texts.push(part.text);
  return texts.join("\n\n");
}

/** Never blank, since several providers refuse that. */
export function resultText({ content }: ToolResultMessage): string {
  if (content.length === 0) return "(no output)";
  return joinText(content) || `(the result is ${content.some(isFile) ? "a file" : "an image"})`;
}

/** The images and files of results with a line that says whose they are, for protocols that take them only from the user. */
export function displaced(results: ToolResultMessage[]): Content {
  const moved: Content = [];
  for (const { toolName, content } of results) {
    if (content.some(isAttachment))
      moved.push(...textContent(`From the call to ${toolName}:`), ...attachmentsOf(content));
  }
  return moved;
}

export function imageUrl(image: ImagePart): string {
  return "url" in image ? image.url : `data:${image.mimeType};base64,${image.data}`;
}

export function fileDataUrl({ mimeType, data }: AttachedFile): string {
  return `data:${mimeType};base64,${data}`;
}

function assistantTurn(message: AssistantMessage, request: ModelRequest, ids: CallIds): AssistantTurn | undefined {
  const isOwn = !request.portable && message.origin === request.origin;
  const foreign = !isOwn && (request.portable || message.origin !== clientOrigin(request.model.provider.api));
  const content: AssistantTurn["content"] = [];
  for (const part of message.content) {
    const opaque = foreign ? undefined : part.opaque;
    if (part.type === "toolCall") {
      content.push({
        type: "toolCall",
        id: ids.ofCall(part, isOwn, request),
        name: wireName(part.name),
        arguments: shownArguments(request, part.name, part.arguments),
        opaque,
        wire: part.wire,
      });
    } else if (isProviderTool(part)) {
      content.push(opaque ? part : { type: "text", text: `${part.text}\n\n` });
    } else if (part.type === "reasoning") {
      // Signed reasoning cannot be scrubbed without breaking its signature.
      if (opaque && !(part.text.includes(REFUSAL_TRIGGER) && isClaude(request.model))) content.push(part);
    } else if (hasWords(part.text) || opaque?.thoughtSignature) {
      content.push({ type: part.type, text: part.text, opaque, wire: part.wire });
    }
  }
  // Reasoning is refused unless what it led to follows.
  content.length = content.findLastIndex((part) => part.type !== "reasoning" || isProviderTool(part)) + 1;
  const speaks = content.some((part) =>
    part.type === "text" ? hasWords(part.text) : part.type === "toolCall" || isProviderTool(part),
  );
  return speaks ? { role: "assistant", content, foreign } : undefined;
}

function sendable(content: Content): Content {
  const parts: Content = [];
  for (const part of content) {
    if (part.type === "image") parts.push(withoutDataUrl(part));
    else if (hasWords(part.text)) parts.push(part);
  }
  return parts;
}

function withoutDataUrl(image: ImagePart): ImagePart {
  if (!("url" in image)) return image;
  const [prefix, mimeType] = /^data:([^;,]+)[^,]*;base64,/.exec(image.url) ?? [];
  if (!prefix || !mimeType) return image;
  return { type: "image", mimeType, data: image.url.slice(prefix.length), wire: image.wire };
}

function hasWords(text: string): boolean {
  return /\S/.test(text);
}
