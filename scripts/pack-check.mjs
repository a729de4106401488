// Installs the package as users do, from its tarball and from git, and makes each install run a job.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ensureBuilt, root, tool } from "./prepare.mjs";
import { checkRuntimes } from "./runtimes-check.mjs";
import { checkSupportDesk } from "./support-desk-check.mjs";

const MAX_MEGABYTES = 60;

const JOB = `
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { scriptedProvider } from "keelson/testing";

const provider = await scriptedProvider({ script: [{ calls: [{ name: "write", args: { path: "a.txt", content: "made" } }] }, "Written."] });
writeFileSync("keelson.json", JSON.stringify(provider.config));
const flags = ["--config", "keelson.json", "--state-dir", "state", "--yes"];
const { stdout } = await promisify(execFile)("node_modules/.bin/keelson", ["run", ...flags, "Write a file."]);
await provider.close();
await import("keelson");
if (globalThis.require) throw new Error("Only a bundle may get a global require.");
console.log(stdout.trim(), readFileSync("a.txt", "utf8"));
`;

/** The clouds' libraries are not installed here, so nothing can be asked of any cloud. */
const CLOUDS = `
import { createRunner, memoryStore } from "keelson";

const baseUrl = "http://127.0.0.1:9";
const providers = { bedrock: { baseUrl, region: "a-b-1" }, vertex: { baseUrl, project: "p" }, azure: { baseUrl, entra: true } };
const runner = await createRunner({ config: { providers }, env: {}, store: memoryStore() });
for (const name in providers) console.log(/npm install [^).]+/.exec((await runner.run({ model: name + "/m", prompt: "Hi." })).message)?.[0]);
await runner.close();
`;
const PEERS = ["@aws-sdk/credential-provider-node @smithy/signature-v4", "google-auth-library", "@azure/identity"];

const TYPES = `
import { createRunner, defineTool, type RunResult } from "keelson";
import { classifyProviderError } from "keelson/policy";
import { scriptedProvider } from "keelson/testing";

const { config } = await scriptedProvider({ script: ["Hi."] });
const tools = [defineTool<{ n: number }>({ name: "double", execute: ({ n }) => n * 2 })];
const result: RunResult = await (await createRunner({ config, tools })).run({ prompt: "Go." });
// @ts-expect-error: fails if the types have decayed to any
const status: number = result.status;
// @ts-expect-error: likewise
const reason: number = classifyProviderError({ body: "" }).reason;
`;

const HANDLER = `
import { createRunner, memoryStore } from "keelson";
import { createHandler } from "keelson/http";
import { scriptedProvider } from "keelson/testing";
const provider = await scriptedProvider({ script: ["Served."] });
const runner = await createRunner({ config: provider.config, store: memoryStore(), agents: { desk: {} } });
await runner.work();
const handler = createHandler(runner, { basePath: "/api", authenticate: () => ({ name: "ann", can: ["run", "read"] }) });
const ask = async (path, init) => (await handler(new Request("http://localhost/api/v1/" + path, init))).json();
const body = JSON.stringify({ agent: "desk", prompt: "Go." });
const { runId } = await ask("runs", { method: "POST", headers: { "content-type": "application/json" }, body });
console.log((await ask("runs/" + runId + "?waitMs=60000")).text);
await Promise.all([runner.close(), provider.close()]);
`;

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

function check(name, source) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(join(folder, "job.js"), JOB);
  writeFileSync(join(folder, "types.ts"), TYPES);
  run(folder, "npm", "install", "--no-audit", "--no-fund", "--loglevel=error", source);
  assert.equal(run(folder, process.execPath, "job.js"), "Written. made\n");
  writeFileSync(join(folder, "handler.js"), HANDLER);
  assert.equal(run(folder, process.execPath, "handler.js"), "Served.\n");
  writeFileSync(join(folder, "clouds.js"), CLOUDS);
  assert.equal(run(folder, process.execPath, "clouds.js"), PEERS.map((names) => `npm install ${names}\n`).join(""));

  tool("typescript/bin/tsc", ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", "types.ts"], {
    cwd: folder,
  });

  const files = readdirSync(join(folder, "node_modules"), { recursive: true });
  const megabytes =
    files.reduce((sum, file) => sum + lstatSync(join(folder, "node_modules", file)).blocks * 512, 0) / 1e6;
  assert.deepEqual(
    files.filter((file) => file.endsWith("binding.gyp")),
    [],
    "nothing may need a compiler",
  );
  assert.ok(files.includes(join("keelson", "dist", "web", "index.html")), "the console is missing");
  for (const page of readdirSync(join(root, "docs"))) {
    assert.ok(files.includes(join("keelson", "docs", page)), `the manual lacks ${page}`);
  }
  assert.ok(megabytes < MAX_MEGABYTES, `node_modules takes ${megabytes.toFixed(1)} MB`);
  console.log(
    `From ${name}: a job runs, the handler serves, the types resolve, and node_modules takes ${megabytes.toFixed(1)} MB on disk.`,
  );
}

ensureBuilt();
const scratch = mkdtempSync(join(tmpdir(), "keelson-pack-"));
try {
  run(root, "npm", "pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", scratch);
  const tarball = join(scratch, readdirSync(scratch)[0]);
  tool("publint/src/cli.js", ["--strict", tarball]);
  check("tarball", tarball);
  await checkRuntimes(join(scratch, "tarball"), scratch);
  checkSupportDesk(tarball, scratch);
  check("git", `git+${pathToFileURL(root).href}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
