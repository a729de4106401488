import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { knownFacts, loadFacts } from "../../src/providers/catalogue.ts";
import { resolveModel, resolveProvider } from "../../src/providers/models.ts";
import { PRESETS } from "../../src/providers/presets.ts";

test.each([
  ["own", "http://127.0.0.1:8080", "http://127.0.0.1:8080/v1", "openai-chat"],
  ["own", ' "localhost:8080/v1/"\r\n', "http://localhost:8080/v1", "openai-chat"],
  ["own", "a.example/api", "https://a.example/api/v1", "openai-chat"],
  ["own", "https://a.example/api/chat/completions", "https://a.example/api", "openai-chat"],
  ["own", "https://a.example/v1/messages/", "https://a.example/v1", "anthropic"],
  ["own", "https://a.example/v1beta/openai/", "https://a.example/v1beta/openai", "openai-chat"],
  ["own", "https://openrouter.ai", "https://openrouter.ai/api/v1", "openai-chat"],
  ["openai", undefined, "https://api.openai.com/v1", "openai-responses"],
  ["openai", "https://a.example/v1", "https://a.example/v1", "openai-chat"],
  ["anthropic", "https://a.example/v1/team/anthropic", "https://a.example/v1/team/anthropic/v1", "anthropic"],
  ["gemini", "https://a.example", "https://a.example/v1beta", "gemini"],
  ["azure", "https://a.example/openai", "https://a.example/openai/v1", "openai-chat"],
  [
    "azure",
    "https://a.example/openai/deployments/d?api-version=1",
    "https://a.example/openai/deployments/d?api-version=1",
    "openai-chat",
  ],
])("%s at %j is %s", (name, given, baseUrl, api) => {
  expect(resolveProvider(name, { baseUrl: given })).toMatchObject({ baseUrl, api });
});

test("a model takes its settings, and its provider may go by another name", () => {
  const providers = { llamacpp: { models: { "org/m": { contextWindow: 9 } } } };
  expect(resolveModel("Llama.cpp/org/m", providers)).toMatchObject({
    ref: "llamacpp/org/m",
    id: "org/m",
    contextWindow: 9,
    provider: { local: true },
  });
});

test.each([
  ["claude-opus-5", {}, /provider\/model.*"anthropic\/claude-opus-5"/],
  ["openai/", {}, /provider\/model/],
  ["constructor/m", {}, /unknown provider, "constructor".*anthropic/],
  ["azure/m", {}, /AZURE_OPENAI_ENDPOINT/],
  ["own/m", { own: {} }, /providers\.own\.baseUrl/],
  ["own/m", { own: { baseUrl: "ftp://user:hunter2@a.example" } }, /^(?!.*hunter2).*not an http/],
  ["own/m", { own: { preset: "nope" } }, /no preset "nope"/],
])("%s is refused with its cure", (ref, providers, message) => {
  expect(() => resolveModel(ref, providers)).toThrow(message);
});

test("each default model of a vendor in the catalogue has a window and a price", async () => {
  const presets = Object.entries(PRESETS).filter(
    ([name, preset]) => preset.defaultModel && preset.catalogue && name !== "together",
  );
  for (const [name, { defaultModel }] of presets) {
    const facts = await loadFacts(resolveModel(`${name}/${defaultModel}`, {}));
    expect(facts.contextWindow, name).toBeGreaterThan(100_000);
    expect(facts.costOf({ input: 1000, output: 0, cacheRead: 0, cacheWrite: 0 }), name).toBeGreaterThan(0);
  }
});

test.each([1000, 150_000, 150_001])(
  "cached and tiered prices agree with the catalogue's own sum at %i tokens",
  async (input) => {
    const { costOf } = await loadFacts(resolveModel("anthropic/claude-sonnet-4-5", {}));
    const usage = {
      input_tokens: input + 50_000,
      output_tokens: 500,
      cache_read_tokens: 40_000,
      cache_write_tokens: 10_000,
    };
    const expected = calcPrice(usage, "claude-sonnet-4-5", { providerId: "anthropic" }).total_price;
    expect(costOf({ input, output: 500, cacheRead: 40_000, cacheWrite: 10_000 })).toBeCloseTo(expected, 9);
  },
);

test("the config outranks the catalogue, a local preset is free, and an unknown model has no price", async () => {
  const usage = { input: 1e6, output: 1e6, cacheRead: 1e6, cacheWrite: 0 };
  const models = { "claude-sonnet-4-5": { contextWindow: 8000, cost: { input: 1, output: 2 } } };
  const facts = knownFacts(resolveModel("anthropic/claude-sonnet-4-5", { anthropic: { models } }));
  expect([facts.contextWindow, facts.maxOutputTokens, facts.costOf(usage)]).toEqual([8000, 2000, 4]);
  expect(knownFacts(resolveModel("ollama/m", {})).costOf(usage)).toBe(0);
  expect((await loadFacts(resolveModel("openai/nothing", {}))).costOf).toBeUndefined();
});
