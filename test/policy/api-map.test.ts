import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import * as policy from "../../packages/policy/src/index.ts";

const read = (path) => readFileSync(new URL(`../../packages/policy/${path}`, import.meta.url), "utf8");

test("the API map lists each export once, and nothing else", () => {
  const firstCells = read("docs/api.md").match(/^\| `[^|]+/gm) ?? [];
  const listed = firstCells.flatMap((cell) => Array.from(cell.matchAll(/`(\w+)[^`]*`/g), ([, name]) => name));
  expect(listed.sort()).toEqual(Object.keys(policy).sort());
});

test("the README's example prints what its comments say", () => {
  const [, example] = /```js\r?\n(.*?)```/s.exec(read("README.md"));
  const printed = [];
  const program = example.replace(/import (\{.*?\}) from "@keelson\/policy"/s, "const $1 = policy");
  runInNewContext(program, { policy, console: { log: (...values) => printed.push(values.join(" ")) } });
  expect(printed).toHaveLength(2);
  expect(printed).toEqual(Array.from(example.matchAll(/; \/\/ (.+)/g), ([, comment]) => comment));
});
