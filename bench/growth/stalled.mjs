// Clients that join a finished run of 3 MB, and then read nothing. They are in this process, as bare sockets.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { measure } from "./measure.mjs";

const RUN_BYTES = 3e6;
const job = JSON.parse(process.argv[2]);
const { createRunner } = await import(job.keelson);
const { createHandler } = await import(new URL("http.js", job.keelson));

async function adapter(_request, observer) {
  const piece = "x".repeat(RUN_BYTES / job.deltas);
  for (let sent = 0; sent < job.deltas; sent++) observer.onText(piece);
  return { reply: { content: [{ type: "text", text: piece.repeat(job.deltas) }], finish: "stop" } };
}

const provider = { adapter, baseUrl: job.baseUrl, models: { m: { contextWindow: 2e6, maxOutputTokens: 1e6 } } };
const runner = await createRunner({
  config: { model: "p/m", providers: { p: provider } },
  stateDir: job.stateDir,
  env: {},
});
const fetch = createHandler(runner, { authenticate: () => ({ name: "bench", can: ["admin"] }) });
const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
await once(server, "listening");
await runner.work();
const { runId } = await runner.submit({ prompt: "Talk." });
const { status, message } = await runner.runs.get(runId, { waitMs: 60_000 });
if (status !== "completed") throw new Error(message);

await measure(async () => {
  const before = process.memoryUsage.rss();
  for (let joined = 0; joined < job.size; joined++) {
    const socket = connect(server.address().port, "127.0.0.1").pause();
    socket.write(`GET /v1/runs/${runId}/events HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  }
  // Until the kernel's buffers are full, and the server has nothing left to do.
  for (let busyMicros = Infinity; busyMicros > 20_000; ) {
    const start = process.cpuUsage();
    await delay(1000);
    busyMicros = process.cpuUsage(start).user;
  }
  return `${Math.round((process.memoryUsage.rss() - before) / 1e6)} MB more`;
}, job.stateDir);
process.exit();
