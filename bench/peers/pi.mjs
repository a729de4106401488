import { Agent } from "@earendil-works/pi-agent-core";
import { streamSimple } from "@earendil-works/pi-ai/api/openai-completions";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

export function piModel(id, baseUrl, maxTokens) {
  return {
    id,
    name: id,
    api: "openai-completions",
    provider: "bench",
    baseUrl,
    reasoning: false,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: 10_000_000,
    maxTokens,
  };
}

export default function prepare({ baseUrl, lookup, read }) {
  const model = piModel(MODEL, baseUrl, 4096);
  const execute = async (_callId, args) => ({ content: [{ type: "text", text: lookup(args) }], details: {} });
  const tools = [{ ...TOOL, label: TOOL.name, execute }];

  return async () => {
    const initialState = { systemPrompt: SYSTEM, model, tools };
    const agent = new Agent({ initialState, streamFn: streamSimple, getApiKey: () => KEY });
    agent.subscribe(({ assistantMessageEvent: event }) => {
      if (event?.type === "text_delta") read(event.delta);
    });
    await agent.prompt(PROMPT);
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
  };
}
