import { isRecord, listOf, pick, without } from "../../values.ts";
import { combine } from "./references.ts";
import type { JsonSchema } from "./walk.ts";

const ANNOTATIONS = ["title", "description", "default"];

export function unionOf(schema: JsonSchema): readonly unknown[] | undefined {
  return [schema.anyOf, schema.oneOf].find(Array.isArray);
}

/** A root union, with its references inlined, as the single object schema that providers demand. */
export function flattenUnion(root: JsonSchema): JsonSchema {
  const variants = variantsOf(root).filter((variant) => isRecord(variant.properties));
  const required = listOf(root.required).length > 0 ? listOf(root.required) : requiredByAll(variants);
  return {
    type: "object",
    ...pick(root, ["title", "description"]),
    properties: mergeProperties(root, variants),
    ...(required.length > 0 && { required: [...required] }),
    additionalProperties: root.additionalProperties ?? true,
  };
}

/** The alternatives of a union, with nested unions opened and each `allOf` joined. */
function variantsOf(union: JsonSchema): JsonSchema[] {
  return (unionOf(union) ?? []).filter(isRecord).flatMap((member) => {
    const variant = listOf(member.allOf).filter(isRecord).reduce(combine, member);
    if (!unionOf(variant)) return [variant];
    const shared = pick(variant, ["properties", "required"]);
    return variantsOf(variant).map((inner) => combine(shared, inner));
  });
}

function requiredByAll(variants: JsonSchema[]): unknown[] {
  const [first = [], ...rest] = variants.map((variant) => new Set(listOf(variant.required)));
  return [...first].filter((name) => rest.every((names) => names.has(name)));
}

function propertiesOf(schema: JsonSchema): [string, unknown][] {
  return isRecord(schema.properties) ? Object.entries(schema.properties) : [];
}

function mergeProperties(root: JsonSchema, variants: JsonSchema[]): JsonSchema {
  const declarations = new Map<string, unknown[]>();
  for (const [name, schema] of variants.flatMap(propertiesOf)) {
    const schemas = declarations.get(name) ?? [];
    schemas.push(schema);
    declarations.set(name, schemas);
  }
  const merged = new Map(propertiesOf(root));
  for (const [name, schemas] of declarations) {
    const own = merged.get(name);
    if (!isRecord(own)) merged.set(name, mergeAlternatives(schemas));
    // The root's schema always applies. The variants may narrow it only when none of them leaves it open.
    else if (schemas.length === variants.length) merged.set(name, { ...mergeAlternatives(schemas), ...own });
  }
  return Object.fromEntries(merged);
}

/** One schema for a property that several variants declare. */
function mergeAlternatives(declared: unknown[]): JsonSchema {
  const schemas = declared.map((schema) => (isRecord(schema) ? schema : {}));
  if (schemas.length === 1) return schemas[0] ?? {};

  const values = [...new Set(schemas.flatMap((schema) => valuesOf(schema) ?? []))];
  const free = schemas.find((schema) => !valuesOf(schema));
  if (free && values.every((value) => admits(free, value))) return free;

  // Reversed, so that the first variant to give an annotation wins.
  const annotations = Object.fromEntries(
    schemas.toReversed().flatMap((schema) => Object.entries(pick(schema, ANNOTATIONS))),
  );
  const type = sharedType(values);
  const listed = { ...(type && { type }), enum: values };
  return free ? { ...annotations, anyOf: [without(free, ANNOTATIONS), listed] } : { ...annotations, ...listed };
}

/** Every value that the schema accepts, or undefined when it does not list them. */
function valuesOf(schema: unknown): readonly unknown[] | undefined {
  if (!isRecord(schema)) return undefined;
  if (Array.isArray(schema.enum)) return schema.enum;
  if (schema.const !== undefined) return [schema.const];
  if (schema.type === "null") return [null];
  const members = unionOf(schema)?.map(valuesOf);
  return members?.every((values) => values !== undefined) ? members.flat() : undefined;
}

function admits(schema: unknown, value: unknown): boolean {
  if (!isRecord(schema)) return schema !== false;
  const members = unionOf(schema);
  if (members) return members.some((member) => valuesOf(member)?.includes(value) ?? admits(member, value));
  if (schema.type === undefined) return true;
  return [schema.type].flat().some((type) => type === typeOf(value) || (type === "integer" && Number.isInteger(value)));
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function sharedType(values: unknown[]): string | undefined {
  const [type, ...others] = new Set(values.map(typeOf));
  return others.length === 0 ? type : undefined;
}
