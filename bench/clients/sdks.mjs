// One SDK does the job and prints its answer: node sdks.mjs NAME URL TOKEN. Each has its defaults but for those two.
import { z } from "zod";
import { CODE, PROMPT } from "./job.mjs";

const [name, url, apiKey] = process.argv.slice(2);
const baseURL = `${url}/v1`;
const model = "keelson";
const schema = z.object({ door: z.string() });
const parameters = { type: "object", properties: { door: { type: "string" } }, required: ["door"] };
const lookup = { name: "lookup", description: "Gives the code of a door." };
const messages = [{ role: "user", content: PROMPT }];
const openai = async () => new (await import("openai")).default({ baseURL, apiKey });

async function withAiSdk(languageModel) {
  const { streamText, stepCountIs } = await import("ai");
  const tools = { lookup: { description: lookup.description, inputSchema: schema, execute: () => CODE } };
  return streamText({ model: languageModel, prompt: PROMPT, tools, stopWhen: stepCountIs(4) }).text;
}

const SDKS = {
  async "openai-chat"() {
    const tools = [{ type: "function", function: { ...lookup, parameters, function: () => CODE } }];
    return (await openai()).chat.completions.runTools({ model, messages, tools, stream: true }).finalContent();
  },
  async "openai-responses"() {
    const { responses } = await openai();
    const tools = [{ type: "function", ...lookup, parameters }];
    const { id, output } = await responses.stream({ model, input: PROMPT, tools }).finalResponse();
    const { call_id } = output.find(({ type }) => type === "function_call");
    const input = [{ type: "function_call_output", call_id, output: CODE }];
    return (await responses.create({ model, input, tools, previous_response_id: id })).output_text;
  },
  async anthropic() {
    const client = new (await import("@anthropic-ai/sdk")).default({ baseURL: url, apiKey });
    const request = { model, max_tokens: 1000, messages, tools: [{ ...lookup, input_schema: parameters }] };
    const { content } = await client.messages.stream(request).finalMessage();
    const result = { type: "tool_result", tool_use_id: content.at(-1).id, content: CODE };
    messages.push({ role: "assistant", content }, { role: "user", content: [result] });
    return (await client.messages.create(request)).content.at(-1).text;
  },
  "ai-sdk-openai": async () => withAiSdk((await import("@ai-sdk/openai")).createOpenAI({ baseURL, apiKey })(model)),
  "ai-sdk-anthropic": async () =>
    withAiSdk((await import("@ai-sdk/anthropic")).createAnthropic({ baseURL, apiKey })(model)),
  async "openai-agents"() {
    const { Agent, run, setDefaultOpenAIClient, tool } = await import("@openai/agents");
    setDefaultOpenAIClient(await openai());
    const agent = new Agent({
      name: "porter",
      model,
      tools: [tool({ ...lookup, parameters: schema, execute: () => CODE })],
    });
    const result = await run(agent, PROMPT, { stream: true });
    await result.completed;
    return result.finalOutput;
  },
};

console.log(await SDKS[name]());
