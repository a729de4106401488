import { isRecord, trimmed, without } from "../../values.ts";
import { flattenUnion, unionOf } from "./flatten.ts";
import { inlineReferences } from "./references.ts";
import { type JsonSchema, MAX_SCHEMA_DEPTH, mapSubschemas, outline } from "./walk.ts";

export interface SchemaTarget {
  modelProvider?: string;
  modelId?: string;
}

const SIZE_LIMITS = ["minLength", "maxLength", "minItems", "maxItems"];
const REFUSED_BY_XAI = [...SIZE_LIMITS, "minContains", "maxContains"];
const REFUSED_BY_GEMINI = [
  ...SIZE_LIMITS,
  ...["$schema", "$id", "examples", "pattern", "format", "minimum", "maximum", "multipleOf", "uniqueItems"],
  ...["patternProperties", "additionalProperties", "minProperties", "maxProperties"],
];

/** A tool's parameters as one object schema, without the keywords that the target provider refuses. */
export function normalizeFunctionToolParameters(schema?: unknown, target: SchemaTarget = {}): JsonSchema {
  const normalized = asObjectSchema(schema);
  if (isGeminiProvider(target.modelProvider)) return cleanToolSchemaForGemini(normalized);
  if (isXaiProvider(target.modelProvider, target.modelId)) return removeKeywords(normalized, REFUSED_BY_XAI);
  return normalized;
}

/** Inlines references, then removes the keywords that Gemini refuses. */
export function cleanToolSchemaForGemini(schema: JsonSchema): JsonSchema;
export function cleanToolSchemaForGemini(schema: unknown): unknown;
export function cleanToolSchemaForGemini(schema: unknown): unknown {
  return isRecord(schema) ? removeKeywords(inlineReferences(schema), REFUSED_BY_GEMINI) : schema;
}

/** Whether requests reach xAI, directly or through a router. */
export function isXaiProvider(provider?: string, modelId?: string): boolean {
  const name = trimmed(provider).toLowerCase();
  const model = trimmed(modelId).toLowerCase();
  // As a word of its own, which it is not in "vertex-ai" or "minimaxai".
  if (/(?<![a-z])x-?ai(?![a-z])/.test(name)) return true;
  return (name === "openrouter" && model.startsWith("x-ai/")) || (name === "venice" && model.includes("grok"));
}

function isGeminiProvider(provider: string | undefined): boolean {
  return /google|gemini/i.test(provider ?? "") && !/anthropic/i.test(provider ?? "");
}

function asObjectSchema(given: unknown): JsonSchema {
  if (!isRecord(given)) return { type: "object", properties: {}, additionalProperties: true };
  const schema = given.$ref === undefined ? given : inlineReferences(given);
  if (schema.type && schema.properties && !Array.isArray(schema.anyOf)) return schema;
  if (unionOf(schema)) return flattenUnion(inlineReferences(schema));
  return !schema.type && (schema.properties || schema.required) ? { ...schema, type: "object" } : schema;
}

function removeKeywords(schema: JsonSchema, keywords: readonly string[], parents: JsonSchema[] = []): JsonSchema {
  if (parents.length > MAX_SCHEMA_DEPTH || parents.includes(schema)) return outline(schema);
  return mapSubschemas(without(schema, keywords), (child) => removeKeywords(child, keywords, [...parents, schema]));
}
