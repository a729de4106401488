import { fieldOf, listOf, parseOrUndefined } from "../../values.ts";
import { normalizeFunctionToolParameters, type SchemaTarget } from "./normalize.ts";
import type { JsonSchema } from "./walk.ts";

export interface FunctionTool {
  type: "function";
  function: { name: string; description?: string; parameters: JsonSchema };
}

export interface FunctionToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export function convertFunctionTools(
  tools: readonly { name: string; description?: string; parameters?: unknown }[],
  target?: SchemaTarget,
): FunctionTool[] {
  return tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: {
      name,
      ...(description !== undefined && { description }),
      parameters: normalizeFunctionToolParameters(parameters, target),
    },
  }));
}

/** Each of a manifest's `requiredParameters` becomes a required string. */
export function convertCapabilityToolManifestsToFunctionTools(
  manifests: readonly { name: string; description?: string; requiredParameters?: readonly string[] }[],
): FunctionTool[] {
  return convertFunctionTools(
    manifests.map(({ name, description, requiredParameters }) => {
      const required = [...new Set(requiredParameters)];
      const properties = Object.fromEntries(required.map((parameter) => [parameter, { type: "string" }]));
      return { name, description, parameters: { type: "object", properties, required, additionalProperties: true } };
    }),
  );
}

export function normalizeMessageTextContent(content: unknown): string {
  if (typeof content === "string") return content;
  return listOf(content)
    .map((part) => (typeof part === "string" ? part : fieldOf(part, "text")))
    .filter((text) => typeof text === "string" && text !== "")
    .join("\n");
}

/** The calls and the text of a chat completion's first choice. A body that is not JSON has neither. */
export function parseOpenAiToolCallsFromChatResponse(bodyText: string): {
  toolCalls: FunctionToolCall[];
  responseText: string;
} {
  const message = fieldOf(listOf(fieldOf(parseOrUndefined(bodyText), "choices"))[0], "message");
  return {
    toolCalls: listOf(fieldOf(message, "tool_calls")).filter(isFunctionCall),
    responseText: normalizeMessageTextContent(fieldOf(message, "content")),
  };
}

export function buildAssistantToolCallMessage<Call>(calls: readonly Call[]): {
  role: "assistant";
  content: string;
  tool_calls: Call[];
} {
  return { role: "assistant", content: "", tool_calls: [...calls] };
}

export function buildToolResultMessage(
  callId: string,
  { ok, payload, error }: { ok: boolean; payload?: unknown; error?: unknown },
): { role: "tool"; tool_call_id: string; content: string } {
  // An Error has no enumerable fields, so as JSON it would be "{}".
  const cause = error instanceof Error ? error.message : (error ?? "The tool failed.");
  const outcome = ok ? { ok: true, payload } : { ok: false, error: cause };
  return { role: "tool", tool_call_id: callId, content: JSON.stringify(outcome) };
}

function isFunctionCall(call: unknown): call is FunctionToolCall {
  return fieldOf(call, "type") === "function" && typeof fieldOf(fieldOf(call, "function"), "name") === "string";
}
