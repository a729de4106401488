/** A model as pi describes one. Anthropic's SDK, which pi uses, adds `/v1` by itself. */
export function piModel(id, baseUrl, maxTokens, api = "openai-chat") {
  const isMessages = api === "anthropic";
  return {
    id,
    name: id,
    api: isMessages ? "anthropic-messages" : "openai-completions",
    provider: "bench",
    baseUrl: isMessages ? new URL(baseUrl).origin : baseUrl,
    reasoning: false,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: 10_000_000,
    maxTokens,
  };
}
