import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { describe, expect, it, onTestFinished } from "vitest";
import { createRunner, fromAiSdkModel, memoryStore } from "../../src/index.ts";
import { faults, scriptedProvider } from "../../src/testing/index.ts";
import { invoice } from "../files/samples.ts";
import { toolNamed } from "./hosted.ts";

const MODELS = {
  anthropic: (settings, id) => createAnthropic(settings)(id),
  "openai-chat": (settings, id) => createOpenAI(settings).chat(id),
  "openai-responses": (settings, id) => createOpenAI(settings).responses(id),
};

async function runnerOf(adapter, keys = []) {
  const config = { model: "sdk/m", retries: { backoffMs: 1 }, providers: { sdk: { adapter, keys } } };
  const runner = await createRunner({ config, env: {}, store: memoryStore(), tools: [toolNamed("look")] });
  onTestFinished(() => runner.close());
  return runner;
}

describe.each(Object.keys(MODELS))("the AI SDK's model for %s", { timeout: 30_000 }, (api) => {
  async function setUp(script) {
    const provider = await scriptedProvider({ api, script });
    onTestFinished(() => provider.close());
    const baseURL = provider.providerConfig.baseUrl;
    const [key] = provider.providerConfig.keys;
    const adapter = fromAiSdkModel((id, apiKey) => MODELS[api]({ baseURL, apiKey }, id));
    return { provider, runner: await runnerOf(adapter, [key]) };
  }

  it("finishes a job with a tool through faults, and runs nothing from a cut stream", async () => {
    const look = { calls: [{ name: "look", args: {} }] };
    const script = [faults.rateLimit(5), faults.cut(look), look, faults.overloaded(), faults.reset(), "Done."];
    const { runner, provider } = await setUp(script);
    const result = await runner.run({ prompt: "Look." });
    expect(result).toMatchObject({ status: "completed", text: "Done.", steps: 2 });
    expect(result.recoveries.map(({ reason }) => reason)).toEqual(["rate_limit", "timeout", "overloaded", "timeout"]);
    expect(provider.requests.map(({ rejected }) => rejected)).toEqual(script.map(() => undefined));
    expect(provider.requests.at(-1).messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
  });

  it("gets a PDF, and its text once that is refused", async () => {
    const { runner, provider } = await setUp([faults.badRequest("Invalid file."), "4711."]);
    expect((await runner.run({ prompt: "Due?", files: [invoice] })).text).toBe("4711.");
    expect(JSON.stringify(provider.requests[0].body)).toContain(invoice.data.toString("base64"));
    expect(provider.requests[1].text).toContain("4711 euros");
  });
});

it("replays a model's own metadata and tools, and lists its sources", async () => {
  const prompts = [];
  const signed = { own: { signature: "s" } };
  const parts = [
    { type: "reasoning-delta", id: "0", delta: "Hmm.", providerMetadata: signed },
    { type: "tool-call", toolCallId: "w", toolName: "search", input: "{}", providerExecuted: true },
    { type: "tool-result", toolCallId: "w", toolName: "search", result: ["found"] },
    { type: "source", url: "https://a.example/", title: "A" },
    { type: "text-delta", id: "0", delta: "Yes." },
    { type: "finish", finishReason: "stop", usage: { inputTokens: 10, outputTokens: 2, cachedInputTokens: 4 } },
  ];
  const doStream = async ({ prompt }) => prompts.push(prompt) && { stream: ReadableStream.from(parts) };
  const runner = await runnerOf(fromAiSdkModel({ specificationVersion: "v2", doStream }));
  const { sources, usage, sessionId } = await runner.run({ prompt: "Is it?" });
  expect([sources, usage.input, usage.cacheRead]).toEqual([[{ url: "https://a.example/", title: "A" }], 6, 4]);
  await runner.run({ sessionId, prompt: "Sure?" });
  expect(prompts[1][1].content).toMatchObject([
    { type: "reasoning", providerOptions: signed },
    { type: "tool-call", providerExecuted: true },
    { type: "tool-result", output: { value: ["found"] } },
    { type: "text", text: "Yes." },
  ]);
});

it("refuses what is no model", () => {
  expect(() => fromAiSdkModel("openai/gpt-5")).toThrow(/takes a language model/);
});
