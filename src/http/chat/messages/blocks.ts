// The messages of a request in Anthropic's format.
import * as is from "../../../config/shape.ts";
import { textUnderName } from "../../../core/files.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { Content, Message, ToolResultMessage } from "../../../core/messages.ts";
import { providerToolPart } from "../../../core/provider-tools.ts";
import { filePart, imagePart, unknownPart, withFields } from "../../parts.ts";
import { byType, keeping, lenient, textOrList } from "../../shapes.ts";
import type { Part } from "../codec.ts";

export const API = "anthropic";
/** The signature of thinking that has none, which is shown and never sent back. */
export const UNSIGNED = "unsigned";

interface Block extends JsonObject {
  type: string;
  text?: string;
  source?: { type: string; media_type?: string; data?: string; url?: string };
  title?: string;
}

type ResultBlock = Block & { tool_use_id: string; content?: string | Block[]; is_error?: boolean };
type CallBlock = Block & { id: string; name: string; input?: JsonObject };

export interface ClaudeMessage {
  role: "user" | "assistant" | "system";
  content: string | Block[];
}

export const textBlock = keeping({ type: is.oneOf("text"), text: is.text }, ["type", "text"]);
const source = keeping({ type: is.text, media_type: is.text, data: is.text, url: is.text }, ["type"]);
const media = keeping({ source, title: is.text }, ["source"]);
const INPUTS = { text: textBlock, image: media, document: media };

const block = byType({
  ...INPUTS,
  tool_result: keeping({ tool_use_id: is.text, content: textOrList(byType(INPUTS)), is_error: is.boolean }, [
    "tool_use_id",
  ]),
  tool_use: keeping({ id: is.text, name: is.text, input: is.anyObject }, ["id", "name"]),
  thinking: keeping({ thinking: is.text, signature: is.text }, ["thinking"]),
  redacted_thinking: keeping({ data: is.text }, ["data"]),
});

export const message = lenient({ role: is.oneOf("user", "assistant", "system"), content: textOrList(block) }, [
  "role",
  "content",
]);

const blocksOf = (content: string | Block[] = []): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

export function messagesOf({ role, content }: ClaudeMessage): Message[] {
  const blocks = blocksOf(content);
  if (role === "assistant") return [{ role, content: blocks.flatMap(outputPart) }];
  const results = blocks.filter((each): each is ResultBlock => each.type === "tool_result").map(resultOf);
  const said = blocks.filter(({ type }) => type !== "tool_result").map(inputPart);
  return said.length > 0 ? [...results, { role: "user", content: said }] : results;
}

function resultOf({ type, tool_use_id: toolCallId, content, is_error, ...others }: ResultBlock): ToolResultMessage {
  const result = { toolCallId, toolName: "unknown", content: blocksOf(content).map(inputPart), isError: is_error };
  return withFields({ role: "toolResult", ...result }, API, others);
}

function inputPart(given: Block): Content[number] {
  const { type, text = "", source, title: name, ...others } = given;
  if (type === "text") return withFields({ type, text }, API, others);
  const { type: kind, media_type: mimeType, data = "", url } = source ?? {};
  if (type === "image" && (kind === "base64" || url)) {
    return withFields(imagePart(url ?? `data:${mimeType};base64,${data}`), API, others);
  }
  if (type === "document" && (kind === "base64" || url)) {
    return withFields(filePart(url ? { url, name } : { data, mimeType, name }), API, others);
  }
  if (type !== "document" || kind !== "text") return unknownPart(API, given);
  return { ...unknownPart(API, given), text: name ? textUnderName(name, data) : data };
}

function outputPart(given: Block): Part | Part[] {
  const { type, text = "", ...others } = given;
  if (type === "text") {
    // The SDK adds `parsed_output` for its own use.
    const { citations, parsed_output, ...rest } = others;
    return withFields({ type, text, ...(Array.isArray(citations) && { opaque: { citations } }) }, API, rest);
  }
  if (type === "tool_use") {
    const { type: _, id, name, input = {}, ...rest } = given as CallBlock;
    return withFields({ type: "toolCall", id, name, arguments: input }, API, rest);
  }
  if (type === "redacted_thinking") return { type: "reasoning", text: "", opaque: { data: given.data } };
  if (type !== "thinking") {
    return providerToolPart(type, given.input ? "was given" : "returned", given.input ?? given.content, given);
  }
  const { thinking, signature } = given;
  return signature && signature !== UNSIGNED
    ? { type: "reasoning", text: String(thinking), opaque: { signature } }
    : [];
}
