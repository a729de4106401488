import { isRecord, pick } from "../../values.ts";

export type JsonSchema = Record<string, unknown>;

/** Far deeper than a provider accepts, and far shallower than the call stack. */
export const MAX_SCHEMA_DEPTH = 100;

/** Keywords that hold schemas by name. The names are the user's, so they are never read as keywords. */
const SCHEMAS_BY_NAME = new Set(["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]);

/** Keywords that hold a schema or a list of them. Any other keyword holds data, as `default` and `enum` do. */
const SCHEMAS = new Set([
  ...["anyOf", "oneOf", "allOf", "not", "if", "then", "else"],
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
]);

/** A copy of `schema` with `change` applied to each schema directly inside it. */
export function mapSubschemas(schema: JsonSchema, change: (child: JsonSchema) => JsonSchema): JsonSchema {
  const visit = (child: unknown): unknown => (isRecord(child) ? change(child) : child);
  return mapValues(schema, (value, keyword) => {
    if (SCHEMAS_BY_NAME.has(keyword) && isRecord(value)) return mapValues(value, visit);
    if (SCHEMAS.has(keyword)) return Array.isArray(value) ? value.map(visit) : visit(value);
    return value;
  });
}

/** What stands in for a schema that cannot be written out. It accepts all that the schema does. */
export function outline(schema: JsonSchema): JsonSchema {
  return { ...pick(schema, ["type", "title", "description"]), ...(schema.type === "array" && { items: {} }) };
}

// `fromEntries`, unlike assignment, keeps a key named `__proto__` as data.
function mapValues(fields: JsonSchema, change: (value: unknown, key: string) => unknown): JsonSchema {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value, key)]));
}
