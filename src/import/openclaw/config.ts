// OpenClaw's config as Keelson's, and the list of what has no place in it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { keyVariablesOf } from "../../config/providers.ts";
import type { Config } from "../../config/types.ts";
import { looksSecret } from "../../config/variables.ts";
import { isObject } from "../../core/json.ts";
import { listAt, objectAt, positiveAt, pruned, valueAt, wordAt } from "../fields.ts";
import { chainOf, providerOf, refOf } from "./models.ts";
import { readProfiles } from "./profiles.ts";
import { providersOf } from "./providers.ts";
import type { Source } from "./source.ts";

const NO_SUCH_SETTING = "Keelson has no such setting.";

/** By section, the keys that are carried over or that only record OpenClaw's own state. */
const ACCOUNTED_FOR: Record<string, string> = {
  "": "$schema meta wizard agents models auth secrets env",
  agents: "defaults list",
  "agents.defaults": "model models thinkingDefault timeoutSeconds maxConcurrent compaction",
  "agents.defaults.compaction": "model keepRecentTokens reserveTokens timeoutSeconds memoryFlush",
  models: "providers mode",
  auth: "profiles order",
};

/** Where Keelson has something of the kind. */
const ADVICE = new Map([
  ["channels", "Keelson has no chat channels. Connect them through its library or its gateway."],
  ["mcp", "Copy the servers that you want from mcp.servers to mcpServers."],
  ["tools", "Keelson's tools are exec, read, write and edit, and tools.approval guards them."],
  ["plugins", "Keelson's plugins are modules with tools and hooks of its own."],
  ["gateway", 'Start Keelson\'s own with "keelson serve".'],
  ["agents.defaults.workspace", "Keelson works in the current folder, or the one that --cwd names."],
]);

const FOLDERS = {
  workspace: "It stays where it is. Put what you need from AGENTS.md, SOUL.md and the memory files in `system`.",
  credentials: "They belong to chat channels and sign-ins, which Keelson does not have.",
  cron: 'Have your scheduler call "keelson run".',
  skills: "Keelson has no skills.",
};

export async function convertConfig(source: Source): Promise<Config> {
  noteSecrets(source, { ...source.config, variables: Object.fromEntries(source.variables) });
  const defaults = objectAt(source.config, "agents", "defaults");
  const chain = chainOf(source);
  const summaryModel = refOf(source, valueAt(defaults, "compaction", "model"));
  const profiles = await readProfiles(source);
  const providers = await providersOf(source, profiles, summaryModel ? [...chain, summaryModel] : chain);

  /** The first model may wait for its key. Any other without one would stop a config that can do without it. */
  function isCarried(ref: string): boolean {
    const name = providerOf(ref);
    const hasKey = providers[name]?.keys || keyVariablesOf(name).usual.some((variable) => source.env[variable]);
    const lostKey = !hasKey && ref !== chain[0] && profiles.some(({ provider }) => provider === name);
    if (!Object.hasOwn(providers, name)) source.omit(`model ${ref}`, "Its provider was not carried.");
    else if (lostKey) {
      source.omit(`model ${ref}`, "Its provider has no key that Keelson can use. Add one, then the model.");
    } else return true;
    return false;
  }

  const whole = (...path: string[]): number | undefined => scaled(positiveAt(defaults, ...path), 1);
  const milliseconds = (...path: string[]): number | undefined => scaled(positiveAt(defaults, ...path), 1000);
  const [model, ...fallbacks] = chain.filter(isCarried);
  const config = pruned({
    model,
    fallbacks,
    providers: pruned(providers),
    limits: pruned({ maxDurationMs: milliseconds("timeoutSeconds") }),
    timeouts: pruned({ compactionMs: milliseconds("compaction", "timeoutSeconds") }),
    compaction: pruned({
      model: summaryModel && isCarried(summaryModel) ? summaryModel : undefined,
      keepRecentTokens: whole("compaction", "keepRecentTokens"),
      reserveTokens: whole("compaction", "reserveTokens"),
    }),
    memory: valueAt(defaults, "compaction", "memoryFlush", "enabled") === true ? { enabled: true } : undefined,
    lanes: pruned({ main: whole("maxConcurrent") as number }),
  });
  listTheRest(source);
  return config;
}

function scaled(value: number | undefined, factor: number): number | undefined {
  return value && Math.ceil(value * factor);
}

/** A transcript may quote any secret of the config, such as a bot's token. */
function noteSecrets(source: Source, value: unknown): void {
  if (!isObject(value)) return;
  for (const [name, inner] of Object.entries(value)) {
    if (typeof inner !== "string") noteSecrets(source, inner);
    else if (looksSecret(name) && !/^\$|_(KEY|TOKEN)$|^\w+:[a-z-]+$/.test(inner)) source.secrets.add(inner.trim());
  }
}

function listTheRest(source: Source): void {
  for (const [section, known] of Object.entries(ACCOUNTED_FOR)) {
    const path = section.split(".").filter(Boolean);
    for (const key of Object.keys(objectAt(source.config, ...path))) {
      const name = [...path, key].join(".");
      if (!known.split(" ").includes(key)) source.omit(name, ADVICE.get(name) ?? NO_SUCH_SETTING);
    }
  }
  const listed = Object.values(objectAt(source.config, "agents", "defaults", "models"));
  const aliases = listed.flatMap((model) => wordAt(model, "alias") ?? []);
  if (aliases.length > 0) source.omit(`model aliases (${aliases.join(", ")})`, "Name a model as provider/model.");

  for (const agent of listAt(source.config, "agents", "list")) {
    const carried = ["id", "name", "default", ...(agent === source.agent ? ["model"] : [])];
    const settings = Object.keys(objectAt(agent)).filter((key) => !carried.includes(key));
    const why = "One config is one agent. Use --model and --cwd, or a config for each.";
    if (settings.length > 0) source.omit(`agent ${wordAt(agent, "id")}: ${settings.join(", ")}`, why);
  }
  for (const [name, why] of Object.entries(FOLDERS)) {
    if (existsSync(join(source.folder, name))) source.omit(`${name}/`, why);
  }
}
