// The tools of a Responses request. A custom tool, and a function in a namespace, are plain functions to the model.
import * as is from "../../../config/shape.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { byType, keeping } from "../../shapes.ts";
import { FUNCTION_FIELDS, type FunctionTool } from "../openai.ts";

export type ResponsesTool = JsonObject & { type: string; tools?: ResponsesTool[] };

/** How the client knows a tool. */
export interface ToolName {
  name: string;
  namespace?: string;
  isCustom: boolean;
}

const named = keeping(FUNCTION_FIELDS, ["name"]);
const RUN_BY_CLIENT = { function: named, custom: named };
export const tool = byType({
  ...RUN_BY_CLIENT,
  namespace: keeping({ name: is.text, tools: is.list(byType(RUN_BY_CLIENT)) }, ["name", "tools"]),
});

const FREE_TEXT = { type: "object", properties: { input: { type: "string" } }, required: ["input"] };

export function flatName(name: string, namespace?: string): string {
  return namespace ? `${namespace.replace(/_+$/, "")}__${name}` : name;
}

export const isClientTool = ({ type }: ResponsesTool): boolean => ["function", "custom", "namespace"].includes(type);

export function readTools(given: readonly ResponsesTool[]): {
  functions: FunctionTool[];
  providerTools: JsonObject[];
  names: Map<string, ToolName>;
} {
  const tools = {
    functions: [] as FunctionTool[],
    providerTools: [] as JsonObject[],
    names: new Map<string, ToolName>(),
  };
  function add(each: ResponsesTool, namespace?: string): void {
    const own = String(each.name);
    if (each.type === "namespace") for (const inner of each.tools ?? []) add(inner, own);
    else if (!isClientTool(each)) tools.providerTools.push(each);
    else {
      const name = flatName(own, namespace);
      tools.names.set(name, { name: own, namespace, isCustom: each.type === "custom" });
      tools.functions.push({ ...(each.type === "custom" ? asFunction(each) : each), name });
    }
  }
  for (const each of given) add(each);
  return tools;
}

function asFunction({ description = "", format }: ResponsesTool): JsonObject {
  const grammar =
    isObject(format) && format.definition
      ? `\n\n\`input\` follows this ${format.syntax} grammar:\n${format.definition}`
      : "";
  return { description: `${description}${grammar}`, parameters: FREE_TEXT };
}
