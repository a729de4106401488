// Which models OpenClaw uses, and what it knows of each.
import type { ThinkingLevel } from "@keelson/policy";
import { thinking as thinkingShape } from "../../config/run-shape.ts";
import type { JsonObject } from "../../core/json.ts";
import type { ModelConfig, Price } from "../../providers/types.ts";
import { listAt, objectAt, positiveAt, pruned, valueAt, wordAt } from "../fields.ts";
import type { Source } from "./source.ts";
import { withVariables } from "./values.ts";

/** OpenClaw gives these aliases to the models that its config lists. */
const BUILT_IN_ALIASES: Record<string, RegExp> = {
  opus: /^anthropic\/claude-opus/,
  sonnet: /^anthropic\/claude-sonnet/,
  gpt: /^openai\/gpt-[\d.]+$/,
  "gpt-mini": /^openai\/gpt-.*-mini$/,
  "gpt-nano": /^openai\/gpt-.*-nano$/,
  gemini: /^google\/gemini-.*-pro/,
  "gemini-flash": /^google\/gemini-.*-flash(?!-lite)/,
  "gemini-flash-lite": /^google\/gemini-.*-flash-lite/,
};
const SAMPLING = { temperature: "temperature", topP: "top_p" };

export const providerOf = (ref: string): string => ref.slice(0, ref.indexOf("/"));

const defaultsOf = ({ config }: Source): JsonObject => objectAt(config, "agents", "defaults");

/** The default agent's model, then its fallbacks. */
export function chainOf(source: Source): string[] {
  const primaryOf = (owner: unknown): string | undefined => wordAt(owner, "model") ?? wordAt(owner, "model", "primary");
  const defaults = defaultsOf(source);
  // An agent that has a model of its own does not inherit the fallbacks.
  const hasOwn = primaryOf(source.agent) || valueAt(source.agent, "model", "fallbacks");
  const fallbacks = listAt(hasOwn ? source.agent : defaults, "model", "fallbacks");
  const names = [primaryOf(source.agent) ?? primaryOf(defaults), ...fallbacks];
  return [...new Set(names.flatMap((name) => refOf(source, name) ?? []))];
}

/** `provider/model`, from that, an alias or a model's bare id. */
export function refOf(source: Source, given: unknown): string | undefined {
  // A trailing `@profile` pins a key. A version such as `@20250514` or `@q8_0` belongs to the id.
  const name = withVariables(source, wordAt(given) ?? "").replace(/(?<=[^/])@(?!\d|i?q\d)[^/@]+$/i, "");
  if (!name) return undefined;
  const ref = name.includes("/") ? name : fromShortName(source, name);
  if (ref) return ref.replace(/^(.*?)\s*\/\s*/, (_, provider: string) => `${provider.toLowerCase()}/`);
  source.omit(`model ${name}`, "It names no provider and is no alias. Add it to the config as provider/model.");
  return undefined;
}

function fromShortName(source: Source, name: string): string | undefined {
  const alias = name.toLowerCase();
  const listed = objectAt(defaultsOf(source), "models");
  const described = Object.entries(objectAt(source.config, "models", "providers")).flatMap(([provider, settings]) =>
    listAt(settings, "models").map((model) => `${provider}/${wordAt(model, "id")}`),
  );
  const refs = [...Object.keys(listed), ...described].filter((ref) => ref.includes("/"));
  return (
    refs.find((ref) => wordAt(listed, ref, "alias")?.toLowerCase() === alias) ??
    refs.find((ref) => ref === `${providerOf(ref)}/${name}`) ??
    refs.find((ref) => Object.hasOwn(BUILT_IN_ALIASES, alias) && BUILT_IN_ALIASES[alias]?.test(ref))
  );
}

/** The settings of a provider's models: those that it describes, and those of `chain`. */
export function modelsOf(
  source: Source,
  provider: string,
  settings: unknown,
  chain: string[],
): Record<string, ModelConfig> {
  const described = new Map(listAt(settings, "models").map((model) => [wordAt(model, "id"), model]));
  const inUse = chain.filter((ref) => providerOf(ref) === provider).map((ref) => ref.slice(provider.length + 1));
  const ids = [...new Set([...described.keys(), ...inUse])].filter((id) => id !== undefined);
  const models = ids.map((id) => [id, modelOf(source, `${provider}/${id}`, described.get(id), settings)] as const);
  return Object.fromEntries(models.filter(([id, model]) => described.has(id) || Object.keys(model).length > 0));
}

function modelOf(source: Source, ref: string, described: unknown, provider: unknown): ModelConfig {
  const defaults = defaultsOf(source);
  const params = objectAt(defaults, "models", ref, "params");
  const { maxTokens, thinking, ...others } = params;
  const sampling = Object.entries(SAMPLING).map(([theirs, ours]) => [ours, params[theirs]]);
  const unknown = Object.keys(others).filter((name) => !Object.hasOwn(SAMPLING, name));
  const ownRoute = ["api", "baseUrl", "headers"].filter((name) => {
    const own = valueAt(described, name);
    return own !== undefined && own !== valueAt(provider, name);
  });
  if (unknown.length > 0) {
    source.omit(`${ref}: ${unknown.join(", ")}`, "Add what the provider takes to the model's params.");
  }
  if (ownRoute.length > 0) {
    source.omit(`${ref}: its own ${ownRoute.join(", ")}`, "Give the model a provider of its own.");
  }

  for (const name of ["contextWindow", "maxTokens"]) {
    const isUnusable = valueAt(described, name) != null && !positiveAt(described, name);
    if (isUnusable) source.omit(`${ref}: ${name}`, "It is not a number above 0.");
  }

  const level = thinking ?? (valueAt(described, "reasoning") === false ? undefined : defaults.thinkingDefault);
  const seconds = positiveAt(provider, "timeoutSeconds");
  return pruned({
    contextWindow: [described, provider]
      .flatMap((owner) => [positiveAt(owner, "contextTokens"), positiveAt(owner, "contextWindow")])
      .find(Boolean),
    maxOutputTokens: positiveAt(maxTokens) ?? positiveAt(described, "maxTokens") ?? positiveAt(provider, "maxTokens"),
    thinking: thinkingOf(source, level),
    idleMs: seconds && Math.ceil(seconds * 1000),
    cost: priceOf(objectAt(described, "cost")),
    params: pruned(Object.fromEntries(sampling)),
  });
}

function thinkingOf(source: Source, level: unknown): ThinkingLevel | undefined {
  if (level === undefined || listAt(thinkingShape.json(), "enum").includes(level)) {
    return level as ThinkingLevel | undefined;
  }
  source.omit(`thinking level ${JSON.stringify(level)}`, "Keelson has no such level, so the model's default holds.");
  return undefined;
}

/** OpenClaw writes zeros for a price that it does not know, and a dollar limit must not take that for free. */
function priceOf(cost: JsonObject): Price | undefined {
  const [input = 0, output = 0, cacheRead, cacheWrite] = ["input", "output", "cacheRead", "cacheWrite"].map((kind) =>
    positiveAt(cost, kind),
  );
  return input + output > 0 ? pruned({ input, output, cacheRead, cacheWrite }) : undefined;
}
