import fc from "fast-check";
import { expect, test } from "vitest";
import { partJoiner, splitIntoParts } from "../../src/store/postgres/workers/bus.ts";

test("any text travels as distinct, well-formed parts that fit a notification", () => {
  const run = fc.tuple(fc.string({ unit: "binary", minLength: 1, maxLength: 3 }), fc.integer({ min: 1, max: 9000 }));
  const join = partJoiner();
  const property = fc.property(fc.array(run, { minLength: 1, maxLength: 4 }), (runs) => {
    const text = runs.map(([piece, times]) => piece.repeat(times)).join("");
    const parts = splitIntoParts(text);
    expect(parts.every((part) => Buffer.byteLength(part) < 8000 && part.isWellFormed())).toBe(true);
    expect(new Set(parts).size).toBe(parts.length);
    expect(parts.flatMap((part) => join(part) ?? [])).toEqual([text]);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
