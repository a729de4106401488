// Descriptions of data. Each one both checks a value and states itself as JSON Schema, so the two cannot drift apart.
import { isObject, type JsonObject, nestsDeeperThan, parseJson } from "../core/json.ts";
import { nearest, suggest } from "../core/nearest.ts";
import { Mistake, type Path, quoted } from "./mistake.ts";

/** Fills in the variables of a string. */
export type Expand = (text: string, path: Path) => string;

export interface Shape {
  /** Completes "must be …". */
  expected: string;
  /** Made on demand, like the fields of an object: every start would pay for them, and few need them. */
  json(): JsonObject;
  /** Returns a checked copy, or throws a `Mistake`. */
  read(value: unknown, path: Path, expand: Expand): unknown;
  fields?(): Readonly<Record<string, Shape>>;
  /** Only a program can give such a value, so it is not in the JSON Schema. */
  libraryOnly?: boolean;
}

const DEEPEST_VALUE = 64;

export const asWritten: Expand = (text) => text;

/** Text is never repeated: it may be a secret. */
function kindOf(value: unknown): string {
  if (typeof value === "string") return value.trim() ? "text" : "empty text";
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "a list" : "an object";
}

function wrongType(path: Path, expected: string, value: unknown, cure = ""): Mistake {
  return new Mistake(path, `must be ${expected}, not ${kindOf(value)}.${cure}`);
}

/** A number, a boolean or null. A variable may stand for one. */
function literal(expected: string, json: JsonObject, accepts: (value: unknown) => boolean): Shape {
  return {
    expected,
    json: () => json,
    read(value, path, expand) {
      if (accepts(value)) return value;
      if (typeof value !== "string") throw wrongType(path, this.expected, value);
      const expanded = expand(value, path);
      const meant = parseJson(expanded);
      if (expanded !== value && accepts(meant)) return meant;
      throw wrongType(path, this.expected, value, accepts(meant) ? " Remove the quotes." : "");
    },
  };
}

export const boolean = literal("true or false", { type: "boolean" }, (value) => typeof value === "boolean");

export function integer(minimum: number): Shape {
  const accepts = (value: unknown): boolean => Number.isSafeInteger(value) && Number(value) >= minimum;
  return literal(`a whole number, ${minimum} or more`, { type: "integer", minimum }, accepts);
}

export function number(minimum: number): Shape {
  const accepts = (value: unknown): boolean => Number.isFinite(value) && Number(value) >= minimum;
  return literal(`a number, ${minimum} or more`, { type: "number", minimum }, accepts);
}

export const text: Shape = {
  expected: "text in quotes",
  json: () => ({ type: "string" }),
  read(value, path, expand) {
    if (typeof value !== "string") throw wrongType(path, this.expected, value);
    return expand(value, path);
  },
};

/** Text that `clean` tidies. It gives `undefined` for text that will not do. */
export function cleaned(expected: string, clean: (text: string) => string | undefined): Shape {
  return {
    expected,
    json: () => ({ type: "string" }),
    read(value, path, expand) {
      if (typeof value !== "string") throw wrongType(path, this.expected, value);
      const result = clean(expand(value, path));
      if (result === undefined) throw new Mistake(path, `must be ${this.expected}.`);
      return result;
    },
  };
}

export function oneOf(...choices: string[]): Shape {
  return {
    expected: `one of ${choices.map((choice) => `"${choice}"`).join(", ")}`,
    json: () => ({ type: "string", enum: choices }),
    read(value, path, expand) {
      if (typeof value !== "string") throw wrongType(path, this.expected, value);
      const choice = expand(value, path).trim().toLowerCase();
      if (choices.includes(choice)) return choice;
      throw new Mistake(path, `cannot be ${quoted(value)}. ${suggest(choice, choices)}`);
    },
  };
}

export const libraryFunction: Shape = {
  expected: "a function, which only the library can give",
  json: () => ({}),
  libraryOnly: true,
  read(value, path) {
    if (typeof value !== "function") throw wrongType(path, this.expected, value);
    return value;
  },
};

function expandAll(value: unknown, path: Path, expand: Expand): unknown {
  if (typeof value === "string") return expand(value, path);
  if (Array.isArray(value)) return value.map((item, index) => expandAll(item, [...path, index], expand));
  if (!isObject(value)) return value;
  return mapValues(value, (inner, key) => expandAll(inner, [...path, key], expand));
}

