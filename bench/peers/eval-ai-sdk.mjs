import { createOpenAI } from "@ai-sdk/openai";
import { jsonSchema, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

/** `jsonSchema` checks nothing by itself. With zod behind it, it checks as a zod tool does and sends the same schema. */
function toolOf({ name, description, parameters, execute }) {
  const schema = z.fromJSONSchema(parameters);
  function validate(args) {
    const { success, data, error } = schema.safeParse(args);
    return success ? { success, value: data } : { success, error };
  }
  return [name, tool({ description, inputSchema: jsonSchema(parameters, { validate }), execute })];
}

export default async function run({ baseUrl, modelId, maxTokens, maxSteps, system, prompt, tools }) {
  let failure;
  const result = streamText({
    model: createOpenAI({ baseURL: baseUrl, apiKey: "eval" }).chat(modelId),
    system,
    prompt,
    tools: Object.fromEntries(tools.map(toolOf)),
    maxOutputTokens: maxTokens,
    stopWhen: stepCountIs(maxSteps),
    // It is off by default. Two is its default for other failures.
    streamRetries: 2,
    telemetry: { isEnabled: false },
    onError({ error }) {
      failure = error;
    },
  });
  const [text, finish] = await Promise.all([result.text, result.finishReason]);
  return { text, problem: finish === "stop" ? undefined : (failure?.message ?? `It finished with "${finish}".`) };
}
