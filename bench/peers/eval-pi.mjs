import { Agent } from "@earendil-works/pi-agent-core";
import { isRetryableAssistantError } from "@earendil-works/pi-ai";
import { streamSimple } from "@earendil-works/pi-ai/api/openai-completions";
import { piModel } from "./pi-model.mjs";

/** pi's core retries nothing. Its coding agent takes a failed reply back and goes on, and so does this. */
const RETRIES = 3;

const toolOf = ({ execute, ...tool }) => ({
  ...tool,
  label: tool.name,
  execute: async (_callId, args) => ({ content: [{ type: "text", text: await execute(args) }], details: {} }),
});

export default async function run({ baseUrl, modelId, maxTokens, maxSteps, system, prompt, tools }) {
  let steps = 0;
  const agent = new Agent({
    initialState: { systemPrompt: system, model: piModel(modelId, baseUrl, maxTokens), tools: tools.map(toolOf) },
    streamFn: streamSimple,
    getApiKey: () => "eval",
    finishTurn: ({ message }) =>
      message.stopReason !== "error" && ++steps >= maxSteps ? { action: "end" } : undefined,
  });
  const lastReply = () => agent.state.messages.findLast(({ role }) => role === "assistant");

  await agent.prompt(prompt);
  for (let retries = 0; retries < RETRIES && isRetryableAssistantError(lastReply()); retries++) {
    agent.state.messages = agent.state.messages.slice(0, -1);
    await agent.continue();
  }
  const { content, stopReason, errorMessage } = lastReply();
  return {
    text: content.map((part) => part.text ?? "").join(""),
    problem: stopReason === "stop" ? undefined : (errorMessage ?? `It finished with "${stopReason}".`),
  };
}