export const anyObject: Shape = {
  expected: "an object",
  json: () => ({ type: "object" }),
  read(value, path, expand) {
    if (!isObject(value)) throw wrongType(path, this.expected, value);
    if (nestsDeeperThan(value, DEEPEST_VALUE)) throw new Mistake(path, `must nest at most ${DEEPEST_VALUE} deep.`);
    return expand === asWritten ? value : expandAll(value, path, expand);
  },
};

export function list(item: Shape): Shape {
  return {
    expected: "a list in square brackets",
    json: () => ({ type: "array", items: item.json() }),
    read(value, path, expand) {
      if (!Array.isArray(value)) throw wrongType(path, this.expected, value);
      return Array.from(value, (inner, index) => item.read(inner, [...path, index], expand));
    },
  };
}

/** An object whose keys the user chooses. */
export function named(item: Shape): Shape {
  return {
    expected: "an object",
    json: () => ({ type: "object", additionalProperties: item.json() }),
    read(value, path, expand) {
      if (!isObject(value)) throw wrongType(path, this.expected, value);
      return mapValues(value, (inner, key) => item.read(inner, [...path, key], expand));
    },
  };
}

interface ObjectOptions {
  required?: string[];
  /** From the names that other programs use to ours, for suggestions. */
  aliases?: Record<string, string>;
}

type Fields<Value> = { [Key in keyof Required<Value>]: Shape };

/** The compiler holds the fields to exactly the keys of `Value`. */
export function object<Value>(
  described: Fields<Value> | (() => Fields<Value>),
  { required = [], aliases = {} }: ObjectOptions = {},
): Shape {
  let known: Record<string, Shape> | undefined;
  function fields(): Record<string, Shape> {
    known ??= typeof described === "function" ? described() : described;
    return known;
  }
  const inFiles = (): [string, Shape][] => Object.entries(fields()).filter(([, field]) => !field.libraryOnly);

  function cureFor(key: string): string {
    const names = inFiles().map(([name]) => name);
    const parent = inFiles().find(([, field]) => Object.hasOwn(field.fields?.() ?? {}, key))?.[0];
    const closest = nearest(key, [...names, ...Object.keys(aliases)]);
    const meant = parent ? `${parent}.${key}` : closest && (aliases[closest] ?? closest);
    return meant ? `Did you mean "${meant}"?` : suggest(key, names);
  }

  return {
    expected: "an object",
    json() {
      const properties = Object.fromEntries(inFiles().map(([key, field]) => [key, field.json()]));
      return { type: "object", properties, ...(required.length > 0 && { required }), additionalProperties: false };
    },
    fields,
    read(value, path, expand) {
      if (!isObject(value)) throw wrongType(path, this.expected, value);
      const shapes = fields();
      const copy = mapValues(value, (inner, key) => {
        const field = Object.hasOwn(shapes, key) ? shapes[key] : undefined;
        if (!field) throw new Mistake([...path, key], `is an unknown key. ${cureFor(key)}`);
        return field.read(inner, [...path, key], expand);
      });
      const missing = required.find((key) => copy[key] === undefined);
      if (missing) throw new Mistake([...path, missing], `is missing. Set it to ${shapes[missing]?.expected}.`);
      return copy;
    },
  };
}

/** `second` where `isSecond` says so, else `first`. */
export function either(first: Shape, second: Shape, isSecond: (value: unknown) => boolean): Shape {
  const same = first.expected === second.expected || second.libraryOnly;
  const expected = same ? first.expected : `${first.expected}, or ${second.expected}`;
  const choices = [first, second].map((shape) => ({ ...shape, expected }));
  return {
    expected,
    json: () => (second.libraryOnly ? first.json() : { anyOf: [first.json(), second.json()] }),
    read: (value, path, expand) => choices[Number(isSecond(value))]?.read(value, path, expand),
  };
}

export function orNull(shape: Shape): Shape {
  const isNull = (value: unknown): boolean => value === null;
  return either(shape, literal("null", { type: "null" }, isNull), isNull);
}

/** Adds the line that an editor shows. */
export function about(description: string, shape: Shape): Shape {
  return { ...shape, json: () => ({ description, ...shape.json() }) };
}

/** Keys whose value is `undefined` are left out. */
export function mapValues<From, To>(
  source: Readonly<Record<string, From>>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  const given = Object.entries(source).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, change(value, key)]));
}
