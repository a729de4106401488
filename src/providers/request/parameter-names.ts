// Claude refuses parameter names such as `filter[id]`. It is shown plain ones, and nothing outside the wire sees those.
import { plainParameterNames, portableToolSchema } from "@keelson/policy";
import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import { isClaude } from "../families.ts";
import { asList, asObject } from "../response/fields.ts";
import type { ModelRequest, Reply, ToolSpec } from "../types.ts";

type Renames = ReadonlyMap<string, string>;

const known = new WeakMap<readonly ToolSpec[], Map<string, Renames>>();

export function shownSchema(request: ModelRequest, tool: string, schema: JsonObject): JsonObject {
  const renames = renamesOf(request, tool);
  if (!renames) return schema;
  const required = schema.required && asList(schema.required).map((name) => renames.get(String(name)) ?? name);
  return { ...schema, properties: renamed(asObject(schema.properties), renames), required };
}

export function shownArguments(request: ModelRequest, tool: string, args: JsonObject): JsonObject {
  const renames = renamesOf(request, tool);
  return renames ? renamed(args, renames) : args;
}

export function restoreArguments(request: ModelRequest, { content }: Reply): void {
  for (const part of content) {
    if (part.type !== "toolCall") continue;
    const renames = renamesOf(request, part.name);
    const args = renames && parseJson(part.arguments);
    if (!renames || !isObject(args)) continue;
    part.arguments = JSON.stringify(renamed(args, new Map([...renames].map(([own, shown]) => [shown, own]))));
  }
}

function renamesOf({ model, tools }: ModelRequest, tool: string): Renames | undefined {
  if (!isClaude(model)) return undefined;
  let byTool = known.get(tools);
  if (!byTool) {
    const all = tools.map(
      ({ name, parameters }) => [name, plainParameterNames(portableToolSchema(parameters))] as const,
    );
    byTool = new Map(all.filter(([, renames]) => renames.size > 0));
    known.set(tools, byTool);
  }
  return byTool.get(tool);
}

function renamed(fields: JsonObject, renames: Renames): JsonObject {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [renames.get(name) ?? name, value]));
}
