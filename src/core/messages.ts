// The neutral history. A message is never changed once it is in a session, so its renderings can be cached.
import type { Wire } from "./client.ts";
import type { JsonObject } from "./json.ts";

/** Provider data, such as a signature, that goes back only to the message's `origin`. */
interface Sealed {
  opaque?: JsonObject;
}

interface FromClient {
  wire?: Wire;
}

export interface TextPart extends Sealed, FromClient {
  type: "text";
  text: string;
  /** Set when the part stands for a file. `text` is then what a reader that cannot take the file is told. */
  file?: AttachedFile;
  /** What the model cited for this text. */
  sources?: Source[];
}

/** A PDF, an image or a text file. It has one of `data`, `url` and `savedAs`. */
export interface AttachedFile {
  mimeType: string;
  name: string;
  /** In bytes. */
  size?: number;
  /** Of a PDF, where they are easy to count. */
  pages?: number;
  /** Of the bytes, in hex. */
  sha256?: string;
  /** Base64. */
  data?: string;
  url?: string;
  /** Where the store keeps it, beside the journal. */
  savedAs?: string;
}

export type FilePart = TextPart & { file: AttachedFile };

/** A page or a document that a model cited. */
export interface Source {
  url?: string;
  title?: string;
  /** The words of the source that were cited, where the provider gives them. */
  quote?: string;
}

/** `data` is base64. */
export type ImagePart = ({ type: "image"; mimeType: string; data: string } | { type: "image"; url: string }) &
  FromClient;

/** What a model did on the way to its answer. It is never part of the answer, and nothing in it is run. */
export interface ReasoningPart extends Sealed {
  type: "reasoning";
  text: string;
  /**
   * Names a tool that the provider ran itself, such as `web_search`, when this is its call or its result.
   * `opaque` is then the provider's own block, and `text` is what any other model is told of it.
   */
  providerTool?: string;
}

export interface ToolCallPart extends Sealed, FromClient {
  type: "toolCall";
  id: string;
  name: string;
  arguments: JsonObject;
}

export type Content = (TextPart | ImagePart)[];

export interface UserMessage {
  role: "user";
  content: Content;
  /** The run in which the user said this. */
  runId?: string;
  /** Set when Keelson wrote the message, not the user. */
  note?: "instruction" | "summary";
  /** It joined its run during a wait. Once it has its answer, it is no part of what that run was asked to do. */
  whileWaiting?: true;
}

export interface AssistantMessage {
  role: "assistant";
  content: (TextPart | ReasoningPart | ToolCallPart)[];
  /** The model and account that wrote it. Reasoning and `opaque` data are sent only to the same origin. */
  origin?: string;
  /** Set when the provider paused here. It goes on, with no user message between, when it is given these fields. */
  resume?: JsonObject;
}

export interface ToolResultMessage extends FromClient {
  role: "toolResult";
  toolCallId: string;
  toolName: string;
  content: Content;
  isError?: boolean;
}

export type Message = UserMessage | AssistantMessage | ToolResultMessage;

export function textContent(text: string): TextPart[] {
  return [{ type: "text", text }];
}

export function textOf(content: Message["content"]): string {
  let text = "";
  for (const part of content) if (part.type === "text" && !part.file) text += part.text;
  return text;
}

export function callsOf(message: AssistantMessage): ToolCallPart[] {
  return message.content.filter((part) => part.type === "toolCall");
}

export function isProviderTool(part: { type: string; providerTool?: string }): boolean {
  return part.providerTool !== undefined;
}

export function isFile(part: { type: string; file?: AttachedFile }): part is FilePart {
  return part.file !== undefined;
}

/** Whether it was given as an image or as a file. */
export function isImage(part: { type: string; file?: AttachedFile }): boolean {
  return part.type === "image" || part.file?.mimeType.startsWith("image/") === true;
}

export function isAttachment(part: { type: string; file?: AttachedFile }): boolean {
  return part.type === "image" || isFile(part);
}

/** Everything but the words. */
export function attachmentsOf(content: Content): Content {
  return content.filter(isAttachment);
}
