// Providers constrain an answer only to part of JSON Schema. The loop checks the answer against all of it in any case.
import { isObject, type JsonObject } from "../../core/json.ts";

const KEPT = new Set(["type", "title", "description", "enum", "const", "required"]);
/** Left to the loop's own check. */
const UNENFORCED =
  /^(\$schema|\$id|\$comment|default|examples|format|pattern|multipleOf|uniqueItems|(exclusiveM|m)(in|ax)\w+)$/;

/** OpenAI's form: strict where the schema allows it, and absent unless the root is an object. */
export function openAiFormat(schema: JsonObject | undefined): JsonObject | undefined {
  if (schema?.type !== "object" || schema.anyOf || schema.oneOf || schema.allOf) return undefined;
  const closed = closedSchema(schema, { allRequired: true });
  return { name: "output", schema: closed ?? schema, strict: closed !== undefined };
}

/** A copy with every object closed, or nothing if that would rule out answers which the schema is meant to allow. */
export function closedSchema(schema: unknown, rules: { allRequired: boolean }): JsonObject | undefined {
  if (!isObject(schema) || !(schema.type || schema.anyOf)) return undefined;
  const closed: JsonObject = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (UNENFORCED.test(keyword) || keyword === "additionalProperties") continue;
    closed[keyword] = closedValue(keyword, value, rules);
    if (closed[keyword] === undefined) return undefined;
  }
  const types = [schema.type].flat();
  if (types.includes("array") && !schema.items) return undefined;
  if (!types.includes("object")) return closed;
  if (!isObject(schema.properties) || schema.additionalProperties) return undefined;
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  if (rules.allRequired && Object.keys(schema.properties).some((name) => !required.includes(name))) return undefined;
  return { ...closed, additionalProperties: false };
}

function closedValue(keyword: string, value: unknown, rules: { allRequired: boolean }): unknown {
  if (keyword === "items") return closedSchema(value, rules);
  if (keyword === "anyOf" && Array.isArray(value)) {
    const variants = value.map((variant) => closedSchema(variant, rules));
    return variants.every(Boolean) ? variants : undefined;
  }
  if (keyword === "properties" && isObject(value)) {
    const properties = Object.entries(value).map(([name, inner]) => [name, closedSchema(inner, rules)]);
    return properties.every(([, inner]) => inner) ? Object.fromEntries(properties) : undefined;
  }
  return KEPT.has(keyword) ? value : undefined;
}
