// The built package with its defaults: the file journal, a flush before every action, and every guard.
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

/** The window holds the whole history, since no peer compacts. The lane lets every session work at once. */
export function configFor({ api, baseUrl, sessions = 1, steps = 1 }) {
  return {
    model: `bench/${MODEL}`,
    providers: { bench: { api, baseUrl, keys: [KEY], models: { [MODEL]: { contextWindow: 10_000_000 } } } },
    system: SYSTEM,
    lanes: { main: Math.max(sessions, 64) },
    limits: { maxSteps: Math.max(steps, 500) },
  };
}

export default async function prepare(job) {
  const { createRunner, defineTool } = await import(job.keelson);
  const tools = [defineTool({ ...TOOL, execute: job.lookup })];
  const runner = await createRunner({ config: configFor(job), tools, stateDir: job.stateDir });

  return async (sessionId) => {
    const run = runner.start({ sessionId, prompt: PROMPT });
    for await (const event of run.events) if (event.type === "text.delta") job.read(event.text);
    const { status, message } = await run.result;
    if (status !== "completed") throw new Error(message);
  };
}
