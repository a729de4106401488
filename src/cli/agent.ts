// The command line's agent: the built-in tools and the plugins, in one folder.
import { statSync } from "node:fs";
import { findConfigFile } from "../config/file.ts";
import { cleanPath } from "../config/pasted.ts";
import type { Settings } from "../config/types.ts";
import { createRunner } from "../runner/create.ts";
import type { Runner } from "../runner/types.ts";
import type { Store } from "../store/types.ts";
import { builtinTools } from "../tools/builtins/index.ts";
import { usageError } from "./command.ts";
import type { AgentFlags, PlaceFlags } from "./flags.ts";

const PLATFORMS: Partial<Record<NodeJS.Platform, string>> = { darwin: "macOS", linux: "Linux", win32: "Windows" };

/** It holds nothing that changes from run to run, such as the date, so the provider's prompt cache keeps it. */
function defaultSystemPrompt(cwd: string): string {
  const place = `You are an agent working in the folder ${cwd} on ${PLATFORMS[process.platform] ?? process.platform}.`;
  return `${place} Use the tools to do the job, and look before you assume. When it is done, answer briefly with the result.`;
}

export function workingFolder(given = "."): string {
  try {
    const folder = cleanPath(given);
    if (statSync(folder).isDirectory()) return folder;
  } catch {
    // It is missing, or the process's own folder has been deleted.
  }
  throw usageError(`Cannot work in "${given}": there is no such folder. Create it, or pass another with --cwd.`);
}

/** Whoever calls it closes the runner, and then the store. */
async function openAgent(flags: PlaceFlags & AgentFlags, settings: Settings, store: Store): Promise<Runner> {
  const cwd = workingFolder(flags.cwd);
  const plugins = [...new Set([...settings.plugins, ...(flags.plugin ?? []).map((path) => cleanPath(path))])];
  const { tools, hooks } = plugins.length
    ? await (await import("./plugins.ts")).loadPlugins(plugins, findConfigFile(flags.config, process.env))
    : { tools: [], hooks: [] };
  const builtIns = builtinTools().filter(({ name }) => !tools.some((tool) => tool.name === name));
  const approval = flags.yes && settings.tools.approval === "ask" ? "allow" : settings.tools.approval;
  const config: Settings = { ...settings, plugins: [], tools: { approval } };
  return createRunner({ config, tools: [...builtIns, ...tools], hooks, store, cwd });
}

/** Gives the agent its default system prompt where the config has none, and closes it afterwards. */
export async function withAgent<Result>(
  flags: PlaceFlags & AgentFlags,
  settings: Settings,
  store: Store,
  use: (runner: Runner) => Promise<Result>,
): Promise<Result> {
  const system = settings.system ?? defaultSystemPrompt(workingFolder(flags.cwd));
  const runner = await openAgent(flags, { ...settings, system }, store);
  try {
    return await use(runner);
  } finally {
    await runner.close();
  }
}
