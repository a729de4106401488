import { createOpenAI } from "@ai-sdk/openai";
import { jsonSchema, stepCountIs, streamText, tool } from "ai";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

export default function prepare({ baseUrl, steps, lookup, read }) {
  const model = createOpenAI({ baseURL: baseUrl, apiKey: KEY }).chat(MODEL);
  const inputSchema = jsonSchema(TOOL.parameters);
  const tools = { [TOOL.name]: tool({ description: TOOL.description, inputSchema, execute: lookup }) };
  const settings = { model, tools, stopWhen: stepCountIs(steps + 1), telemetry: { isEnabled: false } };

  return async () => {
    for await (const text of streamText({ ...settings, system: SYSTEM, prompt: PROMPT }).textStream) read(text);
  };
}
