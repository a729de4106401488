import { KeelsonError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { dirname } from "../core/node.ts";
import { Secrets } from "../core/secrets.ts";
import { configShape, DEFAULT_SECTIONS } from "./config-shape.ts";
import { readConfigFile } from "./file.ts";
import { Mistake } from "./mistake.ts";
import { cleanPath, unwrap } from "./pasted.ts";
import { checkModel, defaultModel, providersFrom } from "./providers.ts";
import { collectSecrets } from "./secrets.ts";
import { type Expand, mapValues } from "./shape.ts";
import type { Config, Settings } from "./types.ts";
import { expandFrom } from "./variables.ts";

export { configJsonSchema } from "./config-shape.ts";
export { findConfigFile } from "./file.ts";
export { checkRunRequest } from "./run-shape.ts";

type Sections = Pick<Settings, keyof typeof DEFAULT_SECTIONS>;

/**
 * Checks a config, or the file that a string names, and fills in its defaults, variables and keys.
 * Settings that came from here pass through as they are. `model` replaces the config's own, as `--model` does.
 */
export async function resolveConfig(
  config: Config | string | undefined,
  env: NodeJS.ProcessEnv = process.env,
  { model }: { model?: string } = {},
): Promise<Settings> {
  if (isObject(config) && "secrets" in config && config.secrets instanceof Secrets) return config as Settings;
  const file = typeof config === "string" ? cleanPath(config) : undefined;
  const written = file ? await readConfigFile(file) : (config ?? {});
  const secrets = new Secrets();
  if (file) secrets.paths.push(file);

  function blaming<Value>(source: string, work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Mistake || error instanceof KeelsonError)) throw error;
      throw new KeelsonError("config", secrets.redact(`${source}${error.message}`));
    }
  }

  const settings = blaming(`${file ?? "config"}: `, () => {
    const checked = configShape.read(written, [], expanderFor(written, file, expandFrom(env, secrets))) as Config;
    const filled = withDefaults({ ...checked, model: model ?? checked.model }, file, env);
    collectSecrets(filled, env, secrets);
    return withCheckedModels(model === undefined ? filled : { ...filled, model: undefined }, env);
  });
  if (model === undefined) return { ...settings, secrets };
  const chosen = blaming("", () => checkModel(unwrap(model), ["--model"], settings.providers, env));
  return { ...settings, model: chosen, secrets };
}

/** A program's system prompt may hold its users' words, and a server that is switched off needs no variables. */
function expanderFor(written: unknown, file: string | undefined, expand: Expand): Expand {
  const servers = isObject(written) && isObject(written.mcpServers) ? written.mcpServers : {};
  return (text, path) => {
    const server = path[0] === "mcpServers" ? servers[String(path[1])] : undefined;
    if (isObject(server) && (server.disabled === true || server.enabled === false))
      return text.replace(/\$\{[^}]*\}/g, "unused");
    return path[0] === "system" && !file ? text : expand(text, path);
  };
}

function withDefaults(config: Config, file: string | undefined, env: NodeJS.ProcessEnv): Omit<Settings, "secrets"> {
  const folder = file ? dirname(file) : ".";
  const sections = mapValues(DEFAULT_SECTIONS, (defaults, name) => ({
    ...mapValues<unknown, unknown>(defaults, (value) => (Array.isArray(value) ? [...value] : value)),
    ...config[name as keyof Sections],
  })) as unknown as Sections;
  const { sandbox } = sections.tools;
  if (typeof sandbox === "object") sandbox.writable &&= sandbox.writable.map((path) => cleanPath(path, folder));
  return {
    ...sections,
    model: config.model,
    fallbacks: config.fallbacks ?? [],
    providers: providersFrom(
      config.providers ?? {},
      [config.model, config.compaction?.model, ...(config.fallbacks ?? [])],
      env,
    ),
    system: config.system,
    ...(config.budgets && { budgets: config.budgets }),
    mcpServers: mapValues(config.mcpServers ?? {}, (server) =>
      "command" in server && server.cwd ? { ...server, cwd: cleanPath(server.cwd, folder) } : server,
    ),
    plugins: [...new Set(config.plugins?.map((plugin) => (isPath(plugin) ? cleanPath(plugin, folder) : plugin)))],
  };
}

/** Anything else is a package's name or a URL. */
function isPath(plugin: string): boolean {
  return !/^(@|[a-z]{2,}:)/i.test(plugin) && /^[.~/\\]|\.[cm]?[jt]s$/.test(plugin);
}

function withCheckedModels(settings: Omit<Settings, "secrets">, env: NodeJS.ProcessEnv): Omit<Settings, "secrets"> {
  const { providers, compaction } = settings;
  const check = (ref: string, ...path: (string | number)[]): string => checkModel(ref, path, providers, env);
  return {
    ...settings,
    model: settings.model ? check(settings.model, "model") : defaultModel(providers),
    fallbacks: [...new Set(settings.fallbacks.map((ref, index) => check(ref, "fallbacks", index)))],
    compaction: { ...compaction, model: compaction.model && check(compaction.model, "compaction", "model") },
  };
}

/** Checks a model that a run names, and returns its usual spelling. */
export function checkRunModel(ref: string, { providers, secrets }: Settings, env: NodeJS.ProcessEnv): string {
  try {
    return checkModel(ref, ["model"], providers, env);
  } catch (error) {
    throw error instanceof Mistake ? new KeelsonError("config", secrets.redact(`The run's ${error.message}`)) : error;
  }
}
