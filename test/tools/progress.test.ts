import { expect, it, onTestFinished } from "vitest";
import { createRunner, defineTool } from "../../src/index.ts";
import { memoryStore, scriptedProvider } from "../../src/testing/index.ts";

it("reports a tool's progress between its start and its end, without secrets", async () => {
  let report;
  const copy = defineTool({
    name: "copy",
    execute(_, { progress }) {
      report = progress;
      progress("Using gateway-token");
      progress({ done: 1, total: Number.NaN });
    },
  });
  const script = ({ index }) => {
    if (index === 0) return { calls: [{ name: "copy", args: {} }] };
    report("Too late");
    return "Done.";
  };
  const provider = await scriptedProvider({ script });
  const env = { KEELSON_TOKEN: "gateway-token" };
  const runner = await createRunner({ config: provider.config, tools: [copy], store: memoryStore(), env });
  onTestFinished(() => runner.close().then(() => provider.close()));
  const events = [];
  await runner.run({ prompt: "Go", onEvent: (event) => event.type.startsWith("tool.") && events.push(event) });
  expect(events).toMatchObject([
    { type: "tool.start" },
    { type: "tool.progress", tool: "copy", callId: events[0].callId, message: "Using [redacted]" },
    { type: "tool.progress", done: 1 },
    { type: "tool.end" },
  ]);
  expect(events[2]).not.toHaveProperty("total");
});
