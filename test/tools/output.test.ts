import fc from "fast-check";
import { expect, it } from "vitest";
import { textOf } from "../../src/core/messages.ts";
import { fitOutput } from "../../src/tools/fit-output.ts";
import { MAX_IMAGE_BYTES, normalizeOutput, toolOutput } from "../../src/tools/output.ts";
import { PNG, testHost } from "./helpers.ts";

const cyclic = { list: [] };
cyclic.list.push(cyclic);
const shared = { n: 1 };
const selfMap = new Map();
selfMap.set("me", selfMap);

it.each([
  ["plain", "plain"],
  [undefined, "(no output)"],
  [" \n", "(no output)"],
  [null, "null"],
  ["cut \ud83d", "cut \ufffd"],
  [{ big: 10n ** 20n }, '{"big":"100000000000000000000"}'],
  [cyclic, '{"list":["[circular]"]}'],
  [selfMap, '{"me":"[circular]"}'],
  [[shared, shared], '[{"n":1},{"n":1}]'],
  [{ tags: new Set(["a"]), file: Buffer.alloc(3) }, '{"tags":["a"],"file":"[3 bytes]"}'],
  [new RangeError("far"), '{"name":"RangeError","message":"far"}'],
  [{ content: "mine", isError: true }, '{"content":"mine","isError":true}'],
  [{ toJSON: () => JSON.parse("") }, expect.stringContaining("The tool finished, but")],
])("shows value %# to the model", (value, text) => {
  expect(normalizeOutput(value)).toEqual({ content: [{ type: "text", text }] });
});

it("passes on a toolOutput, with bytes as base64 and no empty text", () => {
  const images = [{ mimeType: "image/png", data: Buffer.from(PNG, "base64") }];
  expect(normalizeOutput(toolOutput({ text: "", images, isError: true }))).toEqual({
    content: [{ type: "image", mimeType: "image/png", data: PNG }],
    isError: true,
  });
});

it("keeps the head and tail of any long text within the limit, and saves the whole without secrets", async () => {
  const long = fc.string({ unit: fc.constantFrom("😀", "a", "\n", "字"), minLength: 900, maxLength: 2000 });
  const property = fc.asyncProperty(long, fc.integer({ min: 400, max: 899 }), async (body, maxResultChars) => {
    const host = testHost({ maxResultChars });
    host.secrets.add("sk-very-secret");
    const fitted = await fitOutput(normalizeOutput(`start sk-very-secret ${body}end`), "big", host);
    const text = textOf(fitted.content);
    expect(text).toMatch(/^start \[redacted\].*saved at output:\/\/big .*end$/s);
    expect(text.length).toBeLessThanOrEqual(maxResultChars);
    expect(text.isWellFormed()).toBe(true);
    expect(String(host.saved.get(fitted.savedAs))).toBe(`start [redacted] ${body}end`);
  });
  await fc.assert(property, { seed: 2, numRuns: 50 });
});

it("still gives the result when it cannot be saved", async () => {
  const host = testHost({ outputs: { create: () => Promise.reject(new Error("disk full")) } });
  const fitted = await fitOutput(toolOutput({ text: "x".repeat(9000), isError: true }), "big", host);
  expect(textOf(fitted.content)).toMatch(/^xxx.*could not be saved: disk full.*xxx$/s);
  expect(fitted).toEqual({ content: expect.anything(), isError: true });
});

it("swaps an image that providers would refuse for a note", async () => {
  const images = [
    { mimeType: "image/png", data: Buffer.alloc(MAX_IMAGE_BYTES + 1) },
    { mimeType: "image/svg+xml", data: "AAAA" },
    { mimeType: "image/png", data: PNG },
  ];
  const { content } = await fitOutput(toolOutput({ images }), "n", testHost());
  expect(content.map((part) => part.type)).toEqual(["text", "text", "image"]);
  expect(textOf(content)).toMatch(/the limit is.*svg/);
});

it("corrects an image whose type is given wrongly", async () => {
  const { content } = await fitOutput(toolOutput({ images: [{ mimeType: "image/jpeg", data: PNG }] }), "n", testHost());
  expect(content).toEqual([{ type: "image", mimeType: "image/png", data: PNG }]);
});
