import { plainParameterNames, portableToolSchema } from "@keelson/policy";
import fc from "fast-check";
import { expect, test } from "vitest";

const has = (name) => ({ properties: { [name]: { type: "string" } }, required: [name] });

test("parts that all apply are joined, through references and around a union", () => {
  const schema = { allOf: [{ $ref: "#/$defs/a" }, has("b"), { oneOf: [has("c"), has("d")] }], $defs: { a: has("a") } };
  const { properties, required } = portableToolSchema(schema);
  expect([Object.keys(properties), required]).toEqual([
    ["a", "b", "c", "d"],
    ["a", "b"],
  ]);
});

test("bounds stay, an array gets its items, and a parameter may be named like a keyword", () => {
  const properties = { not: { type: "array", required: true }, required: { type: "integer", maximum: 3 } };
  expect(portableToolSchema({ properties, not: { required: ["x"] } })).toEqual({
    type: "object",
    properties: { not: { type: "array", items: {} }, required: properties.required },
  });
});

test("any schema ends as one object, and its names can be made plain and distinct", () => {
  const { schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 2 }, fc.jsonValue({ maxDepth: 1 }), tie("schema"));
    const list = fc.array(inner, { maxLength: 2 });
    const name = fc.oneof(
      fc.string({ unit: fc.constantFrom("a", "_", "[", "2"), maxLength: 3 }),
      fc.string({ minLength: 65, maxLength: 66 }),
    );
    const keywords = {
      type: fc.constantFrom("object", "array", ["object", "null"]),
      $ref: fc.constant("#"),
      not: inner,
      enum: list,
    };
    const properties = fc.dictionary(name, inner, { maxKeys: 4 });
    return {
      schema: fc.record({ ...keywords, properties, allOf: list, anyOf: list, oneOf: list }, { requiredKeys: [] }),
    };
  });
  const property = fc.property(schema, (given) => {
    const portable = portableToolSchema(given);
    expect(portable.type).toBe("object");
    expect(Object.keys(portable).join()).not.toMatch(/Of|enum|not|\$ref/);
    const renames = plainParameterNames(portable);
    const shown = Object.keys(portable.properties).map((name) => renames.get(name) ?? name);
    expect(new Set(shown.filter((name) => /^[\w.-]{1,64}$/.test(name))).size).toBe(shown.length);
  });
  fc.assert(property, { seed: 5, numRuns: 100 });
});
