// One process of a contender. It says when it is ready, and again when each job has ended, well or not.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

const { baseUrl, database, stateDir, rateLimit, peer, isWorker, jobs, jobsPerSecond } = JSON.parse(process.argv[2]);
const api = "openai-chat";

let lookups = 0;
/** Results of many sizes, so that requests differ in tokens. */
const lookup = () => "some data ".repeat(40 + ((lookups++ * 37) % 720));

async function stored(runner, { runId }) {
  const run = await runner.runs.get(runId, { waitMs: 3_600_000 });
  return run.result ?? run;
}

async function keelson() {
  const { createRunner, postgresStore } = await import("../../dist/index.js");
  const runner = await createRunner({
    config: { model: `bench/${MODEL}`, system: SYSTEM, providers: { bench: { api, baseUrl, keys: [KEY], rateLimit } } },
    tools: [{ ...TOOL, execute: lookup }],
    ...(database ? { store: await postgresStore(database) } : { stateDir }),
  });
  if (isWorker) await runner.work();
  return async () => {
    const { status, message } = database
      ? await stored(runner, await runner.submit({ prompt: PROMPT }))
      : await runner.run({ prompt: PROMPT });
    if (status !== "completed") throw new Error(`${status}: ${message}`);
  };
}

const job = peer
  ? await (await import(`../peers/${peer}.mjs`)).default({ api, baseUrl, steps: 1, lookup, read() {} })
  : await keelson();
process.send("ready");
await once(process, "message");

const startedAt = performance.now();
const running = [];
const failures = new Map();
const failed = ({ message }) => failures.set(message, (failures.get(message) ?? 0) + 1);
while (running.length < jobs) {
  const due = Math.min(jobs, 1 + ((performance.now() - startedAt) / 1000) * jobsPerSecond);
  while (running.length < due) running.push(job().catch(failed));
  await sleep(5);
}
await Promise.all(running);
for (const [message, count] of [...failures].slice(0, 5)) console.error(`${count} failed. ${message}`);
process.send("done");
