// A scheduled job that cannot run up a bill: it stops at its dollar limit, and goes on only when given more.
import { createRunner, defineTool } from "keelson";
import { memoryStore, scriptedProvider } from "keelson/testing";

const backlog = ["r1", "r2", "r3", "r4"];
const fileNext = defineTool({
  name: "file_next_report",
  description: "File the oldest report",
  execute: () => `Filed ${backlog.shift()}; ${backlog.length} left.`,
});

// A scripted model keeps this offline. Each of its replies costs 30 cents.
const usage = { input: 100_000, output: 0 };
const provider = await scriptedProvider({
  cost: { input: 3, output: 15 },
  script: () => (backlog.length > 0 ? { usage, calls: [{ name: "file_next_report" }] } : { usage, text: "All filed." }),
});

const runner = await createRunner({
  config: provider.config,
  tools: [fileNext],
  store: memoryStore(),
  // A night with no work costs nothing.
  hooks: { before_agent_reply: () => ({ handled: backlog.length === 0, reply: "Nothing to file." }) },
});
const report = ({ status, reason, text, usage }) =>
  console.log(`${status}, $${(usage.costUsd ?? 0).toFixed(2)}: ${reason ?? text}`);
const tonight = { sessionId: "nightly", prompt: "File the reports.", trigger: "cron", limits: { maxCostUsd: 0.5 } };

report(await runner.run(tonight));
report(await runner.resume({ sessionId: "nightly", limits: { maxCostUsd: 2 } }));
report(await runner.run(tonight));

await runner.close();
await provider.close();
