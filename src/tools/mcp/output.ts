// What the model sees of a server's results.
import type { CallToolResult, ReadResourceResult } from "@modelcontextprotocol/client";
import { isPdf, PDF } from "../../core/files.ts";
import { canonicalJson, isObject, parseJson } from "../../core/json.ts";
import { type Content, textContent } from "../../core/messages.ts";
import { toolOutput } from "../output.ts";
import type { ToolOutput } from "../types.ts";

type Block = CallToolResult["content"][number];

const TEXT_TYPES = /^text\/|[/+](json|xml|yaml)(;|$)/;

export function outputOf({ content = [], structuredContent, isError }: CallToolResult): ToolOutput {
  const addsData = structuredContent !== undefined && !repeats(structuredContent, content);
  return toolOutput({
    content: content.flatMap(partOf),
    text: addsData ? JSON.stringify(structuredContent) : "",
    isError,
  });
}

/** Most servers send their data twice. Some wrap it in an object of one key, and give a list as a block for each item. */
function repeats(data: unknown, blocks: Block[]): boolean {
  if (blocks.length === 0) return false;
  const texts = blocks.flatMap((block) => (block.type === "text" ? [block.text] : []));
  const values = texts.map((text) => parseJson(text) ?? text);
  const shown = new Set([...texts, ...values, texts, values, blocks].map(canonicalJson));
  const inner = isObject(data) ? Object.values(data) : [];
  return shown.has(canonicalJson(data)) || (inner.length === 1 && shown.has(canonicalJson(inner[0])));
}

function partOf(block: Block): Content {
  switch (block.type) {
    case "text":
      return textContent(block.text);
    case "image":
      return [{ type: "image", mimeType: block.mimeType, data: block.data }];
    case "resource_link":
      return textContent(`[Resource ${block.name}: ${block.uri}]`);
    case "resource":
      return resourceContent(block.resource);
    default:
      return textContent(`[Content of the type ${block.type} is left out.]`);
  }
}

export function resourceContent(resource: ReadResourceResult["contents"][number]): Content {
  const titled = (text: string): Content => textContent(`[Resource ${resource.uri}]\n${text}`);
  if ("text" in resource) return titled(resource.text);
  const { mimeType = "binary", blob: data, uri } = resource;
  if (TEXT_TYPES.test(mimeType)) return titled(Buffer.from(data, "base64").toString());
  if (mimeType.startsWith("image/")) return [{ type: "image", mimeType, data }];
  // The reference file server, among others, calls a PDF `application/octet-stream`.
  if (mimeType === PDF || isPdf(Buffer.from(data.slice(0, 64), "base64"))) {
    return toolOutput({ files: [{ mimeType: PDF, data, name: uri.split("/").at(-1) }] }).content;
  }
  return textContent(`[Resource ${uri} is left out: it is ${mimeType}.]`);
}
