// Joins the config's providers with the keys and addresses in the environment.
import { KeelsonError } from "../core/errors.ts";
import { nearest } from "../core/nearest.ts";
import { resolveModel, resolveProvider } from "../providers/models.ts";
import { PRESETS, presetFor, presetName, presetOf, signsIn } from "../providers/presets.ts";
import type { Provider, ProviderConfig } from "../providers/types.ts";
import { Mistake, type Path, quoted } from "./mistake.ts";
import { cleanKey, cleanUrl, splitKeys, unwrap } from "./pasted.ts";
import { looksSecret } from "./variables.ts";

type Env = NodeJS.ProcessEnv;
type Providers = Record<string, ProviderConfig>;

type KeyVariables = { lists: readonly string[]; usual: readonly string[] };

/** Every runner asks for those of every preset. */
const ofPresets = new Map<string, KeyVariables>();

const variablePrefix = (name: string): string => name.toUpperCase().replace(/[^A-Z\d]+/g, "_");

/** The variables that may hold a provider's keys: those for a list, and those that other programs also read. */
export function keyVariablesOf(name: string, preset = presetName(name)): KeyVariables {
  if (name !== preset) return nameKeyVariables(name, preset);
  const variables = ofPresets.get(name) ?? nameKeyVariables(name, preset);
  ofPresets.set(name, variables);
  return variables;
}

function nameKeyVariables(name: string, preset: string | undefined): KeyVariables {
  const presets = preset === undefined ? [] : (PRESETS[preset]?.keyVariables ?? []);
  const usual = [...new Set([...presets, `${variablePrefix(name)}_API_KEY`])];
  return { lists: usual.map((variable) => `${variable}S`), usual };
}

function variablesOf(preset: string): string[] {
  const { lists, usual } = keyVariablesOf(preset);
  return [...lists, ...usual, PRESETS[preset]?.baseUrlVariable ?? ""];
}

/** A key that cannot be sent is left out here, and named by `checkModel` if its provider is needed. */
function keysIn(variables: readonly string[], env: Env): string[] {
  return variables
    .flatMap((variable) => (env[variable] ? splitKeys(env[variable]) : []))
    .flatMap((key) => cleanKey(key) ?? []);
}

function isVendorsOwn(provider: Provider): boolean {
  const preset = presetOf(provider);
  if (!preset || provider.local || provider.adapter) return false;
  return preset.baseUrl === "" || preset.baseUrl.startsWith(`${new URL(provider.baseUrl).origin}/`);
}

function withAddress(name: string, config: ProviderConfig, env: Env): ProviderConfig {
  const { baseUrlVariable: variable, cloud } = PRESETS[presetFor(name, config) ?? ""] ?? {};
  if (cloud) {
    const first = (variables: string[] = []): string | undefined =>
      variables.map((each) => unwrap(env[each] ?? "")).find(Boolean);
    return { ...config, region: config.region ?? first(cloud.region), project: config.project ?? first(cloud.project) };
  }
  const address = variable && env[variable]?.trim();
  // An address that will not do is kept, so that it is an error when used and not a quiet return to the default.
  return config.baseUrl || !address ? config : { ...config, baseUrl: cleanUrl(address) ?? address };
}

/** Keys in the config shut out the usual variables, which may belong to another account. */
function withKeys(name: string, config: ProviderConfig, preset: string | undefined, env: Env): ProviderConfig {
  const { lists, usual } = keyVariablesOf(name, preset);
  const own = config.keys ?? [];
  return { ...config, keys: [...new Set([...own, ...keysIn(own.length ? lists : [...lists, ...usual], env)])] };
}

/**
 * The configured providers, then every preset of which the environment says something. A region alone does not add a
 * cloud unless one of `models` is on it, or a gateway's callers could spend the credentials of any machine in that cloud.
 */
