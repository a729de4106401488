import type { Backend } from "./backend.ts";
import { llamaServer } from "./server.mjs";

export async function llamaBackend(port: number, contextWindow: number): Promise<Backend> {
  const { model, baseUrl, start, kill } = await llamaServer(port, contextWindow);
  return {
    name: `llama.cpp with ${model}`,
    apis: ["openai-chat", "openai-responses", "anthropic"],
    overflows: true,
    midJob: "text.delta",
    // The window is left out, for Keelson to learn from the server.
    config: (api, live) => ({
      model: "llamacpp/live",
      providers: { llamacpp: { api, baseUrl, models: { live: { maxOutputTokens: 100, thinking: "off", ...live } } } },
    }),
    start,
    kill,
  };
}
