// OpenClaw's providers, each with its keys, as Keelson's.
import { join } from "node:path";
import { configShape } from "../../config/config-shape.ts";
import { readConfigFile } from "../../config/file.ts";
import { cleanKey, splitKeys } from "../../config/pasted.ts";
import { keyVariablesOf } from "../../config/providers.ts";
import { looksSecret } from "../../config/variables.ts";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { baseUrlOf, parseAddress } from "../../providers/base-url.ts";
import { resolveProvider } from "../../providers/models.ts";
import { PRESETS, presetName } from "../../providers/presets.ts";
import type { ProviderConfig } from "../../providers/types.ts";
import { listAt, objectAt, pruned, wordAt } from "../fields.ts";
import { modelsOf, providerOf } from "./models.ts";
import type { Profile } from "./profiles.ts";
import { readOptional, type Source } from "./source.ts";
import { literal, secretOf, unsetVariableIn, withVariables } from "./values.ts";

/** By OpenClaw's name for a protocol. `endpoint` is what it appends to a base URL that it takes as given. */
const PROTOCOLS = new Map<string, Pick<ProviderConfig, "api" | "preset"> & { endpoint?: string }>([
  ["openai-completions", { api: "openai-chat", endpoint: "/chat/completions" }],
  ["openai-responses", { api: "openai-responses", endpoint: "/responses" }],
  ["azure-openai-responses", { api: "openai-responses", preset: "azure" }],
  ["anthropic-messages", { api: "anthropic" }],
  ["google-generative-ai", { api: "gemini" }],
  ["ollama", { api: "openai-chat", preset: "ollama" }],
]);

/** The addresses of Chat Completions providers that are built into OpenClaw and have no preset here. */
const BUILT_IN = new Map([
  ["byteplus", "https://ark.ap-southeast.bytepluses.com/api/v3"],
  ["cohere", "https://api.cohere.ai/compatibility/v1"],
  ["novita", "https://api.novita.ai/openai/v1"],
  ["nvidia", "https://integrate.api.nvidia.com/v1"],
  ["volcengine", "https://ark.cn-beijing.volces.com/api/v3"],
  ["xiaomi", "https://api.xiaomimimo.com/v1"],
]);

const CARRIED =
  "baseUrl api apiKey auth authHeader headers models timeoutSeconds contextWindow contextTokens maxTokens";

export async function providersOf(
  source: Source,
  profiles: Profile[],
  chain: string[],
): Promise<Record<string, ProviderConfig>> {
  const configured = lowerCased(objectAt(source.config, "models", "providers"));
  // OpenClaw writes the addresses of the providers that its plugins add into this file.
  const generatedFile = join(source.folder, "agents", source.agentIds[0] ?? "main", "agent", "models.json");
  const generated = objectAt(await readOptional(source, generatedFile, readConfigFile), "providers");
  const names = new Set([
    ...chain.map(providerOf),
    ...Object.keys(configured),
    ...profiles.flatMap(({ provider, key }) => (key ? provider : [])),
  ]);
  const presets = [...names].map(presetName);
  for (const name of Object.keys(PRESETS)) {
    if (!presets.includes(name) && keysInFiles(source, name).length > 0) names.add(name);
  }

  const providers: [string, ProviderConfig][] = [];
  for (const name of names) {
    const { apiKey: _marker, ...fromPlugin } = presetName(name) ? {} : objectAt(generated, name);
    const builtIn = BUILT_IN.has(name) && { api: "openai-completions", baseUrl: BUILT_IN.get(name) };
    const settings = { ...builtIn, ...fromPlugin, ...objectAt(configured, name) };
    try {
      providers.push([name, await providerFrom(source, name, settings, profiles, chain)]);
    } catch (error) {
      source.omit(`provider ${name}`, messageOf(error));
    }
  }
  return Object.fromEntries(providers);
}

