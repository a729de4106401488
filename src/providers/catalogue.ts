import type { ModelPrice, PriceCalculation } from "@pydantic/genai-prices";
import { promptTokens, type Usage } from "../core/usage.ts";
import { defaultMaxTokens, thinksUnasked } from "./families.ts";
import { presetOf } from "./presets.ts";
import type { Model, ModelFacts, Price } from "./types.ts";

const FREE: Price = { input: 0, output: 0 };
/** Some prices change with the time of day, and a look-up is too slow to make on every step. */
const FRESH_FOR_MS = 60_000;
const MOST_ENTRIES = 1000;

/** Only the data that ships in the package is used. Its network updates are never switched on. */
let catalogue: typeof import("@pydantic/genai-prices") | undefined;
const entries = new Map<string, { at: number; entry: PriceCalculation | undefined }>();

/** What the config says, then what the catalogue says if it is loaded. */
export function knownFacts(model: Model): ModelFacts {
  const entry = entryFor(model);
  const price = model.cost ?? (presetOf(model.provider)?.local ? FREE : undefined);
  const facts: ModelFacts = {
    contextWindow: model.contextWindow ?? entry?.model.context_window,
    maxOutputTokens:
      model.maxOutputTokens ?? (model.provider.api === "anthropic" ? defaultMaxTokens(model) : undefined),
    thinks: thinksUnasked(model),
  };
  if (price) facts.costOf = (usage) => costAt(price, usage);
  else if (entry) facts.costOf = (usage) => costAt(priceFor((entryFor(model) ?? entry).model_price, usage), usage);
  return facts;
}

/** Loads the catalogue, which takes about 70 ms, only if it could add to what the config says. */
export async function loadFacts(model: Model): Promise<ModelFacts> {
  const complete = model.contextWindow !== undefined && model.cost !== undefined;
  if (!complete && presetOf(model.provider)?.catalogue) catalogue ??= await import("@pydantic/genai-prices");
  return knownFacts(model);
}

function entryFor(model: Model): PriceCalculation | undefined {
  const providerId = presetOf(model.provider)?.catalogue;
  if (!catalogue || !providerId) return undefined;
  const key = `${providerId}/${model.id}`;
  const kept = entries.get(key);
  if (kept && Date.now() - kept.at < FRESH_FOR_MS) return kept.entry;
  if (entries.size >= MOST_ENTRIES) entries.clear();
  const entry = catalogue.calcPrice({}, model.id.replace(/^models\//, ""), { providerId }) ?? undefined;
  entries.set(key, { at: Date.now(), entry });
  return entry;
}

/** The size of the prompt picks the tier, which then holds for every token of the request. */
function priceFor(prices: ModelPrice, usage: Usage): Price {
  const rate = (name: string): number | undefined => {
    const price = prices[name];
    if (typeof price !== "object") return price;
    return price.tiers.findLast((tier) => promptTokens(usage) > tier.start)?.price ?? price.base;
  };
  return {
    input: rate("input_mtok") ?? 0,
    output: rate("output_mtok") ?? 0,
    cacheRead: rate("cache_read_mtok"),
    cacheWrite: rate("cache_write_mtok"),
  };
}

function costAt({ input, output, cacheRead = input, cacheWrite = input }: Price, usage: Usage): number {
  const cached = usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (usage.input * input + usage.output * output + cached) / 1e6;
}
