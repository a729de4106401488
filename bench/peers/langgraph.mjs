// LangChain's agent, which is a LangGraph graph, with a checkpoint in SQLite after each node.
import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

export default function prepare({ baseUrl, stateDir, steps, lookup, read }) {
  const agent = createAgent({
    model: new ChatOpenAI({ model: MODEL, apiKey: KEY, configuration: { baseURL: baseUrl } }),
    tools: [tool(lookup, { name: TOOL.name, description: TOOL.description, schema: TOOL.parameters })],
    systemPrompt: SYSTEM,
    checkpointer: SqliteSaver.fromConnString(join(stateDir, "checkpoints.sqlite")),
  });

  return async (sessionId) => {
    const options = { configurable: { thread_id: sessionId }, streamMode: "messages", recursionLimit: 2 * steps + 1 };
    const stream = await agent.stream({ messages: [{ role: "user", content: PROMPT }] }, options);
    for await (const [message] of stream) if (message.type === "ai") read(message.content);
  };
}
