// pi-durable on SQLite with its defaults, which write ahead to a log but do not flush each commit.
import { join } from "node:path";
import { BACKGROUND_CONTEXT as context } from "@earendil-works/chord/context";
import { createRegistry, defineExtension, defineTool, Harness } from "@earendil-works/pi-durable";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";
import { piModel } from "./pi-model.mjs";

/** pi-durable pins an older pi-ai than pi's. Loading that copy spares it the cost of a second one. */
const PI_AI = "./node_modules/@earendil-works/pi-durable/node_modules/@earendil-works/pi-ai/dist";

export default async function prepare({ api, baseUrl, stateDir, steps, lookup, read }) {
  const model = piModel(MODEL, baseUrl, 4096, api);
  const { createModels, createProvider } = await import(`${PI_AI}/models.js`);
  const auth = { apiKey: { name: "Key", resolve: async () => ({ auth: { apiKey: KEY } }) } };
  const models = createModels();
  models.setProvider(
    createProvider({ id: "bench", auth, models: [model], api: await import(`${PI_AI}/api/${model.api}.js`) }),
  );

  const execute = async (args) => ({ output: [{ type: "text", text: lookup(args) }] });
  const registry = createRegistry();
  registry.install(defineExtension({ name: "bench", tools: [defineTool({ ...TOOL, execute })] }));
  const storage = await openNodeSqliteStorage(join(stateDir, "sessions.sqlite"));
  const harness = await Harness.open(storage, { models, registry }, context);
  const agent = { model: { provider: "bench", modelId: MODEL }, instructions: SYSTEM };

  return async () => {
    const conversation = await harness.createConversation({ ownership: { kind: "ownerless" }, agent }, context);
    const { promise: allRead, resolve } = Promise.withResolvers();
    const seen = new Set();
    // The watch also gets the partial reply as it grows. The text is counted from the finished entries.
    const watch = await conversation.watch(context);
    watch.start(async ({ value }) => {
      for (const entry of value.entries) {
        if (entry.kind !== "pi.assistant" || seen.has(entry.id)) continue;
        seen.add(entry.id);
        for (const part of entry.model[0].content) if (part.type === "text") read(part.text);
      }
      if (seen.size === steps) resolve();
    });
    const submission = await conversation.submit({ type: "input", content: PROMPT }, context);
    const settled = await submission.wait(context);
    if (settled.status !== "done") throw new Error(JSON.stringify(settled));
    await allRead;
    await watch.stop();
  };
}
