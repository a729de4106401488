import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { replaceText } from "../../src/tools/builtins/edit/replace.ts";
import { workspace } from "./helpers.ts";

async function edited(content, args) {
  const { edit, at } = workspace();
  writeFileSync(at("f"), content);
  const { text } = await edit({ path: "f", ...args });
  return { text, file: readFileSync(at("f"), "utf8") };
}

it.each([
  ["a no-break space", "is 20\u00a0kg at most, 5\u00a0EUR", "is 20 kg at most", "is free", "is free, 5\u00a0EUR"],
  ["one that stays", "20\u202fkg", "20 kg", "25 kg", "25\u202fkg"],
  ["curly quotes", "say “it’s hot” — now", `"it's hot" - now`, `"it's cold" - now`, "say “it’s cold” — now"],
  ["curly quotes in oldText", "a 'b'", "‘b’", "‘c’", "a 'c'"],
  ["an ellipsis", "wait… go", "wait... go", "wait. go", "wait. go"],
  ["trailing spaces and CRLF", "a  \r\nb \r\nc\t\r\n", "a\nb\nc", "a\nx\ny\nc", "a  \r\nx\r\ny\r\nc\t\r\n"],
  ["invisible characters", "pass\u200bword = 1", "password = 1", "password = 2", "pass\u200bword = 2"],
  ["accents saved apart", "cafe\u0301 1", "café 1", "café 2", "cafe\u0301 2"],
  ["tabs", "if:\n\tif:\n\t\ta\n", "    if:\n        a", "    if:\n        a\n        b", "if:\n\tif:\n\t\ta\n\t\tb\n"],
  ["tabs of two", "{\n\tcall(x)\n}", "  call(x)", "  call(y)\n  end()", "{\n\tcall(y)\n\tend()\n}"],
  ["spaces for tabs", "{\n  a\n}", "\ta", "\ta\n\t\tb", "{\n  a\n    b\n}"],
  ["a look-alike beside the exact text", "it’s, it's", "it's", "x", "it’s, x"],
])("edits through %s", async (_name, content, oldText, newText, expected) => {
  expect((await edited(content, { oldText, newText })).file).toBe(expected);
});

it.each([
  ["a’b a‘b", "a'b", "occurs 2 times"],
  ["x\nlet c\u043eunt = total + 1\n", "let count = total + 1", /U\+043E.*line 2:\nlet c\u043eunt/],
  ["a\tb c", "a b c", /only in spacing.*a tab/],
  ["port: 80", "address", "which is:\nport: 80"],
  ["the new text", "old words", "newText is there already"],
])("changes nothing in %j, and says what is there", async (content, oldText, words) => {
  expect(await edited(content, { oldText, newText: "the new text" })).toEqual({
    file: content,
    text: expect.stringMatching(words),
  });
});

it("makes several changes in order, or none", async () => {
  const edits = [
    { oldText: "a", newText: "x", replaceAll: true },
    { oldText: "x b", newText: "y" },
  ];
  expect(await edited("a b a", { edits })).toEqual({ file: "y x", text: "Replaced 3 occurrences in f." });
  expect(await edited("a c", { edits })).toEqual({
    file: "a c",
    text: expect.stringMatching(/^Nothing was changed. In edit 2/),
  });
  expect((await edited("a", { newText: "b" })).text).toContain("Give both oldText");
});

it("changes only the word that differs, however the rest is really spelt", () => {
  const pairs = [
    ["a", "a"],
    [" ", "\u00a0"],
    [" ", " "],
    ["'", "’"],
    ["b", "b\u200d"],
    ["é", "e\u0301"],
    ["c\n", "c  \n"],
    ["...", "…"],
    ["😀", "😀"],
  ];
  const side = fc
    .array(fc.constantFrom(...pairs), { maxLength: 8 })
    .map((list) => [0, 1].map((at) => list.map((pair) => pair[at]).join("")));
  const property = fc.property(side, side, ([seenBefore, before], [seenAfter, after]) => {
    const [oldText, newText] = ["OLD", "NEW"].map((word) => `<${seenBefore}(${word})${seenAfter}>`);
    expect(replaceText(`1<${before}(OLD)${after}>2`, { oldText, newText }, "\n").text).toBe(
      `1<${before}(NEW)${after}>2`,
    );
  });
  fc.assert(property, { seed: 2, numRuns: 1000 });
});
