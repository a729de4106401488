// The client refuses a whole result for one odd part: every tool for one schema, or a finished call for one block.
// So results are mended before it sees them.
import { isSpecType, type Tool as McpTool, type Transport } from "@modelcontextprotocol/client";
import { isObject, type JsonObject } from "../../core/json.ts";

export function mendResults(transport: Transport): void {
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) =>
    deliver?.("result" in message ? { ...message, result: mend(message.result) } : message, extra);
}

/** A listed tool as the server wrote it, which may be anything. */
export function asListed(tool: McpTool): unknown {
  return tool._meta?.listed;
}

function mend(original: JsonObject): JsonObject {
  const result = withoutNulls(original);
  const { tools, content, structuredContent } = result;
  if (Array.isArray(tools)) {
    result.tools = tools.map(
      (listed): McpTool => ({ name: "tool", inputSchema: { type: "object" }, _meta: { listed } }),
    );
  }
  for (const list of ["resources", "resourceTemplates", "contents"]) {
    if (Array.isArray(result[list])) result[list] = result[list].filter(isObject).map(withoutNulls);
  }
  if (content !== undefined) result.content = [content].flat().map(mendBlock);
  if (structuredContent !== undefined && !isObject(structuredContent)) {
    result.structuredContent = { result: structuredContent };
  }
  return result;
}

function mendBlock(block: unknown): unknown {
  if (!isObject(block)) return { type: "text", text: String(block ?? "") };
  const { annotations: _, ...mended } = withoutNulls(block);
  if (isObject(mended.resource)) mended.resource = withoutNulls(mended.resource);
  if (isSpecType.ContentBlock(mended)) return mended;
  const isBinary = typeof mended.data === "string" && "mimeType" in mended;
  return { type: "text", text: JSON.stringify(isBinary ? { ...mended, data: "(left out)" } : mended) };
}

/** Many languages write `null` for a field that is not set. */
function withoutNulls(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}
