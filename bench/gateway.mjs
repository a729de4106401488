// Many sessions at once, each streaming to its own client: node bench/gateway.mjs [--sessions N] [--seconds N]
// The provider and the clients are in this process, so its own delays count against the gateway.

import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { availableParallelism, loadavg } from "node:os";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createParser } from "eventsource-parser";
import { startGateway, TOKEN } from "./harness/gateway.mjs";

const option = (value) => ({ type: "string", default: String(value) });
const { values } = parseArgs({ options: { sessions: option(1000), seconds: option(30), ramp: option(10) } });
const [SESSIONS, SECONDS, RAMP_SECONDS] = [values.sessions, values.seconds, values.ramp].map(Number);
const TOKENS_PER_SECOND = 5;
const TOKENS = SECONDS * TOKENS_PER_SECOND;
const TARGET = { megabytes: 400, p99Ms: 100 };

const streams = { now: 0, most: 0 };
const delays = [];

/** Each token is its number and the time at which it was sent. */
const provider = createServer((incoming, outgoing) => {
  const send = (delta, finish_reason) =>
    outgoing.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  incoming.resume();
  outgoing.writeHead(200, { "content-type": "text/event-stream" });
  streams.most = Math.max(streams.most, ++streams.now);
  let sent = 0;
  const timer = setInterval(() => {
    send({ content: `${sent}@${performance.now().toFixed(2)} ` }, null);
    if (++sent < TOKENS) return;
    clearInterval(timer);
    streams.now--;
    send({}, "stop");
    outgoing.end("data: [DONE]\n\n");
  }, 1000 / TOKENS_PER_SECOND);
});

async function send(url, body) {
  const options = { method: body ? "POST" : "GET", headers: { authorization: `Bearer ${TOKEN}` } };
  const [response] = await once(request(url, options).end(body && JSON.stringify(body)), "response");
  return response;
}

/** Whether the session completed, with every token once and in order. */
async function follow(url, index) {
  await sleep((index / SESSIONS) * RAMP_SECONDS * 1000);
  const { runId } = await json(await send(`${url}/v1/runs`, { sessionId: `s${index}`, prompt: "Talk." }));
  let [expected, inOrder, status] = [0, true, undefined];
  const parser = createParser({
    onEvent({ data }) {
      const event = JSON.parse(data);
      if (event.type === "run.end") status = event.result.status;
      if (event.type !== "text.delta") return;
      for (const [, number, sentAt] of event.text.matchAll(/(\d+)@([\d.]+)/g)) {
        inOrder &&= Number(number) === expected++;
        delays.push(performance.now() - Number(sentAt));
      }
    },
  });
  const response = await send(`${url}/v1/runs/${runId}/events`);
  await once(response.setEncoding("utf8").on("data", parser.feed), "end");
  return inOrder && expected === TOKENS && status === "completed";
}

/** The peak where the kernel keeps it, and otherwise the size at the end. */
async function megabytesOf({ child, url }) {
  const status = `/proc/${child.pid}/status`;
  if (existsSync(status)) return (/VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1] * 1024) / 1e6;
  return /^process_resident_memory_bytes (\d+)/m.exec(await text(await send(`${url}/metrics`)))[1] / 1e6;
}

/** User and system time, where the kernel tells it, in ticks of 10 ms. */
function cpuMicrosOf({ child }) {
  const stat = `/proc/${child.pid}/stat`;
  if (!existsSync(stat)) return Number.NaN;
  const [user, system] = readFileSync(stat, "utf8").split(") ").at(-1).split(" ").slice(11, 13).map(Number);
  return (user + system) * 10_000;
}

await once(provider.listen({ port: 0, host: "127.0.0.1", backlog: SESSIONS }), "listening");
const load = loadavg()[0];
const bench = { api: "openai-chat", baseUrl: `http://127.0.0.1:${provider.address().port}/v1` };
const gateway = await startGateway({ model: "bench/m", providers: { bench }, lanes: { main: SESSIONS } });
try {
  const cpuAtStart = cpuMicrosOf(gateway);
  const outcomes = await Promise.allSettled(Array.from({ length: SESSIONS }, (_, index) => follow(gateway.url, index)));
  const lost = outcomes.filter(({ value }) => !value).length;
  const cpuPerToken = (cpuMicrosOf(gateway) - cpuAtStart) / delays.length;
  const megabytes = await megabytesOf(gateway);
  const sorted = Float64Array.from(delays).sort();
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1] ?? Number.NaN;
  console.log(`Node ${process.versions.node}, ${availableParallelism()} cores, load ${load.toFixed(1)} at the start`);
  console.log(`sessions     ${SESSIONS}, ${streams.most} streaming at once, ${lost} lost`);
  console.log(`tokens       ${delays.length} of ${SESSIONS * TOKENS}`);
  console.log(
    `added delay  median ${at(0.5).toFixed(1)} ms, p99 ${at(0.99).toFixed(1)} ms, most ${at(1).toFixed(1)} ms`,
  );
  console.log(`memory       ${megabytes.toFixed(0)} MB`);
  if (cpuPerToken) console.log(`CPU          ${cpuPerToken.toFixed(0)} µs a token, with the runs' starts and ends`);
  const met = lost === 0 && streams.most === SESSIONS && megabytes < TARGET.megabytes && at(0.99) < TARGET.p99Ms;
  console.log(`${met ? "Met" : "Missed"}: none lost, under ${TARGET.megabytes} MB, p99 under ${TARGET.p99Ms} ms.`);
  process.exitCode = met ? 0 : 1;
} finally {
  await gateway.stop();
  provider.close().closeAllConnections();
}
