import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";

const normalize = policy.normalizeFunctionToolParameters;
const forGemini = (schema) => normalize(schema, { modelProvider: "Google" });
const object = (properties, required?) => ({ type: "object", properties, ...(required && { required }) });
const string = { type: "string" };

describe("normalising", () => {
  test.each([undefined, null, "x", 3, []])("%j becomes an open object", (schema) => {
    expect(normalize(schema)).toEqual({ type: "object", properties: {}, additionalProperties: true });
  });

  test("an object schema is kept, even with oneOf or references", () => {
    const schema = { ...object({ a: { $ref: "#/$defs/a" } }), oneOf: [{ required: ["a"] }], $defs: { a: string } };
    expect(normalize(schema)).toBe(schema);
  });

  test("a missing type is added only where the schema describes an object", () => {
    expect(normalize({ required: ["a"] })).toEqual({ type: "object", required: ["a"] });
    expect(normalize({ description: "x" })).toEqual({ description: "x" });
  });

  test("a schema that is only a reference becomes its target", () => {
    expect(normalize({ $ref: "#/definitions/A", definitions: { A: object({ a: string }) } })).toEqual(
      object({ a: string }),
    );
  });
});

describe("a root union", () => {
  test("becomes one object, with listed values merged and only the common keys required", () => {
    const schema = {
      title: "Files",
      oneOf: [
        object({ action: { const: "read", description: "first" }, path: string }, ["action", "path"]),
        object({ action: { anyOf: [{ enum: ["list", "read"] }], description: "second" }, path: { type: "number" } }, [
          "action",
        ]),
      ],
    };
    expect(normalize(schema)).toEqual({
      ...object({ action: { type: "string", enum: ["read", "list"], description: "first" }, path: string }, ["action"]),
      title: "Files",
      additionalProperties: true,
    });
  });

  test("keeps the root's properties", () => {
    const flat = normalize({
      ...object({ id: string }, ["id"]),
      anyOf: [object({ a: string }), object({ b: string })],
    });
    expect(flat).toMatchObject(object({ id: string, a: string, b: string }, ["id"]));
  });

  test.each([
    [{ enum: ["a"] }, string, string],
    [string, { const: "a" }, string],
    [{ const: "a" }, { anyOf: [{ const: "b" }, string] }, { anyOf: [{ const: "b" }, string] }],
    [{ const: "a" }, { type: "integer" }, { anyOf: [{ type: "integer" }, { type: "string", enum: ["a"] }] }],
    [{ const: 1 }, { const: "a" }, { enum: [1, "a"] }],
  ])("never narrows %j or %j", (first, second, merged) => {
    expect(normalize({ anyOf: [object({ x: first }), object({ x: second })] }).properties).toEqual({ x: merged });
  });

  test("opens variants that are references, unions or allOf", () => {
    const flat = normalize({
      anyOf: [
        { $ref: "#/$defs/a" },
        { oneOf: [object({ b: { $ref: "#/$defs/s" } }), { allOf: [object({ c: string }), object({ d: string })] }] },
        null,
      ],
      $defs: { a: object({ a: string }), s: string },
    });
    expect(flat.properties).toEqual({ a: string, b: string, c: string, d: string });
  });

  test("still accepts whatever one of its variants accepted", () => {
    const value = fc.constantFrom("a", "b", 1, 2.5, null);
    const variant = fc.dictionary(fc.constantFrom("x", "y"), fc.tuple(value, fc.boolean()), { minKeys: 2 });
    const property = fc.property(fc.array(variant, { minLength: 1, maxLength: 4 }), (variants) => {
      const describe = ([example, free]) => (free && typeof example === "string" ? string : { const: example });
      const mapped = (fields, change) => Object.fromEntries(Object.entries(fields).map(([key, v]) => [key, change(v)]));
      const flat = normalize({
        anyOf: variants.map((fields) => object(mapped(fields, describe), Object.keys(fields))),
      });
      const validator = new Validator(structuredClone(flat));
      for (const fields of variants) {
        expect(validator.validate(mapped(fields, ([example]) => example)).errors).toEqual([]);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("cleaning for Gemini", () => {
  test("removes keywords at every level, but not names or data that look like them", () => {
    const schema = {
      ...object({
        pattern: { ...string, pattern: "a" },
        list: { type: "array", minItems: 1, items: { anyOf: [{ format: "uri" }] } },
      }),
      additionalProperties: false,
      default: { format: 1, $ref: "#" },
    };
    expect(forGemini(schema)).toEqual({
      ...object({ pattern: string, list: { type: "array", items: { anyOf: [{}] } } }),
      default: { format: 1, $ref: "#" },
    });
    expect(normalize(schema, { modelProvider: "google-anthropic" })).toBe(schema);
  });

  test("inlines references, with escapes in their path and words beside them", () => {
    const schema = {
      ...object({ a: { $ref: "#/$defs/a~1b%20c", description: "mine" }, b: { $ref: "#/properties/a" } }),
      $defs: { "a/b c": { ...string, description: "theirs", format: "uri" } },
    };
    const inlined = { ...string, description: "mine" };
    expect(forGemini(schema)).toEqual(object({ a: inlined, b: inlined }));
  });

  test.each(["other.json#/a", "#/$defs/missing", "#/constructor", "#/%", 7])("leaves the reference %j open", ($ref) => {
    expect(forGemini(object({ a: { $ref, description: "d" } }))).toEqual(object({ a: { description: "d" } }));
  });

  test("writes a recursive type out once", () => {
    const node = object({ name: string, next: { $ref: "#/$defs/node" } });
    expect(forGemini({ ...object({ head: { $ref: "#/$defs/node" } }), $defs: { node } })).toEqual(
      object({ head: object({ name: string, next: { type: "object" } }) }),
    );
  });

  test("cuts references that double at each level, without starving the properties after them", () => {
    const $defs = { leaf: string };
    for (let at = 0; at < 60; at++) {
      $defs[at] = object({ l: { $ref: `#/$defs/${at + 1}` }, r: { $ref: `#/$defs/${at + 1}` } });
    }
    const cleaned = forGemini({ ...object({ tree: { $ref: "#/$defs/0" }, last: { $ref: "#/$defs/leaf" } }), $defs });
    expect(JSON.stringify(cleaned).length).toBeLessThan(500_000);
    expect(cleaned).toMatchObject(object({ tree: object({ r: object({ r: { type: "object" } }) }), last: string }));
  });

  test.each(["google", "xai"])("%s: nesting of any depth leaves the stack alone", (modelProvider) => {
    let schema = object({});
    for (let depth = 0; depth < 50_000; depth++) schema = object({ inner: schema });
    expect(JSON.stringify(normalize(schema, { modelProvider })).length).toBeLessThan(10_000);
  });

  test.each(["google", "xai"])("%s: an object that contains itself is cut", (modelProvider) => {
    const tree = object({});
    Object.assign(tree.properties, { left: tree, right: tree });
    expect(normalize(tree, { modelProvider })).toEqual(object({ left: { type: "object" }, right: { type: "object" } }));
  });

  test("a property named __proto__ is a property", () => {
    const variant = '{"properties":{"__proto__":{"type":"string"}}}';
    const flat = forGemini(JSON.parse(`{"anyOf":[${variant},${variant}]}`));
    expect(JSON.stringify(flat.properties)).toBe('{"__proto__":{"type":"string"}}');
  });
});

test.each([
  ["xAI", undefined, true],
  ["my-x-ai", undefined, true],
  ["openrouter", "x-ai/grok-4", true],
  ["venice", "Grok-4", true],
  ["openrouter", "openai/gpt-5", false],
  ["vertex-ai", undefined, false],
  ["minimaxai", undefined, false],
  [undefined, "grok-4", false],
])("%s with %s is xAI: %s", (modelProvider, modelId, isXai) => {
  expect(policy.isXaiProvider(modelProvider, modelId)).toBe(isXai);
  const { properties } = normalize(object({ a: { maxLength: 1, pattern: "a" } }), { modelProvider, modelId });
  expect(properties).toEqual({ a: isXai ? { pattern: "a" } : { maxLength: 1, pattern: "a" } });
});

describe("function tools", () => {
  test("are built from definitions and from manifests", () => {
    expect(policy.convertFunctionTools([{ name: "f" }], { modelProvider: "gemini" })).toStrictEqual([
      { type: "function", function: { name: "f", parameters: object({}) } },
    ]);
    const [tool] = policy.convertCapabilityToolManifestsToFunctionTools([
      { name: "f", description: "d", requiredParameters: ["q"] },
    ]);
    expect(tool.function).toEqual({
      name: "f",
      description: "d",
      parameters: { ...object({ q: string }, ["q"]), additionalProperties: true },
    });
  });

  test("a chat response gives its calls and text, and bad JSON gives neither", () => {
    const call = { id: "1", type: "function", function: { name: "f", arguments: "{}" } };
    const message = { content: ["a", { text: "b" }, "", null], tool_calls: [call, null, { type: "function" }] };
    const parse = policy.parseOpenAiToolCallsFromChatResponse;
    expect(parse(`\uFEFF${JSON.stringify({ choices: [{ message }] })}`)).toEqual({
      toolCalls: [call],
      responseText: "a\nb",
    });
    for (const body of ["{", "null", '{"choices":[null]}']) {
      expect(parse(body)).toEqual({ toolCalls: [], responseText: "" });
    }
  });

  test("calls and results become chat messages", () => {
    expect(policy.buildAssistantToolCallMessage([{ id: "1" }])).toEqual({
      role: "assistant",
      content: "",
      tool_calls: [{ id: "1" }],
    });
    const build = policy.buildToolResultMessage;
    expect(build("1", { ok: true, payload: 2 })).toEqual({
      role: "tool",
      tool_call_id: "1",
      content: '{"ok":true,"payload":2}',
    });
    expect(build("1", { ok: false, error: new Error("no disk") }).content).toBe('{"ok":false,"error":"no disk"}');
    expect(build("1", { ok: false }).content).toBe('{"ok":false,"error":"The tool failed."}');
  });
});
