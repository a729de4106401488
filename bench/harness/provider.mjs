// The loopback provider, in a process of its own. A message starts a trial, and is answered with the last one's tally.
import { createServer } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { eventsOf } from "./protocols.mjs";
import { RESULT_MARK } from "./workload.mjs";

let trial = {};
let tally = {};
let held = [];

const server = createServer({ keepAliveTimeout: 600_000, requestTimeout: 0 }, (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const body = Buffer.concat(chunks);
    tally.requests += 1;
    tally.requestBytes += body.length;
    // Nobody is answered until every session has asked, so a contender that queues its sessions cannot finish.
    held.push(() => (trial.eventBytes ? sendOneEvent(response) : sendStep(response, body)));
    if (tally.requests >= trial.sessions) for (const send of held.splice(0)) send();
  });
});

/** The step is told from the results in the request, so a contender that drops history never gets an answer. */
function sendStep(response, body) {
  let step = 1;
  for (let at = body.indexOf(RESULT_MARK); at >= 0; at = body.indexOf(RESULT_MARK, at + 1)) step += 1;
  const call = step < trial.steps ? { id: step } : undefined;
  if (!call) tally.answers += 1;
  const reply = { id: `n${tally.replies++}`, call, inputTokens: Math.ceil(body.length / 4) };
  response.writeHead(200, { "content-type": "text/event-stream" });
  const events = eventsOf(trial.api, reply);
  if (trial.paceMs) return sendPaced(response, events);
  for (const event of events) response.write(event);
  response.end();
}

/** One event at a time, as a model makes them. A random first delay keeps the sessions from moving in step. */
async function sendPaced(response, events) {
  const { paceMs } = trial;
  await delay(Math.random() * paceMs);
  for (const event of events) {
    response.write(event);
    await delay(paceMs);
  }
  response.end();
}

function sendOneEvent(response) {
  const choice = { index: 0, delta: { content: "x".repeat(trial.eventBytes) }, finish_reason: "stop" };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
}

process.on("message", (next) => {
  process.send(tally);
  trial = next;
  tally = { requests: 0, requestBytes: 0, replies: 0, answers: 0 };
  held = [];
});
process.on("disconnect", () => process.exit());
server.listen({ host: "127.0.0.1", port: 0, backlog: 8192 }, () => process.send(server.address().port));
