import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

setTracingDisabled(true);

export default function prepare({ baseUrl, steps, lookup, read }) {
  const modelProvider = new OpenAIProvider({ baseURL: baseUrl, apiKey: KEY, useResponses: false });
  const runner = new Runner({ modelProvider, tracingDisabled: true });
  const tools = [tool({ ...TOOL, strict: false, execute: lookup })];
  const agent = new Agent({ name: "bench", instructions: SYSTEM, model: MODEL, tools });

  return async () => {
    const result = await runner.run(agent, PROMPT, { stream: true, maxTurns: steps + 1 });
    for await (const { data } of result) if (data?.type === "output_text_delta") read(data.delta);
    await result.completed;
  };
}
