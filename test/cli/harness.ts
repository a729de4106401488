// Runs the built command line as a child process, in a folder and an environment of its own.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import { scriptedProvider } from "../../src/testing/index.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = resolve(ROOT, process.env.KEELSON_CLI ?? "dist/cli.js");
export const KEY = "sk-cli-test-0123456789";

export const exec = (command, id = undefined) => ({ calls: [{ name: "exec", args: { command }, id }] });
export const until = (condition) => vi.waitUntil(condition, { timeout: 40_000, interval: 20 });

/** A home with no keys and no config. With a script, a config that points at a provider which follows it. */
export async function setUp(script = undefined, { config = {}, ...options } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "keelson-cli-")));
  const cwd = join(home, "work");
  mkdirSync(cwd);
  const env = { PATH: process.env.PATH, HOME: home, KEELSON_STATE_DIR: join(home, "state") };
  const provider = script && (await scriptedProvider({ script, keys: [KEY], ...options }));
  const configure = (changes) => {
    env.KEELSON_CONFIG = join(home, "keelson.json");
    const quick = { retries: { backoffMs: 1 } };
    writeFileSync(env.KEELSON_CONFIG, JSON.stringify({ ...provider?.config, ...quick, ...changes }));
  };
  if (provider) configure(config);
  const children = [];
  onTestFinished(async () => {
    for (const child of children) child.kill("SIGKILL");
    await provider?.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });

  /** Stdin stays open and silent unless `input` is given. */
  function start(args, { input, program = [process.execPath, CLI], ...more } = {}) {
    const child = spawn(program[0], [...program.slice(1), ...args], {
      cwd: more.cwd ?? cwd,
      env: { ...env, ...more.env },
    });
    children.push(child);
    const run = { child, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        run[name] += text;
      });
    }
    child.stdin.on("error", () => {});
    if (input !== undefined) child.stdin.end(input);
    run.done = new Promise((done) => child.on("close", (code) => done({ ...run, code })));
    return run;
  }

  return {
    home,
    cwd,
    env,
    provider,
    configure,
    start,
    keelson: (args, options) => start(args, options).done,
    json: async (args, options) => JSON.parse((await start([...args, "--json"], options).done).stdout),
    file: (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : undefined),
    lastMessage: () => provider.requests.at(-1).messages.at(-1),
  };
}
