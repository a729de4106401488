// The command line's agent: the built-in tools and the plugins, in one folder.

import { findConfigFile } from "../config/file.ts";
import { quoted } from "../config/mistake.ts";
import { cleanPath, unwrap } from "../config/pasted.ts";
import type { Settings } from "../config/types.ts";
import type { RunEvent } from "../core/events.ts";
import type { Log } from "../core/log.ts";
import { suggest } from "../core/nearest.ts";
import { fs } from "../core/node.ts";
import { joinGuards, parseRule, RULE_FORM, type ToolSettings } from "../core/permissions.ts";
import { createRunner } from "../runner/create.ts";
import type { Runner } from "../runner/runner.ts";
import type { Store } from "../store/types.ts";
import { builtinTools } from "../tools/builtins/index.ts";
import type { BuiltinOptions } from "../tools/builtins/types.ts";
import { usageError } from "./command.ts";
import type { AgentFlags, PlaceFlags } from "./flags.ts";
import { stateDirOf } from "./store.ts";

const PLATFORMS: Partial<Record<NodeJS.Platform, string>> = { darwin: "macOS", linux: "Linux", win32: "Windows" };

/** It holds nothing that changes from run to run, such as the date, so the provider's prompt cache keeps it. */
function defaultSystemPrompt(cwd: string): string {
  const place = `You are an agent working in the folder ${cwd} on ${PLATFORMS[process.platform] ?? process.platform}.`;
  return `${place} Give paths relative to that folder. Use the tools to do the job, and look before you assume. When it is done, answer briefly with the result.`;
}

export function workingFolder(given = "."): string {
  try {
    const folder = cleanPath(given);
    if (fs.statSync(folder).isDirectory()) return folder;
  } catch {
    // It is missing, or the process's own folder has been deleted.
  }
  throw usageError(`Cannot work in "${given}": there is no such folder. Create it, or pass another with --cwd.`);
}

function rulesFrom(flag: "allow" | "forbid", given: string[] = []): string[] {
  return given.map((text) => {
    const rule = parseRule(unwrap(text));
    if (!rule) throw usageError(`--${flag} must be ${RULE_FORM}. It got ${quoted(text)}.`);
    return rule.text;
  });
}

/** The config's, with what the flags add. */
export function toolSettingsOf(flags: AgentFlags, { tools }: Settings): ToolSettings {
  const added = { allow: rulesFrom("allow", flags.allow), deny: rulesFrom("forbid", flags.forbid) };
  const rules = flags.allow || flags.forbid ? added : undefined;
  const approval = flags.yes && tools.approval === "ask" ? "allow" : tools.approval;
  return { ...tools, ...joinGuards(tools, { rules, sandbox: flags.sandbox }), approval };
}

/** Plain names that no tool has. Those of MCP tools, `SERVER__TOOL`, are not known before the servers start. */
function strayRules({ rules = {} }: ToolSettings, tools: string[]): string[] {
  return Object.values(rules)
    .flat()
    .filter((rule) => !/[(*]|__/.test(rule) && !tools.includes(rule));
}

export interface AgentExtras {
  builtins?: BuiltinOptions;
  /** Those that a run was started with. */
  plugins?: string[];
  log?: Log;
  warn?(message: string): void;
  onEvent?(event: RunEvent): void;
}

/** Whoever calls it closes the runner, and then the store. */
async function openAgent(
  flags: PlaceFlags & AgentFlags,
  settings: Settings,
  store: Store,
  extras: AgentExtras,
): Promise<Runner> {
  const cwd = workingFolder(flags.cwd);
  const toolSettings = toolSettingsOf(flags, settings);
  const named = (flags.plugin ?? []).map((path) => cleanPath(path));
  const plugins = [...new Set([...settings.plugins, ...(extras.plugins ?? []), ...named])];
  const { tools, hooks, agents } = plugins.length
    ? await (await import("./plugins.ts")).loadPlugins(plugins, findConfigFile(flags.config, process.env))
    : { tools: [], hooks: [], agents: {} };
  const config: Settings = { ...settings, plugins: [], loadedPlugins: plugins, tools: toolSettings };
  const offered = [...(settings.tools.builtins === false ? [] : builtinTools(extras.builtins)), ...tools];
  const names = offered.map(({ name }) => name);
  for (const rule of strayRules(toolSettings, names)) {
    extras.warn?.(`The rule ${quoted(rule)} fits no tool of this agent. ${suggest(rule, names)}`);
  }
  return createRunner({
    config,
    tools: offered,
    hooks,
    agents,
    store,
    stateDir: stateDirOf(flags),
    cwd,
    log: extras.log,
    onEvent: extras.onEvent,
  });
}

export function systemPromptOf(flags: AgentFlags, settings: Settings): string {
  return settings.system ?? defaultSystemPrompt(workingFolder(flags.cwd));
}

/** Gives the agent its default system prompt where the config has none, and closes it afterwards. */
export async function withAgent<Result>(
  flags: PlaceFlags & AgentFlags,
  settings: Settings,
  store: Store,
  use: (runner: Runner) => Promise<Result>,
  extras: AgentExtras = {},
): Promise<Result> {
  const runner = await openAgent(flags, { ...settings, system: systemPromptOf(flags, settings) }, store, extras);
  try {
    return await use(runner);
  } finally {
    await runner.close();
  }
}
