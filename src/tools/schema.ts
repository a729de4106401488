import type { OutputUnit, Validator } from "@cfworker/json-schema";
import { KeelsonError, messageOf } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { onDemand } from "../core/on-demand.ts";
import { clipMiddle } from "../core/text.ts";
import type { CompiledSchema, Schema, StandardResult, StandardSchema, Validation } from "./types.ts";

const loadValidator = onDemand(() => import("@cfworker/json-schema"));

/** One thing that is wrong with a value. */
interface Issue {
  path: string[];
  message: string;
}

const MOST_ISSUES = 10;
const LONGEST_ISSUE = 400;
const LONGEST_QUOTED_SCHEMA = 2000;

const compiled = new WeakMap<Schema, CompiledSchema>();

/** Gives JSON Schema for the model and a validator for its answer, from either kind of schema. */
export function compileSchema(schema: Schema): CompiledSchema {
  let result = compiled.get(schema);
  if (!result) {
    result = isStandardSchema(schema) ? compileStandard(schema) : compileJson(schema);
    compiled.set(schema, result);
  }
  return result;
}

/** For a schema whose owner checks values itself. Where it cannot be applied here, the value goes through. */
export function lenientSchema(schema: JsonObject): CompiledSchema {
  const result = compileJson(schema, (_error, value) => ({ ok: true, value }));
  compiled.set(result.json, result);
  return result;
}

export function isStandardSchema(schema: unknown): schema is StandardSchema {
  return typeof (schema as Partial<StandardSchema> | undefined)?.["~standard"]?.validate === "function";
}

function compileStandard(schema: StandardSchema): CompiledSchema {
  const standard = schema["~standard"];
  if (!standard.jsonSchema) {
    throw new KeelsonError("usage", "The schema cannot give JSON Schema. Use zod 4.2 or newer, or pass JSON Schema.");
  }
  let json: JsonObject;
  try {
    json = withoutDialect(standard.jsonSchema.input({ target: "draft-2020-12" }));
  } catch (error) {
    throw new KeelsonError("usage", `The schema has no JSON form (${messageOf(error)}). Use only JSON types in it.`);
  }
  const judge = (result: StandardResult<unknown>): Validation => {
    if (!result.issues) return { ok: true, value: result.value };
    const issues = result.issues.map(({ path = [], message }) => ({
      path: Array.from(path, (step) => String(typeof step === "object" ? step.key : step)),
      message,
    }));
    return refuse(issues, json);
  };
  return {
    json,
    validate(value) {
      try {
        const result = standard.validate(value);
        // Not `instanceof`: a promise of another realm or library has no `issues` either, and would pass.
        return "then" in result ? Promise.resolve(result).then(judge).catch(uncheckable) : judge(result);
      } catch (error) {
        return uncheckable(error);
      }
    },
  };
}

/** Loaded at the first validation, to keep it off the start-up path. */
let library: typeof import("@cfworker/json-schema") | undefined;

function compileJson(
  schema: unknown,
  ifUncheckable: (error: unknown, value: unknown) => Validation = uncheckable,
): CompiledSchema {
  if (!isObject(schema)) throw new KeelsonError("usage", "A schema must be a JSON Schema object or a zod schema.");
  if (Object.values(schema).some(isStandardSchema)) {
    throw new KeelsonError("usage", "The schema is a plain object of zod fields. Wrap it in z.object(…).");
  }
  let text: string;
  try {
    text = JSON.stringify(schema);
  } catch (error) {
    throw new KeelsonError("usage", `The schema is not JSON (${messageOf(error)}). Use $ref for a recursive one.`);
  }
  const json = withoutDialect(JSON.parse(text));
  const draft = String(schema.$schema).includes("draft-04") ? "4" : "2020-12";
  let validator: Validator | undefined;

  const check = (loaded: NonNullable<typeof library>, value: unknown): Validation => {
    library = loaded;
    try {
      // The validator writes to the schema that it is given, so it gets a copy of its own.
      validator ??= new loaded.Validator(JSON.parse(text, reviveUnicodePattern), draft, false);
      const { valid, errors } = validator.validate(value);
      return valid ? { ok: true, value } : refuse(issuesOf(errors), json);
    } catch (error) {
      return ifUncheckable(error, value);
    }
  };
  return {
    json,
    validate: (value) => (library ? check(library, value) : loadValidator().then((loaded) => check(loaded, value))),
  };
}

