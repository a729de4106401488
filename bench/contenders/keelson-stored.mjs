// The same work as submitted runs: on the file store, or on PostgreSQL when the job names a database.
import { PROMPT, TOOL } from "../harness/workload.mjs";
import { configFor } from "./keelson.mjs";

export default async function prepare(job) {
  const { createRunner, defineTool, postgresStore } = await import(job.keelson);
  const tools = [defineTool({ ...TOOL, execute: job.lookup })];
  const storage = job.database ? { store: await postgresStore(job.database) } : { stateDir: job.stateDir };
  const runner = await createRunner({ config: configFor(job), tools, ...storage });
  await runner.work();

  return async (sessionId) => {
    const { runId } = await runner.submit({ sessionId, prompt: PROMPT });
    for await (const event of runner.runs.events(runId)) {
      if (event.type === "text.delta") job.read(event.text);
      if (event.type === "run.end" && event.result.status !== "completed") throw new Error(event.result.message);
    }
  };
}