export function providersFrom(configured: Providers, models: unknown[], env: Env): Providers {
  const own = Object.entries(configured).map(([name, given]): [string, ProviderConfig] => {
    if (!/^[^/]+$/.test(name)) throw new Mistake(["providers", name], "needs a name with no slash in it.");
    const config = withAddress(name, given, env);
    const provider = resolveProvider(name, config);
    // A vendor's key is never sent to another host that merely speaks like the vendor.
    const preset = isVendorsOwn(provider) ? provider.preset : presetFor(name, { ...config, preset: undefined });
    return [name, withKeys(name, config, preset ?? "", env)];
  });
  const taken = new Set(Object.keys(configured).map(presetName));
  const used = models.map((ref) => presetName(unwrap(String(ref)).split("/")[0] ?? ""));
  const presets = Object.keys(PRESETS)
    .filter((name) => !taken.has(name) && (used.includes(name) || variablesOf(name).some((variable) => env[variable])))
    .map((name): [string, ProviderConfig] => [name, withKeys(name, withAddress(name, {}, env), name, env)])
    .filter(([name, config]) => config.keys?.length || config.baseUrl || (PRESETS[name]?.cloud && used.includes(name)));
  return Object.fromEntries([...own, ...presets]);
}

/** Of the first provider that has a key, the first model that the config describes, else its preset's default. */
export function defaultModel(providers: Providers): string | undefined {
  for (const [name, config] of Object.entries(providers)) {
    const preset = PRESETS[presetFor(name, config) ?? ""];
    const described = Object.keys(config.models ?? {})[0];
    const id = described ?? preset?.defaultModel;
    const needsNoKey = described !== undefined && lacksNothing(resolveProvider(name, config));
    if (id && (config.keys?.length || needsNoKey)) return `${name}/${id}`;
  }
  return undefined;
}

function lacksNothing(provider: Provider): boolean {
  const signs = provider.sign !== undefined || Object.keys(provider.headers ?? {}).some(looksSecret);
  return provider.keys.length > 0 || signs || signsIn(provider) || !isVendorsOwn(provider);
}

/** The usual spelling of `ref`. Throws unless its provider is known and has the key that it needs. */
export function checkModel(ref: string, path: Path, providers: Providers, env: Env): string {
  const [given = "", id] = ref.split("/").map((part) => part.trim());
  const names = [...new Set([...Object.keys(providers), ...Object.keys(PRESETS)])];
  if (id === undefined && quoted(ref).includes("[redacted]")) {
    throw new Mistake(path, 'must be a provider and a model, such as "openai/gpt-5". It looks like a key.');
  }
  if (id && given && !presetName(given) && !names.some((name) => name.toLowerCase() === given.toLowerCase())) {
    const meant = nearest(given, names);
    const cure = meant ? `Did you mean "${meant}"?` : `Use one of: ${names.join(", ")}.`;
    const own = `For a server of your own, add it to "providers" with its api and baseUrl.`;
    throw new Mistake(path, `names an unknown provider, ${quoted(given)}. ${cure} ${own}`);
  }
  const preset = presetName(given) ?? "";
  if (id && PRESETS[preset]?.cloud && !Object.keys(providers).some((name) => presetName(name) === preset)) {
    throw new Mistake(path, `is on a cloud that the config does not use. Add "providers": { "${preset}": {} } to it.`);
  }
  const { provider, ref: usualRef } = resolveAt(path, () => resolveModel(ref, providers));
  if (lacksNothing(provider)) return usualRef;
  const { lists, usual } = keyVariablesOf(provider.name, provider.preset);
  const spoilt = [...usual, ...lists].find((variable) => splitKeys(env[variable] ?? "").length > 0);
  const cure = spoilt
    ? `${spoilt} holds characters that no key has. Copy the key again.`
    : `Set ${usual[0]}, or providers.${provider.name}.keys in the config.`;
  const entra = ` For Entra, set providers.${provider.name}.entra to true and run: npm install @azure/identity`;
  const other = provider.preset === "azure" ? entra : "";
  throw new Mistake(path, `is ${usualRef}, but there is no key for ${provider.name}. ${cure}${other}`);
}

function resolveAt<Value>(path: Path, resolve: () => Value): Value {
  try {
    return resolve();
  } catch (error) {
    throw error instanceof KeelsonError ? new Mistake(path, `cannot be used. ${error.message}`) : error;
  }
}
