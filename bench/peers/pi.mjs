import { Agent } from "@earendil-works/pi-agent-core";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";
import { piModel } from "./pi-model.mjs";

export default async function prepare({ api, baseUrl, lookup, read }) {
  const model = piModel(MODEL, baseUrl, 4096, api);
  const { streamSimple } = await import(`@earendil-works/pi-ai/api/${model.api}`);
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
