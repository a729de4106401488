import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { isAbsolute, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { KeelsonError, messageOf } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { suggest } from "../../core/nearest.ts";
import type { Hooks } from "../../hooks/types.ts";
import { describeTool } from "../../tools/define.ts";
import type { Tool } from "../../tools/types.ts";
import type { AgentMap } from "../agent-types.ts";

export interface Plugin {
  tools: Tool[];
  hooks: Hooks[];
  agents: AgentMap;
}

const EXPECTED = "It must have a default export like { tools: [ … ], hooks: { … }, agents: { … } }.";

/** A package is looked for beside the config, then beside Keelson. Never in the working folder, which the agent writes. */
function locate(plugin: string, configFile: string | undefined): string {
  if (isAbsolute(plugin)) {
    if (!existsSync(plugin)) {
      throw new Error("There is no such file. Paths in a config start from the config's folder.");
    }
    return pathToFileURL(plugin).href;
  }
  try {
    return configFile ? pathToFileURL(createRequire(resolve(configFile)).resolve(plugin)).href : plugin;
  } catch {
    return plugin;
  }
}

/** Misspelt or misplaced parts are refused: a guard that is quietly left out guards nothing. */
function checkPlugin(exported: unknown): Plugin {
  if (!isObject(exported)) throw new Error(EXPECTED);
  const { tools = [], hooks = [], agents = {}, name: _, ...others } = exported;
  const [other] = Object.keys(others);
  if (other)
    throw new Error(`Its export has the unknown key "${other}". ${suggest(other, ["tools", "hooks", "agents"])}`);
  if (!Array.isArray(tools) || !isObject(agents) || ![hooks].flat().every(isObject)) throw new Error(EXPECTED);
  for (const tool of tools) describeTool(tool);
  return { tools, hooks: [hooks].flat() as Hooks[], agents: agents as AgentMap };
}

export async function loadPlugins(plugins: readonly string[], configFile: string | undefined): Promise<Plugin> {
  const all: Plugin = { tools: [], hooks: [], agents: {} };
  for (const plugin of plugins) {
    try {
      const { tools, hooks, agents } = checkPlugin((await import(locate(plugin, configFile))).default);
      all.tools.push(...tools);
      all.hooks.push(...hooks);
      const taken = Object.keys(agents).find((name) => Object.hasOwn(all.agents, name));
      if (taken) throw new Error(`Another plugin has an agent named "${taken}". Rename one of them.`);
      all.agents = { ...all.agents, ...agents };
    } catch (error) {
      throw new KeelsonError("config", `Cannot load the plugin ${plugin}: ${messageOf(error)}`, { cause: error });
    }
  }
  return all;
}
