// Runs an installed package on Node, Bun and Deno and in an esbuild bundle. Part of pack-check.mjs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { findPostgres, startPostgres } from "./postgres.mjs";
import { step } from "./prepare.mjs";

const TOOLS = { bun: "1.5.0", deno: "2.9.6", esbuild: "0.28.2" };
const PATIENCE_MS = 60_000;

const JOB = `
import { builtinTools, createRunner, fileStore, postgresStore } from "keelson";
import { scriptedProvider } from "keelson/testing";

const [place, sessionId] = process.argv.slice(2);
const provider = await scriptedProvider({ script: [{ calls: [{ name: "exec", args: { command: "echo $((6 * 7))" } }] }, "Done."] });
const store = place.startsWith("postgres:") ? await postgresStore(place) : fileStore(place);
const runner = await createRunner({ config: provider.config, env: {}, store, tools: builtinTools() });
const { status, text } = await runner.run({ sessionId, prompt: "Go.", approve: () => true });
const { messages } = await runner.sessions.read(sessionId);
console.log(status, text, messages.find(({ role }) => role === "toolResult").content[0].text.includes("42"));
await runner.close();
await store.close();
await provider.close();
`;

const HOLD = `
import { fileStore } from "keelson";

await fileStore("state").open("contested", { onBusy: () => console.log("busy") });
console.log("held");
setInterval(() => {}, 1000);
`;

/** `app` is a folder in which the package is installed. The tools go into `scratch`. */
export async function checkRuntimes(app, scratch) {
  const tools = join(scratch, "tools");
  mkdirSync(tools);
  writeFileSync(join(tools, "package.json"), JSON.stringify({ dependencies: TOOLS }));
  step("npm", ["install", "--no-audit", "--no-fund", "--loglevel=error"], { cwd: tools });
  const bin = (name) => join(tools, "node_modules", ".bin", name);

  writeFileSync(join(app, "run.js"), JOB);
  writeFileSync(join(app, "hold.js"), HOLD);
  // Out of reach of any node_modules, as on a server that gets only the bundle.
  const bundles = join(scratch, "bundles");
  const bundling = ["--bundle", "--platform=node", "--format=esm", "--out-extension:.js=.mjs", "--log-level=warning"];
  step(bin("esbuild"), ["run.js", "hold.js", ...bundling, `--outdir=${bundles}`], { cwd: app });

  const commands = {
    Node: (name) => [process.execPath, `${name}.js`],
    Bun: (name) => [bin("bun"), "--no-install", `${name}.js`],
    Deno: (name) => [bin("deno"), "run", "--allow-all", `${name}.js`],
    "a bundle": (name) => [process.execPath, join(bundles, `${name}.mjs`)],
  };
  const env = { ...process.env, DO_NOT_TRACK: "1", DENO_NO_UPDATE_CHECK: "1", DENO_DIR: join(scratch, "deno") };
  const children = [];

  function start(runtime, name, ...args) {
    const [command, ...flags] = commands[runtime](name);
    const options = { cwd: app, env, stdio: ["ignore", "pipe", "inherit"], timeout: PATIENCE_MS };
    const child = spawn(command, [...flags, ...args], options);
    children.push(child);
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return { child, exit: once(child, "exit"), nextLine: async () => (await lines.next()).value };
  }

  async function runsJob(runtime, place) {
    const { nextLine, exit } = start(runtime, "run", place, runtime);
    assert.equal(await nextLine(), "completed Done. true", `the job on ${runtime}`);
    assert.deepEqual(await exit, [0, null], `the exit of ${runtime}`);
  }

  async function keepsOut(first, second) {
    const holder = start(first, "hold");
    assert.equal(await holder.nextLine(), "held");
    const waiter = start(second, "hold");
    assert.equal(await waiter.nextLine(), "busy", `${first} must keep out ${second}`);
    holder.child.kill("SIGKILL");
    assert.equal(await waiter.nextLine(), "held", `${second} must take over from ${first}`);
    waiter.child.kill("SIGKILL");
    await waiter.exit;
  }

  const runtimes = Object.keys(commands);
  const postgres = findPostgres() && (await startPostgres({ fsync: "off" }));
  try {
    for (const runtime of runtimes) {
      await runsJob(runtime, "state");
      if (postgres) await runsJob(runtime, postgres.url);
      for (const other of runtimes) await keepsOut(runtime, other);
    }
  } finally {
    for (const child of children) child.kill("SIGKILL");
    await postgres?.remove();
  }
  const stores = postgres ? "on files and on PostgreSQL" : "on files (PostgreSQL was not found)";
  console.log(`On ${runtimes.join(", ")}: a job runs ${stores}, and each keeps the others out of its session.`);
}
