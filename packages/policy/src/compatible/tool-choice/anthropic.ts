import { type Fields, fieldOf, isRecord, trimmed } from "../../values.ts";

export type ToolChoice = "auto" | "none" | "required" | { type: "function"; function: { name: string } };

/** An Anthropic tool in OpenAI's shape. One that is in that shape already, or has no name, comes back unchanged. */
export function normalizeAnthropicFunctionToolDefinition(tool: unknown): Fields | undefined {
  if (!isRecord(tool)) return undefined;
  const name = trimmed(tool.name);
  if (isRecord(tool.function) || !name) return tool;
  return {
    type: "function",
    function: {
      name,
      ...(trimmed(tool.description) && { description: tool.description }),
      parameters: [tool.input_schema, tool.parameters].find(isRecord) ?? { type: "object", properties: {} },
      ...(typeof tool.strict === "boolean" && { strict: tool.strict }),
    },
  };
}

/** An Anthropic tool choice in OpenAI's shape. Anything else comes back unchanged. */
export function normalizeAnthropicToolChoice<Choice>(choice: Choice): Choice | ToolChoice {
  const type = fieldOf(choice, "type");
  const name = fieldOf(choice, "name");
  if (type === "auto" || type === "none") return type;
  if (type === "any" || type === "required") return "required";
  if (type === "tool" && typeof name === "string") return { type: "function", function: { name: name.trim() } };
  return choice;
}
