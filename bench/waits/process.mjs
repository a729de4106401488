// A runner that does what the benchmark asks of it, and closes when that hangs up.
import { setTimeout as delay } from "node:timers/promises";
import { createRunner, defineTool, postgresStore } from "../../dist/index.js";
import { scriptedTransport } from "../../dist/testing.js";

const THREE_DAYS_MS = 3 * 86_400_000;
const PARKED_AT_ONCE = 32;

const place = process.argv[2];
/** The same for every process of a machine. */
const now = () => Number(process.hrtime.bigint()) / 1e6;
const arrivals = [];
/** By session, who waits to hear that its run has stopped. */
const stops = new Map();

const refund = defineTool({
  name: "refund",
  durable: true,
  async execute(_, { waitFor }) {
    const sentAt = await waitFor("confirmed", { timeoutMs: THREE_DAYS_MS });
    arrivals.push(now() - sentAt);
    return "Confirmed.";
  },
});
const provider = scriptedTransport({
  script({ messages }) {
    provider.requests.length = 0;
    return messages.length === 1 ? { calls: [{ name: "refund" }] } : "Done.";
  },
});
const store = place.startsWith("postgres:") ? await postgresStore(place) : undefined;
const runner = await createRunner({
  ...(store ? { store } : { stateDir: place }),
  config: provider.config,
  transport: provider,
  agents: { desk: { tools: [refund] } },
  onEvent: (event) => event.type === "run.end" && stops.get(event.result.sessionId)?.(event.result),
});

async function parkOne(sessionId) {
  const stopped = new Promise((resolve) => stops.set(sessionId, resolve));
  await runner.submit({ agent: "desk", sessionId, prompt: "Refund my order." });
  const result = await stopped;
  stops.delete(sessionId);
  if (result.reason !== "waiting") throw new Error(`A run did not park: ${JSON.stringify(result)}`);
}

const commands = {
  work: () => runner.work(),
  async park(count) {
    let next = 0;
    const parkInTurn = async () => {
      while (next < count) {
        if (next % 5_000 === 0) console.error(`${next} of ${count} parked`);
        await parkOne(`s${next++}`);
      }
    };
    await Promise.all(Array.from({ length: PARKED_AT_ONCE }, parkInTurn));
    while (Object.values(await runner.runs.depth()).some(Boolean)) await delay(100);
  },
  async idle(ms) {
    const before = process.cpuUsage();
    await delay(ms);
    const { user, system } = process.cpuUsage(before);
    return { megabytes: process.memoryUsage.rss() / 2 ** 20, percent: ((user + system) / 1000 / ms) * 100 };
  },
  signal: (index) => runner.signal({ sessionId: `s${index}`, name: "confirmed", payload: now() }),
  async arrival() {
    while (arrivals.length === 0) await delay(5);
    return arrivals.shift();
  },
};

process.on("message", async ([command, argument]) => process.send((await commands[command](argument)) ?? null));
process.on("disconnect", () => runner.close().then(() => store?.close()));
process.send("ready");
