// The scripted provider and the runner share no protocol code, so each checks the other.
import { describe, expect, onTestFinished, test } from "vitest";
import { createRunner, defineTool } from "../../src/index.ts";
import { faults, memoryStore, scriptedProvider, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

describe.each(["openai-chat", "openai-responses", "anthropic", "gemini"])("%s", (api) => {
  test("a job with signed reasoning and a tool runs over a socket", async () => {
    const script = [{ reasoning: "Hmm.", calls: [{ name: "look", args: { at: "sky" } }] }, "Blue."];
    const provider = await scriptedProvider({ api, script });
    onTestFinished(() => provider.close());
    const tools = [
      defineTool({ name: "look", parameters: { type: "object" }, execute: ({ at }) => `The ${at} is blue` }),
    ];
    const runner = await createRunner({ config: provider.config, tools, store: memoryStore() });
    onTestFinished(() => runner.close());

    expect(await runner.run({ prompt: "Colour?", system: "Be brief." })).toMatchObject({
      text: "Blue.",
      recoveries: [],
    });
    expect(provider.requests[1]).toMatchObject({
      api,
      key: "scripted-key",
      model: "model",
      system: "Be brief.",
      tools: ["look"],
      messages: [
        { role: "user", text: "Colour?" },
        { role: "assistant", calls: [{ name: "look", args: { at: "sky" } }] },
        { role: "tool", text: "The sky is blue" },
      ],
    });
  });

  test("the runner takes each fault for what it is", async () => {
    const expected = {
      rateLimit: "rate_limit",
      overloaded: "overloaded",
      serverError: "server_error",
      auth: "auth",
      billing: "billing",
      modelNotFound: "model_not_found",
      badRequest: "bad_request",
      contentPolicy: "content_policy",
      overflow: "context_overflow",
      reset: "timeout",
      cut: "timeout",
      streamError: expect.stringMatching(/overloaded|server_error/),
      stall: "idle_timeout",
      keepAlives: "idle_timeout",
    };
    const reasons = {};
    for (const name of Object.keys(expected)) {
      const clock = virtualClock();
      const transport = scriptedTransport({ api, clock, script: [faults[name](), "Done."] });
      const runner = await createRunner({ config: transport.config, transport, clock, store: memoryStore() });
      const result = await runner.run({ prompt: "Go.", timeouts: { idleMs: 1_000 } });
      reasons[name] = result.recoveries[0]?.reason ?? result.reason;
    }
    expect(reasons).toEqual(expected);
  });
});
