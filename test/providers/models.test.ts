import { expect, onTestFinished, test, vi } from "vitest";
import { knownFacts, loadFacts } from "../../src/providers/catalogue/facts.ts";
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
  ["azure", "https://a.example/openai", "https://a.example/openai/v1", "openai-responses"],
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
  const presets = Object.entries(PRESETS).filter(([name, preset]) => preset.defaultModel && name !== "qwen");
  for (const [name, { defaultModel }] of presets) {
    const facts = await loadFacts(resolveModel(`${name}/${defaultModel}`, {}));
    expect(facts.contextWindow, name).toBeGreaterThan(100_000);
    expect(facts.costOf({ input: 1000, output: 0, cacheRead: 0, cacheWrite: 0 }), name).toBeGreaterThan(0);
  }
});

test.each([
  ["anthropic/claude-sonnet-4-5", 200_000, "2026-12-01T12:00Z", 3],
  ["anthropic/claude-sonnet-4-5", 200_001, "2026-12-01T12:00Z", 6],
  ["azure/Claude-Sonnet-4-5-20250929", 1000, "2026-12-01T12:00Z", 3],
  ["deepseek/deepseek-flash", 1000, "2026-12-01T12:00Z", 0.15],
  ["deepseek/deepseek-flash", 1000, "2026-12-01T02:00Z", 0.3],
  ["google/models/gemini-3.8-flash", 1000, "2026-12-31T12:00Z", 0.75],
  ["google/models/gemini-3.8-flash", 1000, "2027-01-01T12:00Z", 1.5],
])("%s with %i tokens at %s costs %d a million", async (ref, input, time, rate) => {
  vi.setSystemTime(new Date(time));
  onTestFinished(() => vi.useRealTimers());
  const { costOf } = await loadFacts(resolveModel(ref, { azure: { baseUrl: "http://127.0.0.1:1" } }));
  expect(costOf({ input, output: 0, cacheRead: 0, cacheWrite: 0 })).toBeCloseTo((input * rate) / 1e6, 9);
});

test("the config outranks the catalogue, a local preset is free, and an unknown model has no price", async () => {
  const usage = { input: 1e6, output: 1e6, cacheRead: 1e6, cacheWrite: 0 };
  const models = { "claude-sonnet-4-5": { contextWindow: 8000, cost: { input: 1, output: 2 } } };
  const facts = knownFacts(resolveModel("anthropic/claude-sonnet-4-5", { anthropic: { models } }));
  expect([facts.contextWindow, facts.maxOutputTokens, facts.costOf(usage)]).toEqual([8000, 2000, 4]);
  expect(knownFacts(resolveModel("ollama/m", {})).costOf(usage)).toBe(0);
  expect((await loadFacts(resolveModel("openai/nothing", {}))).costOf).toBeUndefined();
});