/** Some providers refuse `$schema`, and none needs it. */
function withoutDialect({ $schema: _dialect, ...json }: JsonObject): JsonObject {
  return json;
}

/** The validator compiles patterns in Unicode mode, which refuses the common `\_` and `[\w-.]`. */
function reviveUnicodePattern(key: string, value: unknown): unknown {
  if (key !== "pattern" || typeof value !== "string") return value;
  try {
    new RegExp(value, "u");
    return value;
  } catch {
    const byCode = (sign: string): string => `\\x${sign.charCodeAt(0).toString(16)}`;
    return value.replace(/\\[dsw]-|\\./gi, (escaped) => {
      if (escaped.length === 3) return escaped.slice(0, 2) + byCode("-");
      return /[ -/:-@[-`{-~]$/.test(escaped) ? byCode(escaped.slice(1)) : escaped;
    });
  }
}

/** Errors that only say that a deeper error follows. */
const WRAPPER = /^(Property "|Items did not|A subschema|Instance does not match (every|"then"|"else"))/;

const REWORDINGS: readonly [RegExp, string][] = [
  [/^Instance type "(\w+)" is invalid\. Expected (.*)\.$/s, "must be of type $2, not $1"],
  [/^Instance does not have required property (.*)\.$/s, "the required property $1 is missing"],
  [/^Instance does not match any subschemas\.$/, "must match one of the alternatives in the schema"],
  [/^Instance does not match any of (.*)\.$/s, "must be one of $1"],
  [/^False boolean schema\.$/, "is not allowed; leave it out"],
  [/^Instance/, "the value"],
];

function issuesOf(errors: OutputUnit[]): Issue[] {
  const leaves = errors.filter(({ error }) => !WRAPPER.test(error));
  // The validator also calls a known property "not allowed" when its value is wrong.
  const known = new Set(errors.map((unit, at) => errors[at - 1]?.keyword === "properties" && unit.instanceLocation));
  const isEcho = ({ keyword, instanceLocation: place }: OutputUnit): boolean => keyword === "false" && known.has(place);
  return leaves
    .filter((unit) => !isEcho(unit))
    .map(({ instanceLocation, error }) => {
      const [pattern, wording] = REWORDINGS.find(([candidate]) => candidate.test(error)) ?? [/^/, ""];
      return { path: instanceLocation.split("/").slice(1).map(decodeStep), message: error.replace(pattern, wording) };
    });
}

function decodeStep(step: string): string {
  return decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
}

function refuse(issues: Issue[], json: JsonObject): Validation {
  const described = issues.map(({ path, message }) => `- ${path.length > 0 ? `${path.join(".")}: ` : ""}${message}`);
  const distinct = [...new Set(described)];
  const lines = distinct.slice(0, MOST_ISSUES).map((line) => clipMiddle(line, LONGEST_ISSUE));
  if (distinct.length > MOST_ISSUES) lines.push(`- and ${distinct.length - MOST_ISSUES} more`);
  const schema = JSON.stringify(json);
  if (schema.length <= LONGEST_QUOTED_SCHEMA) lines.push(`The schema is: ${schema}`);
  return { ok: false, problem: lines.join("\n").toWellFormed() };
}

/** A schema that cannot be applied lets nothing through. */
function uncheckable(error: unknown): Validation {
  return { ok: false, problem: `The value could not be checked: ${messageOf(error).split("\n", 1)[0]}` };
}
