// `npm start -- "a job"`: installs and builds if needed, then runs the job, or the demo when there is no key.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { ensureBuilt } from "./prepare.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const cli = resolve(root, process.env.KEELSON_CLI ?? "dist/cli.js");
const args = process.argv.slice(2);
// npm runs scripts in the package's folder, and the job belongs where the person typed it.
const cwd = process.env.INIT_CWD ?? process.cwd();

process.env.KEELSON_PROGRAM = "npm start --";

const outputOf = (...words) => spawnSync(process.execPath, [cli, ...words], { cwd, encoding: "utf8" }).stdout;

async function keelson(...words) {
  const child = spawn(process.execPath, [cli, ...words], { cwd, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal));
  const [code] = await once(child, "exit");
  return code ?? 1;
}

function namesCommand() {
  if (["--help", "-h", "--version", "help"].includes(args[0])) return true;
  return /^[a-z]+$/.test(args[0] ?? "") && outputOf("--help").includes(`\n  ${args[0]} `);
}

function hasNoModel() {
  if (args.some((arg) => /^(--model(=|$)|--config(=|$)|-m)/.test(arg))) return false;
  // A config with a mistake in it gives no list, and `run` will say what is wrong.
  return JSON.parse(outputOf("keys", "--json") || "{}").models?.length === 0;
}

async function start() {
  if (namesCommand()) return keelson(...args);
  if (!hasNoModel()) return keelson(args.length === 0 && process.stdin.isTTY ? "chat" : "run", ...args);
  // It stops at once, and says how to set a key.
  await keelson("run", "-");
  console.error("\nYour job has not been run. Here is the demo instead.\n");
  return keelson("demo");
}

if (!process.env.KEELSON_CLI) await ensureBuilt();
process.exitCode = await start();
