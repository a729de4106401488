import fc from "fast-check";
import { expect, test } from "vitest";
import { Mould } from "../../src/providers/response/mould.ts";

const event = (content, more = {}) => JSON.stringify({ id: "a", choices: [{ delta: { content, ...more } }] });
const text = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom('"', "\\", '\\"', "a", "id", "content", '","x":"'),
);

test("a mould reads exactly what parsing would, whatever the two texts", () => {
  const property = fc.property(text, text, (first, second) => {
    const mould = Mould.of(event(first), first);
    if (mould) expect(mould.read(event(second))).toBe(second);
  });
  fc.assert(property, { seed: 8, numRuns: 2000 });
  expect(Mould.of(event("one"), "one").read(event("two"))).toBe("two");
});

test.each([
  ["another field", event("two", { refusal: "no" })],
  ["another id", event("two").replace('"a"', '"b"')],
  ["no text", event(null)],
  ["a cut", event("two").slice(0, -2)],
  ["a broken escape", event("two").replace("two", "tw\\")],
  ["a quote shared by both ends", event("").replace('""', '"')],
])("an event with %s does not fit", (_, other) => {
  expect(Mould.of(event("one"), "one").read(other)).toBeUndefined();
});

test("a text that stands twice in its event makes no mould", () => {
  expect(Mould.of(event("a"), "a")).toBeUndefined();
});
