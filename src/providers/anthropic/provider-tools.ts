// The blocks of tools that Anthropic runs itself: web search, web fetch, code execution and its MCP connector.
import type { JsonObject } from "../../core/json.ts";
import { isProviderTool, type ReasoningPart } from "../../core/messages.ts";
import { providerToolPart } from "../../core/provider-tools.ts";
import { asText } from "../response/fields.ts";
import type { Part } from "../response/reader.ts";

export function isProviderBlock({ type }: JsonObject): boolean {
  return /_tool_(use|result)$/.test(asText(type));
}

/** The whole block is kept, since Claude wants it back as it was. */
export function partOfBlock(block: JsonObject): ReasoningPart {
  const type = asText(block.type);
  const isCall = type.endsWith("_use");
  const providerTool = (isCall && asText(block.name)) || type.replace(/_tool_\w+$/, "");
  return providerToolPart(providerTool, isCall ? "was given" : "returned", isCall ? block.input : block.content, block);
}

/** A call whose result will never come, as after the output limit, is refused if it goes back as a block. */
export function unsealOpenCalls(parts: readonly Part[]): void {
  const blocks = parts.filter(isProviderTool);
  const answered = new Set(blocks.map(({ opaque }) => opaque?.tool_use_id));
  for (const part of blocks) if (part.opaque?.id && !answered.has(part.opaque.id)) delete part.opaque;
}
