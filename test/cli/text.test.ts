import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { limitsOf } from "../../src/cli/flags.ts";
import { describeCall } from "../../src/cli/terminal/call.ts";
import { ControlFilter, stripControls } from "../../src/cli/terminal/controls.ts";
import { count, duration } from "../../src/cli/terminal/format.ts";
import { rowsOf } from "../../src/cli/terminal/width.ts";

describe("control sequences", () => {
  it.each([
    ["a\x1b[1;31mb\x1b[0m", "ab"],
    ["a\x1b]0;title\x07b\x1b]8;;http://x\x1b\\c", "abc"],
    ["a\x1bPq#0\x1b\\b\x1b(0c\x1bcd", "abcd"],
    ["a\x9b2Jb\x9d0;t\x9cc", "abc"],
    ["a\x1b]never closed\nb", "a\nb"],
    ["a\r\n\tb\b\x07\u202e", "a\n\tb"],
    ["中文 👩‍💻 [0m", "中文 👩‍💻 [0m"],
  ])("strips %j", (text, expected) => expect(stripControls(text)).toBe(expected));

  it("gives the same safe text wherever the stream is cut", () => {
    const unit = fc.constantFrom(..."\x1b\x1b[]P\\0;m a\n\r\x07\x9b\x9c\x9d😀");
    const property = fc.property(fc.string({ unit, maxLength: 30 }), fc.nat(60), fc.nat(60), (text, a, b) => {
      const filter = new ControlFilter();
      const pieces = [text.slice(0, a), text.slice(a, a + b), text.slice(a + b)].map((piece) => filter.push(piece));
      expect(pieces.join("")).toBe(stripControls(text));
      expect(pieces.every((piece) => piece.isWellFormed() && !/[^\P{Cc}\n]/u.test(piece))).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("spells them out in a command that is to be approved", () => {
    const call = { callId: "1", tool: "exec", args: { command: "rm a\r\x1b[Kls\nb\u202e" } };
    expect(describeCall(call)).toBe("exec needs approval\n  command: rm a\\u000d\\u001b[Kls\n  │ b\\u202e");
  });
});

it("counts the rows that text takes, as a terminal wraps it", () => {
  const rows = ["0123456789", "0123456789a", "0123456789\n", "a中文中文中", "e\u0301".repeat(10), "👩‍💻".repeat(5)];
  expect(rows.map((text) => rowsOf(text, 10).length)).toEqual([1, 2, 2, 2, 1, 1]);
});

it("writes figures", () => {
  expect([count(1234567), count(1, "step"), ...[999.7, 1500, 59_990, 90_000, 3_660_000].map(duration)]).toEqual([
    ...["1,234,567", "1 step"],
    ...["1 s", "1.5 s", "1 min", "1 min 30 s", "1 h 1 min"],
  ]);
});

it("reads limits as people write them", () => {
  const flags = { "max-steps": "None", "max-tokens": "1.1M", "max-cost": "$1,000.50", "max-duration": "1.5 h" };
  expect(limitsOf(flags)).toEqual({
    maxSteps: null,
    maxTokens: 1_100_000,
    maxCostUsd: 1000.5,
    maxDurationMs: 5_400_000,
  });
  expect(limitsOf({})).toBeUndefined();
  expect(() => limitsOf({ "max-duration": "60" })).toThrow(/with its unit/);
  expect(() => limitsOf({ "max-steps": "0" })).toThrow(/whole number/);
  expect(() => limitsOf({ "max-cost": "0,500" })).toThrow(/dollars/);
});
