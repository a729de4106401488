// The neutral history. A message is never changed once it is in a session, so its renderings can be cached.
import type { JsonObject } from "./json.ts";

/** Provider data, such as a signature, that goes back only to the message's `origin`. */
interface Sealed {
  opaque?: JsonObject;
}

export interface TextPart extends Sealed {
  type: "text";
  text: string;
}

/** `data` is base64. */
export type ImagePart = { type: "image"; mimeType: string; data: string } | { type: "image"; url: string };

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

export interface ToolCallPart extends Sealed {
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
}

export interface AssistantMessage {
  role: "assistant";
  content: (TextPart | ReasoningPart | ToolCallPart)[];
  /** The model and account that wrote it. Reasoning and `opaque` data are sent only to the same origin. */
  origin?: string;
  /** Set when the provider paused here. It goes on, with no user message between, when it is given these fields. */
  resume?: JsonObject;
}

export interface ToolResultMessage {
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
  for (const part of content) if (part.type === "text") text += part.text;
  return text;
}

export function callsOf(message: AssistantMessage): ToolCallPart[] {
  return message.content.filter((part) => part.type === "toolCall");
}

export function isProviderTool(part: { type: string; providerTool?: string }): boolean {
  return part.providerTool !== undefined;
}
