// The built-in tools behind a real runner, with a model that makes the given calls.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { builtinTools, createRunner } from "../../src/index.ts";
import { scriptedProvider } from "../../src/testing/index.ts";
import { tempFolder } from "./helpers.ts";

export const hasSandbox =
  Boolean(process.env.KEELSON_REQUIRE_SANDBOX) || spawnSync("bwrap", ["--ro-bind", "/", "/", "true"]).status === 0;

export const exec = (command) => ["exec", { command }];

export function fill(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** `settings` is the config's `tools`. Each call is a reply of its own. */
export async function withCalls(calls, settings, { cwd = tempFolder(), tools = builtinTools(), ...more } = {}) {
  const provider = await scriptedProvider({
    script: more.script ?? [...calls.map(([name, args]) => ({ calls: [{ name, args }] })), "Done."],
  });
  const stateDir = more.stateDir ?? tempFolder();
  onTestFinished(provider.close);
  async function open(toolSettings) {
    const runner = await createRunner({ config: { ...provider.config, tools: toolSettings }, tools, cwd, stateDir });
    onTestFinished(runner.close);
    return runner;
  }
  const runner = await open(settings);
  return {
    cwd,
    provider,
    open,
    run: (options = {}) => runner.run({ prompt: "Go", ...options }),
    file: (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : undefined),
    told: () => provider.requests.at(-1).messages.flatMap(({ role, text }) => (role === "tool" ? text : [])),
  };
}
