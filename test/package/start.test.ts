// What the built package loads for a first answer, and that the rest arrives when it is needed.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { coverageOf } from "../../scripts/coverage.mjs";
import { scriptedProvider } from "../../src/testing/index.ts";

const dist = resolve("dist");
const distUrl = pathToFileURL(dist).href;

/** A folder with a config for a model that says hello, and an application that runs `before` and then asks it. */
async function stage(before = "") {
  const provider = await scriptedProvider({ script: () => ({ text: "Hello." }) });
  const cwd = mkdtempSync(join(tmpdir(), "keelson-start-"));
  onTestFinished(() => provider.close().then(() => rmSync(cwd, { recursive: true })));
  writeFileSync(join(cwd, "config.json"), JSON.stringify(provider.config));
  writeFileSync(
    join(cwd, "app.mjs"),
    `import { closeSync, openSync } from "node:fs";
    import { createRunner, memoryStore } from "${distUrl}/index.js";
    const runner = await createRunner({ config: "config.json", store: memoryStore() });
    ${before}
    const { text, recoveries } = await runner.run({ prompt: "Say hello." });
    console.log(text, recoveries.length > 0);
    await runner.close();`,
  );
  return cwd;
}

/** The names of the files that the process loaded, without their hashes. */
async function loadedBy(cwd, args) {
  const urls = (await coverageOf(args, cwd))
    .map(({ url }) => url)
    .filter((url) => url.startsWith(distUrl) || url.includes("node_modules"));
  const names = urls.map((url) => basename(url).replace(/(-[\w-]{8})?\.js$/, ""));
  return names.filter((name) => name !== "rolldown-runtime").sort();
}

test("a first answer loads the library's one file, and no dependency", async () => {
  expect(await loadedBy(await stage(), ["app.mjs"])).toEqual(["index", "library"]);
});

test("so does the command line's, and its help loads no more than itself", async () => {
  const run = [join(dist, "cli.js"), "run", "Say hello.", "--config", "config.json", "--state-dir", "state"];
  expect(await loadedBy(await stage(), run)).toEqual(["cli", "library", "shared", "terminal"]);
  expect(await loadedBy(await stage(), [join(dist, "cli.js"), "--help"])).toEqual(["cli"]);
});

test("a first tool call adds one file, which is rewritten like the library's", () => {
  const calls = readdirSync(dist).find((name) => /^tool-calls-.*\.js$/.test(name));
  const code = readFileSync(join(dist, calls), "utf8");
  expect(code).toContain("var runCall = (async function");
  expect(code).not.toContain("./preloaded-");
});

test("the library's file is rewritten for a quick start, and keeps the licences of what is built into it", () => {
  const library = readdirSync(dist).find((name) => /^library-.*\.js$/.test(name));
  const code = readFileSync(join(dist, library), "utf8");
  expect(code).toContain("var runLoop = (async function");
  expect(code).toMatch(/This file includes eventsource-parser\.\s+MIT License/);
});

test("the files that every run loads import none of Node's modules, which src/core/node.ts gets more cheaply", () => {
  const files = readdirSync(dist).filter((name) =>
    /^(cli|(library|shared|terminal|tool-calls|preloaded)-.*)\.js$/.test(name),
  );
  expect(files).toHaveLength(6);
  const imports = files.flatMap((name) => readFileSync(join(dist, name), "utf8").match(/from "node:.*"/g) ?? []);
  expect(imports).toEqual([]);
});

test("nothing that the library can load imports the command line, which would then run", () => {
  const reached = new Set(["index.js", "http.js", "testing.js"]);
  for (const file of reached) {
    const imports = readFileSync(join(dist, file), "utf8").matchAll(/(?:from |import ?\(?)"\.\/([\w.-]+\.js)"/g);
    for (const [, next] of imports) reached.add(next);
  }
  expect(reached.size).toBeGreaterThan(30);
  expect(reached).not.toContain("cli.js");
});

test("a first request that finds no file descriptor is retried, though recovery has yet to load", async () => {
  const cwd = await stage(`
    const held = [];
    try { for (;;) held.push(openSync("app.mjs")); } catch {}
    setTimeout(() => held.forEach((fd) => closeSync(fd)), 500);`);
  const { stdout } = await promisify(execFile)("sh", ["-c", 'ulimit -n 128; "$0" app.mjs', process.execPath], { cwd });
  expect(stdout).toBe("Hello. true\n");
});