async function providerFrom(
  source: Source,
  name: string,
  settings: JsonObject,
  profiles: Profile[],
  chain: string[],
): Promise<ProviderConfig> {
  const inUse = chain.some((ref) => providerOf(ref) === name);
  const keys = await keysOf(source, name, settings, profiles, inUse);
  const headers = await headersOf(source, name, settings);
  if (settings.authHeader === true && keys[0] && settings.api === "anthropic-messages") {
    headers.Authorization = `Bearer ${keys[0]}`;
  }
  const theirApi = wordAt(settings, "api") ?? wordAt(listAt(settings, "models")[0], "api");
  if (theirApi && !PROTOCOLS.has(theirApi)) throw new Error(`Keelson does not speak its protocol, ${theirApi}.`);
  const { endpoint, ...protocol } = PROTOCOLS.get(theirApi ?? "") ?? {};
  const address = wordAt(settings, "baseUrl");
  if (!address && !presetName(name)) {
    throw new Error("Keelson has no preset for it. Add it with its api, baseUrl and keys.");
  }

  const provider = pruned({
    ...protocol,
    baseUrl: address && exactAddress(withVariables(source, address), endpoint),
    keys,
    headers,
    models: modelsOf(source, name, { ...settings, api: theirApi }, chain),
  });
  const unset = unsetVariableIn(source, JSON.stringify(provider));
  if (unset && !inUse) throw new Error(`It needs ${unset}, which is not set. Set it and import again.`);
  const checked = configShape.read({ providers: { [name]: provider } }, [], (text) => text.replace(/\$\{\w+\}/g, "1"));
  resolveProvider(name, objectAt(checked, "providers", name));

  const others = Object.keys(settings).filter((key) => !CARRIED.split(" ").includes(key));
  if (others.length > 0) source.omit(`provider ${name}: ${others.join(", ")}`, "Keelson has no such setting.");
  return provider;
}

/** Keelson adds a missing version segment, unless it is given the whole endpoint. */
function exactAddress(address: string, endpoint: string | undefined): string {
  const url = address.includes("${") ? undefined : parseAddress(address);
  if (!url || !endpoint || /\/v\d/.test(url.pathname) || url.pathname.endsWith(endpoint)) return address;
  if (baseUrlOf(url, "openai-chat") === url.href) return address;
  url.pathname = url.pathname.replace(/\/*$/, endpoint);
  return url.href;
}

async function keysOf(
  source: Source,
  name: string,
  settings: JsonObject,
  profiles: Profile[],
  inUse: boolean,
): Promise<string[]> {
  const what = `a key of ${name}`;
  const own = profiles.filter(({ provider }) => (presetName(provider) ?? provider) === (presetName(name) ?? name));
  // `apiKey` may name a profile.
  const named = profiles.find(({ id }) => id === settings.apiKey);
  const configured = named ? named.key : await secretOf(source, what, settings.apiKey);
  const found = [...own.map(({ key }) => key), configured, ...keysInFiles(source, name)].filter(
    (key) => key !== undefined,
  );
  const hasUsable = found.some((key) => !unsetVariableIn(source, key));

  const keys = new Set<string>();
  for (const given of found) {
    const key = cleanKey(given);
    const unset = unsetVariableIn(source, given);
    if (!key?.startsWith("${")) source.secrets.add(key ?? given);
    if (!key) source.omit(what, "It holds characters that no key has. Copy it again from the provider.");
    // An unset variable stops Keelson from starting, so it stays only where nothing would work without it.
    else if (unset && (hasUsable || !inUse)) {
      source.omit(what, `${unset} is not set. Set it, and add "${key}" to the keys.`);
    } else keys.add(key);
  }
  return [...keys];
}

/** Those under the provider's usual variables, in OpenClaw's `.env` or its config. */
function keysInFiles({ variables }: Source, name: string): string[] {
  const { lists, usual } = keyVariablesOf(name);
  const numbered = [...variables.keys()].filter((variable) =>
    usual.some((prefix) => variable.startsWith(`${prefix}_`)),
  );
  return [...lists, ...usual, ...numbered].flatMap((variable) => splitKeys(variables.get(variable) ?? "")).map(literal);
}

async function headersOf(source: Source, name: string, settings: JsonObject): Promise<Record<string, string>> {
  const headers: [string, string][] = [];
  for (const [header, given] of Object.entries(objectAt(settings, "headers"))) {
    const value = await secretOf(source, `the header ${header} of ${name}`, given);
    if (value === undefined) continue;
    if (looksSecret(header) && !value.includes("${")) source.secrets.add(cleanKey(value));
    headers.push([header, value]);
  }
  return Object.fromEntries(headers);
}

function lowerCased(byName: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(byName).map(([name, value]) => [name.trim().toLowerCase(), value]));
}
