// The blocks of tools that Anthropic runs itself: web search, web fetch, code execution and its MCP connector.
import type { JsonObject } from "../../core/json.ts";
import { isProviderTool, type ReasoningPart } from "../../core/messages.ts";
import { clipMiddle } from "../../core/text.ts";
import { asText } from "../response/fields.ts";
import type { Part } from "../response/reader.ts";

const LONGEST_ACCOUNT = 4000;

export function isProviderBlock({ type }: JsonObject): boolean {
  return /_tool_(use|result)$/.test(asText(type));
}

/** The whole block is kept, since Claude wants it back as it was. */
export function providerToolPart(block: JsonObject): ReasoningPart {
  const type = asText(block.type);
  const isCall = type.endsWith("_use");
  const providerTool = (isCall && asText(block.name)) || type.replace(/_tool_\w+$/, "");
  const readable = JSON.stringify(isCall ? block.input : block.content, (key, value) =>
    key.startsWith("encrypted_") ? undefined : value,
  );
  const account = clipMiddle(readable ?? "", LONGEST_ACCOUNT);
  const text = `[The provider's tool ${providerTool} ${isCall ? "was given" : "returned"}: ${account}]`;
  return { type: "reasoning", providerTool, text, opaque: block };
}

/** A call whose result will never come, as after the output limit, is refused if it goes back as a block. */
export function unsealOpenCalls(parts: readonly Part[]): void {
  const blocks = parts.filter(isProviderTool);
  const answered = new Set(blocks.map(({ opaque }) => opaque?.tool_use_id));
  for (const part of blocks) if (part.opaque?.id && !answered.has(part.opaque.id)) delete part.opaque;
}
