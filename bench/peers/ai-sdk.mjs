import { jsonSchema, stepCountIs, streamText, tool } from "ai";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

export async function modelFor({ api, baseUrl }) {
  const settings = { baseURL: baseUrl, apiKey: KEY };
  if (api === "anthropic") return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(MODEL);
  return (await import("@ai-sdk/openai")).createOpenAI(settings).chat(MODEL);
}

export function sessionOn(model, { steps, lookup, read }) {
  const inputSchema = jsonSchema(TOOL.parameters);
  const tools = { [TOOL.name]: tool({ description: TOOL.description, inputSchema, execute: lookup }) };
  const settings = {
    model,
    tools,
    maxOutputTokens: 4096,
    stopWhen: stepCountIs(steps + 1),
    telemetry: { isEnabled: false },
  };

  return async () => {
    for await (const text of streamText({ ...settings, system: SYSTEM, prompt: PROMPT }).textStream) read(text);
  };
}

export default async function prepare(job) {
  return sessionOn(await modelFor(job), job);
}
