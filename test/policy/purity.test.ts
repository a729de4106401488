import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

const script = fileURLToPath(new URL("../../packages/policy/scripts/purity.mjs", import.meta.url));
const check = (...args) => spawnSync(process.execPath, [script, ...args], { encoding: "utf8" });

function packageOf(sources, manifest = {}) {
  const dir = mkdtempSync(join(tmpdir(), "purity-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  mkdirSync(join(dir, "src"));
  writeFileSync(join(dir, "package.json"), JSON.stringify(manifest));
  for (const [at, source] of sources.entries()) writeFileSync(join(dir, `src/${at}.ts`), `${source}\nexport {};`);
  return dir;
}

test("the policy package is pure", () => {
  expect(check()).toMatchObject({ status: 0, stderr: "" });
});

test("each way to the outside fails the check, with its file and line", () => {
  const impure = [
    'import { readFileSync } from "node:fs";',
    'import "json5";',
    'import type { Clock } from "../../src/core/clock.ts";',
    'export * from "node:os";',
    'await import("./0.ts");',
    'require("fs");',
    "import.meta.url;",
    "Date.now();",
    "new Date();",
    "new Date(...[]);",
    "Date();",
    "const { now } = Date;",
    "const tools = { Date };",
    "Math.random();",
    'Math["random"]();',
    "const { random } = Math;",
    "performance.now();",
    "crypto.randomUUID();",
    "setTimeout(() => {});",
    "globalThis.Date.now();",
    "process.env.HOME;",
    "declare const process: { pid: number };",
    'fetch("/");',
    "new Intl.DateTimeFormat().format();",
    "class Stamp extends Date {}",
  ];
  const { status, stderr } = check(packageOf(impure, { dependencies: { json5: "2" } }));
  expect(status).toBe(1);
  expect(impure.filter((_, at) => !stderr.includes(`${join("src", `${at}.ts`)}:1 `))).toEqual([]);
  expect(stderr).toContain("package.json depends on json5");
});

test("reading a given date, and local names that look like globals, pass", () => {
  const pure = [
    'export const at: number = Date.parse("2025-01-01") + Date.UTC(2025, 0) + new Date(0).getTime();',
    'import { at } from "./0.ts"; Math.max(at, 1);',
    "const wait = (performance: number, when: Date) => ({ performance, process: when.getTime() }).process;",
    '// Date.now()\nconst text = "Math.random()";',
  ];
  expect(check(packageOf(pure))).toMatchObject({ status: 0, stderr: "" });
});
