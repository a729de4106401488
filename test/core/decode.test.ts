import { expect, test } from "vitest";
import { decodeText } from "../../src/core/decode.ts";

const TEXT = "Grüße, „groß“, für 5 €\r\n";
const utf16 = (text) => Buffer.from(text, "utf16le");

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a mark", Buffer.from(`\ufeff${TEXT}`)],
  ["UTF-16", utf16(`\ufeff${TEXT}`)],
  ["big-endian UTF-16", utf16(`\ufeff${TEXT}`).swap16()],
  ["UTF-16 with no mark", utf16(TEXT)],
  ["big-endian UTF-16 with no mark", utf16(TEXT).swap16()],
  ["Windows-1252", Buffer.from("Grüße, \x84groß\x93, für 5 \x80\r\n", "latin1")],
])("text saved as %s reads the same", (_, bytes) => {
  expect(decodeText(bytes)).toBe(TEXT);
});

test("UTF-8 that is cut inside a character loses only that character", () => {
  expect(decodeText(Buffer.from("café 字").subarray(0, -1))).toBe("café \ufffd");
});
