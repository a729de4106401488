import { flattenUnion, unionOf } from "../compatible/schemas/flatten.ts";
import { combine, inlineReferences } from "../compatible/schemas/references.ts";
import { type JsonSchema, MAX_SCHEMA_DEPTH, mapSubschemas, outline } from "../compatible/schemas/walk.ts";
import { isRecord, listOf, without } from "../values.ts";

/** Claude refuses the first three at a schema's root, and OpenAI all six. */
const REFUSED_AT_ROOT = ["oneOf", "anyOf", "allOf", "enum", "const", "not"];
const LONGEST_NAME = 64;
const PLAIN_NAME = /^[\w.-]{1,64}$/;

/**
 * A tool's parameters in a form that every provider takes. It may allow more than the original,
 * against which the arguments must still be checked. `inline` leaves no reference in it.
 */
export function portableToolSchema(given: unknown, { inline = false } = {}): JsonSchema {
  let schema = isRecord(given) ? given : {};
  const isComposed = schema.$ref !== undefined || schema.allOf !== undefined || unionOf(schema) !== undefined;
  if (inline || isComposed) schema = joinAllOf(inlineReferences(schema));
  if (unionOf(schema)) schema = flattenUnion(schema);
  const properties = isRecord(schema.properties) ? schema.properties : {};
  return mend({ ...without(schema, [...REFUSED_AT_ROOT, "$schema", "$id"]), type: "object", properties }, []);
}

/** From each parameter name that Claude refuses to one that it takes and no other parameter has. */
export function plainParameterNames({ properties }: JsonSchema): Map<string, string> {
  const names = isRecord(properties) ? Object.keys(properties) : [];
  const taken = new Set(names);
  const renames = new Map<string, string>();
  for (const name of names.filter((candidate) => !PLAIN_NAME.test(candidate))) {
    const stem = name.replace(/[^\w.-]+/g, "_").replace(/^_|_$/g, "") || "parameter";
    let plain = stem.slice(0, LONGEST_NAME);
    for (let n = renames.size + 2; taken.has(plain); n++)
      plain = `${stem.slice(0, LONGEST_NAME - 1 - `${n}`.length)}_${n}`;
    taken.add(plain);
    renames.set(name, plain);
  }
  return renames;
}

function joinAllOf(schema: JsonSchema): JsonSchema {
  const members = listOf(schema.allOf).filter(isRecord).map(joinAllOf);
  return [...members, without(schema, ["allOf"])].reduce(combine);
}

/** OpenAI refuses an array with no `items`, and all refuse the `required: true` of JSON Schema's third draft. */
function mend(schema: JsonSchema, parents: JsonSchema[]): JsonSchema {
  if (parents.length > MAX_SCHEMA_DEPTH || parents.includes(schema)) return outline(schema);
  const mended = mapSubschemas(schema, (child) => mend(child, [...parents, schema]));
  if ([schema.type].flat().includes("array")) mended.items ??= {};
  return Array.isArray(schema.required) ? mended : without(mended, ["required"]);
}
