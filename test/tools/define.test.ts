import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineTool, describeTool } from "../../src/tools/define.ts";
import { compileSchema } from "../../src/tools/schema.ts";

const execute = () => "done";

describe("defineTool", () => {
  it("describes a zod tool once, with defaults optional and no dialect", async () => {
    const parameters = z.object({ city: z.string().describe("Where"), days: z.number().default(3) });
    const tool = defineTool({ name: "forecast", description: "Weather", parameters, execute });
    const { spec, schema } = describeTool(tool);
    expect(spec.parameters).toEqual({
      type: "object",
      properties: { city: { type: "string", description: "Where" }, days: { type: "number", default: 3 } },
      required: ["city"],
    });
    expect(await schema.validate({ city: "Oslo" })).toEqual({ ok: true, value: { city: "Oslo", days: 3 } });
    expect(describeTool(tool).spec).toBe(spec);
  });

  it.each([undefined, {}, { type: "object" }])("gives providers an object schema for %j", (parameters) => {
    const { spec } = describeTool({ name: "now", parameters, execute });
    expect(spec).toEqual({ name: "now", description: "", parameters: { type: "object", properties: {} } });
  });

  it.each([
    [{ name: "get weather" }, /"get weather".*letters, digits/],
    [{ name: "1st" }, /starting with a letter/],
    [{ name: "a".repeat(65) }, /1 to 64/],
    [{ name: undefined }, /fromAiSdkTools/],
    [{ execute: undefined }, /Tool "t": execute must be a function/],
    [{ timeoutMs: "5s" }, /timeoutMs must be a number/],
    [{ needsApproval: "yes" }, /needsApproval must be/],
    [{ requiresApproval: true }, /Call it needsApproval/],
    [{ inputSchema: {} }, /Call it parameters/],
    [{ parameters: z.string() }, /must describe an object/],
    [{ parameters: { city: z.string() } }, /Wrap it in z.object/],
    [{ parameters: z.object({ at: z.date() }) }, /no JSON form/],
    [{ parameters: { "~standard": { validate: execute } } }, /cannot give JSON Schema/],
    [{ parameters: "city" }, /must be a JSON Schema object/],
  ])("refuses mistake %#, and names the cure", (mistake, message) => {
    expect(() => defineTool({ name: "t", execute, ...mistake })).toThrow(message);
  });
});

describe("compileSchema", () => {
  const order = {
    type: "object",
    properties: {
      size: { enum: ["S", "L"] },
      "a/b é": { type: "integer", minimum: 1 },
      lines: { type: "array", items: { $ref: "#/$defs/line" } },
    },
    required: ["size", "to"],
    additionalProperties: false,
    $defs: { line: { type: "object", properties: { count: { type: "number" } } } },
  };

  it("names every mistake by its path, and nothing else", async () => {
    const { problem } = await compileSchema(order).validate({ size: "M", "a/b é": 0, lines: [{ count: "2" }], x: 1 });
    expect(problem.split("\n")).toEqual([
      '- the required property "to" is missing',
      '- size: must be one of ["S","L"]',
      "- a/b é: 0 is less than 1.",
      '- lines.0.count: must be of type "number", not string',
      "- x: is not allowed; leave it out",
      `The schema is: ${JSON.stringify(order)}`,
    ]);
  });

  it("leaves the user's schema as it was", async () => {
    const schema = Object.freeze({ type: "object", properties: { a: { type: "string" } } });
    expect(await compileSchema(schema).validate({ a: "x" })).toMatchObject({ ok: true });
    expect(Reflect.ownKeys(schema.properties.a)).toEqual(["type"]);
  });

  it("waits for an async refinement, and reports one that throws", async () => {
    const taken = z.object({ name: z.string().refine(async (name) => name !== "root", "is taken") });
    expect((await compileSchema(taken).validate({ name: "root" })).problem).toContain("- name: is taken");
    const broken = z.object({}).refine(() => JSON.parse("{"));
    expect((await compileSchema(broken).validate({})).problem).toContain("could not be checked");
  });

  it("applies patterns that are not written for Unicode mode", async () => {
    const { validate } = compileSchema({ type: "string", pattern: "^[\\w-.]+\\@\\_$" });
    expect(await validate("a-b.c@_")).toMatchObject({ ok: true });
    expect(await validate("a b@_")).toMatchObject({ ok: false });
  });

  it("lets nothing through a schema that cannot be applied", async () => {
    expect((await compileSchema({ $ref: "#/nowhere" }).validate({})).problem).toMatch(/Unresolved \$ref/);
  });

  it("keeps the problem short when everything is wrong", async () => {
    const { problem } = await compileSchema({ items: { type: "string" } }).validate(Array(5000).fill(1));
    expect(problem).toContain("and 4990 more");
    expect(problem.length).toBeLessThan(1000);
  });

  it("explains any JSON that it refuses", async () => {
    const property = fc.asyncProperty(fc.jsonValue(), async (value) => {
      expect((await compileSchema(order).validate(value)).problem).toMatch(/^- /);
    });
    await fc.assert(property, { seed: 1 });
  });
});
