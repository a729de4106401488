// Parsers of XML calls do not know a tool's schema, and make a string of every value.
import { type Fields, fieldOf, isRecord, listOf, parseOrUndefined } from "../values.ts";

const DEEPEST = 16;
const MOST_ALTERNATIVES = 64;
const WRAPPERS = ["arguments", "parameters", "args", "input"];
const PYTHON_WORDS: Readonly<Fields> = { True: "true", False: "false", None: "null" };

/**
 * Reads a string as JSON where the schema allows no string and does allow what the string holds, and takes arguments
 * out of an envelope that the schema does not have. Gives back `args` itself when there is nothing to change.
 */
export function fitArguments(args: Fields, schema: Fields): Fields {
  return fit(unwrapped(args, schema), [schema], schema, 0) as Fields;
}

function unwrapped(args: Fields, { properties, required, additionalProperties }: Fields): Fields {
  const keys = Object.keys(args);
  const [wrapper = "", ...others] = keys.filter((key) => key !== "name");
  if (!WRAPPERS.includes(wrapper) || others.length > 0 || !isRecord(properties) || wrapper in properties) return args;
  if (additionalProperties && listOf(required).length === 0) return args;
  const given = args[wrapper];
  const inner = typeof given === "string" ? parseOrUndefined(given) : given;
  return isRecord(inner) && Object.keys(inner).every((key) => key in properties) ? inner : args;
}

function fit(given: unknown, schemas: readonly unknown[], root: Fields, depth: number): unknown {
  if (depth > DEEPEST || given === null || (typeof given !== "string" && typeof given !== "object")) return given;
  const choices = alternativesOf(schemas, root);
  if (choices.length === 0) return given;
  const value = typeof given === "string" ? decoded(given, choices) : given;
  if (typeof value !== "object" || value === null) return value;

  const isList = Array.isArray(value);
  const holders = choices.filter((choice) => allows(choice, isList ? "array" : "object"));
  let changed = false;
  const entries = Object.entries(value).map(([key, inner]) => {
    const fitted = fit(
      inner,
      holders.map((holder) => schemaAt(holder, key, isList)),
      root,
      depth + 1,
    );
    changed ||= fitted !== inner;
    return [key, fitted] as const;
  });
  if (!changed) return value;
  return isList ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
}

function schemaAt(holder: Fields, key: string, isList: boolean): unknown {
  if (isList) return listOf(holder.prefixItems)[Number(key)] ?? holder.items;
  return fieldOf(holder.properties, key) ?? (holder.patternProperties ? undefined : holder.additionalProperties);
}

function decoded(text: string, choices: readonly Fields[]): unknown {
  if (choices.some((choice) => allows(choice, "string"))) return text;
  const word = PYTHON_WORDS[text.trim()];
  const value = parseOrUndefined(typeof word === "string" ? word : text);
  // A long id would lose digits.
  if (value === undefined || (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)) return text;
  return choices.some((choice) => allows(choice, typeOf(value))) ? value : text;
}

function typeOf(value: unknown): string {
  if (Number.isInteger(value)) return "integer";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function allows(schema: Fields, type: string): boolean {
  const values = "const" in schema ? [schema.const] : schema.enum;
  const declared = Array.isArray(schema.type) ? schema.type : [schema.type];
  const types = schema.type ? declared : Array.isArray(values) ? values.map(typeOf) : [type];
  return types.includes(type) || (type === "integer" && types.includes("number"));
}

/** Follows references and unions. Gives none when any of them is unknown, since that one may allow the value as it is. */
function alternativesOf(schemas: readonly unknown[], root: Fields): Fields[] {
  const choices: Fields[] = [];
  const queue = schemas.filter((schema) => schema !== false);
  for (const schema of queue) {
    if (!isRecord(schema) || queue.length > MOST_ALTERNATIVES) return [];
    const branches = listOf(schema.anyOf ?? schema.oneOf ?? schema.allOf);
    if (schema.type) choices.push(schema);
    else if (typeof schema.$ref === "string")
      queue.push(schema.$ref.split("/").slice(1).reduce<unknown>(fieldOf, root));
    else if (branches.length > 0) queue.push(...branches.slice(0, MOST_ALTERNATIVES));
    else choices.push(schema);
  }
  return choices;
}
