import { KeelsonError } from "../core/errors.ts";
import { apiOfEndpoint, baseUrlOf, isLoopback, parseAddress } from "./base-url.ts";
import { addressOf, cloudHost } from "./clouds/addresses.ts";
import { PRESETS, type Preset, presetFor, presetName, presetOf } from "./presets.ts";
import type { Api, Model, Provider, ProviderConfig } from "./types.ts";

const APIS: readonly Api[] = ["openai-chat", "openai-responses", "anthropic", "gemini"];

const PRESET_NAMES = Object.keys(PRESETS).join(", ");

/** Fills in what the preset knows, and puts the base URL in its usual form. */
export function resolveProvider(name: string, config: ProviderConfig = {}): Provider {
  const named = presetFor(name, config);
  if (config.preset !== undefined && !named) {
    throw mistake(`providers.${name}.preset: there is no preset "${config.preset}". Use one of ${PRESET_NAMES}.`);
  }
  if (config.api !== undefined && !APIS.includes(config.api)) {
    throw mistake(`providers.${name}.api: there is no protocol "${config.api}". Use one of ${APIS.join(", ")}.`);
  }

  const keys = config.keys ?? [];
  const known = named ? PRESETS[named] : undefined;
  const cloud = named === "bedrock" || named === "vertex" ? named : undefined;
  const address = cloud ? cloudHost(cloud, name, config) : config.baseUrl?.trim() || known?.baseUrl;
  if (!address && config.adapter) {
    return { ...config, name, preset: named, api: config.api ?? "openai-chat", baseUrl: "", keys, local: false };
  }
  if (!address) throw missingAddress(name, known);
  const url = parseAddress(address);
  // The text is not quoted, since it may hold a password or be a key pasted in the wrong place.
  if (!url) throw mistake(`providers.${name}.baseUrl is not an http or https URL. Write it like "https://host/v1".`);

  if (cloud && known) {
    const baseUrl = url.href.replace(/\/+$/, "");
    return { ...config, name, preset: cloud, api: known.api, baseUrl, keys, local: false };
  }

  const presetKey = named ?? Object.keys(PRESETS).find((key) => isHomeOf(PRESETS[key], url));
  const preset = presetKey ? PRESETS[presetKey] : undefined;
  const presetApi = isHomeOf(preset, url) ? preset?.api : (preset?.apiElsewhere ?? preset?.api);
  const givenApi = config.api ?? apiOfEndpoint(url);
  const api = givenApi ?? presetApi ?? "openai-chat";
  const usualPath = preset && (preset.basePath ?? new URL(preset.baseUrl).pathname);
  // A vendor's own prefix, such as Groq's `/openai`, says nothing about a proxy on another host.
  const baseUrl = baseUrlOf(url, api, preset?.basePath || isHomeOf(preset, url) ? usualPath : undefined);
  return {
    ...config,
    name,
    preset: presetKey,
    api,
    ...(!givenApi && preset?.apiVaries && { apiIsGuess: true }),
    baseUrl,
    keys,
    local: preset?.local ?? isLoopback(url.hostname),
  };
}

/** `ref` is `provider/model`, and the model's id may hold more slashes. */
export function resolveModel(ref: string, providers: Record<string, ProviderConfig>): Model {
  const slash = ref.indexOf("/");
  const given = ref.slice(0, Math.max(0, slash)).trim();
  const id = ref.slice(slash + 1).trim();
  if (!given || !id) {
    throw mistake(`The model "${ref}" is not in the form provider/model. Write it like "${exampleFor(id || given)}".`);
  }

  const name = providerNameOf(given, providers);
  if (!name) {
    const choices = [...new Set([...Object.keys(providers), ...Object.keys(PRESETS)])].join(", ");
    throw mistake(
      `The model "${ref}" names an unknown provider, "${given}". Use one of ${choices}, ` +
        `or add providers.${given} with its api and baseUrl to the config.`,
    );
  }
  const provider = resolveProvider(name, providers[name]);
  const settings = provider.models && Object.hasOwn(provider.models, id) ? provider.models[id] : undefined;
  if (presetOf(provider)?.cloud) Object.assign(provider, addressOf(provider, id, providers[name]?.api));
  return { ...settings, ref: `${name}/${id}`, id, provider };
}

const otherProtocol = new WeakMap<Model, Model>();

/** The model over the protocol that its errors have called for. */
export function speaking(model: Model, api: Api | undefined): Model {
  if (!api || api === model.provider.api || !model.provider.api.startsWith("openai-")) return model;
  const other = otherProtocol.get(model) ?? { ...model, provider: { ...model.provider, api, apiIsGuess: true } };
  otherProtocol.set(model, other);
  return other;
}

/** The name under which the config or the presets have a provider. */
export function providerNameOf(given: string, providers: Record<string, ProviderConfig>): string | undefined {
  return configuredName(given, Object.keys(providers)) ?? presetName(given);
}

function configuredName(given: string, names: string[]): string | undefined {
  if (names.includes(given)) return given;
  const plain = (name: string): string => presetName(name) ?? name.toLowerCase();
  return names.find((name) => plain(name) === plain(given));
}

function exampleFor(word: string): string {
  const name = presetName(word);
  if (name) return `${name}/${PRESETS[name]?.defaultModel ?? "MODEL"}`;
  return `${presetName(word.split("-")[0] ?? "") ?? "openai"}/${word || PRESETS.openai?.defaultModel}`;
}

function isHomeOf(preset: Preset | undefined, url: URL): boolean {
  return !preset?.local && preset?.baseUrl.startsWith(`${url.origin}/`) === true;
}

function missingAddress(name: string, preset: Preset | undefined): KeelsonError {
  if (preset) return mistake(`${name} needs an address. Set ${preset.baseUrlVariable} or providers.${name}.baseUrl.`);
  return mistake(
    `Unknown provider "${name}": it is not a preset and has no baseUrl. ` +
      `Set providers.${name}.baseUrl, or use one of ${PRESET_NAMES}.`,
  );
}

function mistake(message: string): KeelsonError {
  return new KeelsonError("config", message);
}
