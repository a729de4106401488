import { isRecord, listOf, without } from "../../values.ts";
import { type JsonSchema, MAX_SCHEMA_DEPTH, mapSubschemas, outline } from "./walk.ts";

/** How many schemas and enum values inlining may add. Thirty definitions that each use the next twice hold a billion. */
const MAX_INLINED_SIZE = 10_000;

/** How many references may nest. Each is tried in turn until the result fits, so all branches are cut alike. */
const NESTING_LIMITS = [32, 16, 8, 4, 2, 1];

/** The schema with each local `$ref` replaced by its target. Recursion, and growth past the limit, end in an outline. */
export function inlineReferences(root: JsonSchema): JsonSchema {
  for (const maxNesting of NESTING_LIMITS) {
    const { schema, fits } = inline(root, maxNesting);
    if (fits) return schema;
  }
  return inline(root, 0).schema;
}

function inline(root: JsonSchema, maxNesting: number): { schema: JsonSchema; fits: boolean } {
  const open = new Set<JsonSchema>();
  let size = 0;

  /** `parents` goes back to the last reference. It finds the cycles that dereferencing tools leave in an object. */
  function expand(schema: JsonSchema, depth: number, parents: JsonSchema[] = []): JsonSchema {
    if (open.size > 0) size += 1 + listOf(schema.enum).length;
    if (depth > MAX_SCHEMA_DEPTH || size > MAX_INLINED_SIZE || parents.includes(schema)) return outline(schema);
    const own = mapSubschemas(without(schema, ["$ref", "$defs", "definitions"]), (child) =>
      expand(child, depth + 1, [...parents, schema]),
    );
    const target = resolve(root, schema.$ref);
    if (!target) return own;
    if (open.has(target) || open.size >= maxNesting) return combine(outline(target), own);
    open.add(target);
    const expanded = expand(target, depth + 1);
    open.delete(target);
    return combine(expanded, own);
  }

  return { schema: expand(root, 0), fits: size <= MAX_INLINED_SIZE };
}

/** Two schemas that both apply, as one. Where they disagree the second wins. */
export function combine(base: JsonSchema, extra: JsonSchema): JsonSchema {
  const both = { ...base, ...extra };
  if (isRecord(base.properties) && isRecord(extra.properties)) {
    both.properties = { ...base.properties, ...extra.properties };
  }
  if (Array.isArray(base.required) && Array.isArray(extra.required)) {
    both.required = [...new Set([...base.required, ...extra.required])];
  }
  return both;
}

/** Follows a JSON Pointer into the same document. Nothing else can be resolved without I/O. */
function resolve(root: JsonSchema, reference: unknown): JsonSchema | undefined {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  let node: unknown = root;
  for (const token of decodeFragment(reference).split("/").slice(1)) {
    const key = token.replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof node !== "object" || node === null || !Object.hasOwn(node, key)) return undefined;
    node = (node as JsonSchema)[key];
  }
  return isRecord(node) ? node : undefined;
}

function decodeFragment(fragment: string): string {
  try {
    return decodeURIComponent(fragment);
  } catch {
    return fragment; // Generators often leave a "%" in a name unescaped.
  }
}
