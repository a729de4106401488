import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteList } from "../../src/providers/request/byte-list.ts";

const text = fc.tuple(fc.constantFrom("a", "é", "😀"), fc.nat(6000)).map(([unit, times]) => unit.repeat(times));
const fraction = fc.double({ min: 0, max: 1, noNaN: true });

test("holds what one buffer would, and never changes bytes that it has handed out", () => {
  const property = fc.property(fc.array(fc.tuple(fc.oneof(text, text, fraction), fraction)), (changes) => {
    const list = new ByteList();
    let whole = Buffer.alloc(0);
    const handedOut = [];
    for (const [change, start] of changes) {
      if (typeof change === "string") {
        whole = Buffer.concat([whole, Buffer.from(change)]);
        list.append(change);
      } else {
        whole = whole.subarray(0, Math.floor(whole.length * change));
        list.truncate(whole.length);
      }
      expect(list.length).toBe(whole.length);
      const from = Math.floor(whole.length * start);
      handedOut.push([list.slice(from, whole.length), whole.subarray(from)]);
    }
    return handedOut.every(([pieces, expected]) => Buffer.concat(pieces).equals(expected));
  });
  fc.assert(property, { seed: 1 });
});
