// Many runs through one runner, with a reading of what it holds after each tenth of them.
import assert from "node:assert";
import { getEventListeners } from "node:events";
import { readdirSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { configFor } from "../contenders/keelson.mjs";
import { PROMPT, record, TOOL } from "../harness/workload.mjs";

const job = JSON.parse(process.argv[2]);
const { createRunner, defineTool } = await import(job.keelson);
const tools = [defineTool({ ...TOOL, execute: ({ id }) => record(id) })];
const runner = await createRunner({ config: configFor(job), stateDir: job.stateDir, tools });
const { signal } = new AbortController();
let started = 0;

/** Of every ten runs, one is aborted at its tool call and one has events that nobody reads. */
async function runUntil(count) {
  while (started < count) {
    const kind = started % 10;
    const run = runner.start({ sessionId: `s${started++}`, prompt: PROMPT, signal });
    if (kind !== 1) for await (const { type } of run.events) if (kind === 0 && type === "attempt.end") run.abort();
    assert.equal((await run.result).status, kind === 0 ? "aborted" : "completed");
  }
}

async function reading() {
  // Buffers are freed in the background, some time after the collection that found them dead.
  for (let pass = 0; pass < 3; pass++) {
    globalThis.gc();
    await delay(100);
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const emitters = [process, ...process._getActiveHandles()];
  const listeners = emitters.flatMap(
    (emitter) => emitter.eventNames?.().map((name) => emitter.listenerCount(name)) ?? [],
  );
  return {
    runs: started,
    heapMb: (heapUsed + arrayBuffers) / 2 ** 20,
    files: readdirSync("/dev/fd").length,
    listeners: listeners.reduce((sum, count) => sum + count, getEventListeners(signal, "abort").length),
    timers: process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length,
  };
}

const readings = [];
for (let tenth = 1; tenth <= 10; tenth++) {
  await Promise.all(Array.from({ length: job.sessions }, () => runUntil((job.runs * tenth) / 10)));
  readings.push(await reading());
}
await runner.close();
console.log(JSON.stringify({ readings }));
