// What OpenAI's two formats say in the same words.
import type { ThinkingLevel } from "@keelson/policy";
import { thinking } from "../../config/run-shape.ts";
import * as is from "../../config/shape.ts";
import type { JsonObject } from "../../core/json.ts";
import type { ToolDescription } from "../../core/run.ts";
import { unlessEmpty } from "../parts.ts";

export type Effort = ThinkingLevel | "none";

export const effort = is.either(thinking, is.oneOf("none"), (value) => value === "none");

export function thinkingOf(given: Effort | undefined): ThinkingLevel | undefined {
  return given === "none" ? "off" : given;
}

export type FunctionTool = JsonObject & { name: string; description?: string; parameters?: JsonObject };

export const FUNCTION_FIELDS = { name: is.text, description: is.text, parameters: is.anyObject };

/** The tools, and by name what else each one said. */
export function functionTools(
  given: readonly FunctionTool[],
): [ToolDescription[], Record<string, JsonObject> | undefined] {
  const others = new Map<string, JsonObject | undefined>();
  const tools = given.map(({ type, name, description = "", parameters, ...rest }) => {
    others.set(name, unlessEmpty({ ...rest, parameters: rest.strict ? parameters : undefined }));
    return { name, description, parameters: parameters ?? { type: "object", properties: {} } };
  });
  return [tools, unlessEmpty(Object.fromEntries(others)) as Record<string, JsonObject> | undefined];
}

export function schemaOf(type: string | undefined, schema: JsonObject | undefined): JsonObject | undefined {
  return type === undefined || type === "text" ? undefined : (schema ?? { type: "object" });
}

export const nowInSeconds = (): number => Math.floor(Date.now() / 1000);
