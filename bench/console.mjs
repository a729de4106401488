// Times the console's requests against full stores, through the gateway's handler.
//   npm run bench:console -- [--postgres 100000] [--files 20000] [--steps 20000]
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startPostgres } from "../scripts/postgres.mjs";
import { createHandler, faults, keelson, scriptedProvider } from "./console/built.mjs";
import { fillFiles, fillPostgres, MARKS } from "./console/fill.mjs";
import { firstView, LONG_SESSIONS, writeLongSessions } from "./console/long-sessions.mjs";
import { figure, median, printMachine, printTable, verdict } from "./harness/report.mjs";

const TARGET_MS = 200;
const REPEATS = 9;
const PROCESSES = 3;
const PAUSED = 30;
const DEFAULTS = { postgres: "100000", files: "20000", steps: "20000" };
const REQUESTS = {
  Sessions: "sessions?limit=50",
  "Sessions of one tenant": "sessions?limit=50&tenant=t7",
  "Search, a common word": "sessions?limit=50&search=invoice",
  "Search, two words that one session has": "sessions?limit=50&search=invoice+order777x",
  "Search, no match": "sessions?limit=50&search=zanzibar",
  Runs: "runs?limit=100",
  "Blocked runs": "runs?limit=100&status=blocked",
  "Runs, no match": "runs?limit=100&agent=nobody",
  Waits: "waits?limit=25",
  "Long session": "sessions/long?limit=100",
  "Its timeline": "sessions/long/timeline?limit=100",
  "Search of its timeline": "sessions/long/timeline?limit=100&search=line777x",
};

const options = Object.entries(DEFAULTS).map(([name, size]) => [name, { type: "string", default: size }]);
const { values } = parseArgs({ options: Object.fromEntries(options) });
for (const [name, text] of Object.entries(values)) {
  if (!/^\d+$/.test(text)) throw new Error(`--${name} takes a whole number, not "${text}".`);
}

const tool = (name, more) =>
  keelson.defineTool({ name, description: name, execute: () => "A line. ".repeat(25), ...more });
const agents = { desk: { tools: [tool("look"), tool("pay", { needsApproval: true })] } };
const provider = await scriptedProvider({
  script({ messages }) {
    if (messages[0].text.startsWith("Fail")) return faults.badRequest();
    return messages.length > 1 ? "Done." : { calls: [{ name: messages[0].text.startsWith("Pay") ? "pay" : "look" }] };
  },
});

/** Returns the jobs of a completed and a blocked run, and leaves some runs paused. */
async function writeSamples(store) {
  const runner = await keelson.createRunner({ config: provider.config, store, agents });
  await runner.work();
  async function run(sessionId, verb) {
    const prompt = `${verb} the invoice. ${"Some more words of the customer. ".repeat(8)}${MARKS.word}`;
    const { runId } = await runner.submit({ agent: "desk", tenant: MARKS.tenant, sessionId, prompt });
    await runner.runs.get(runId, { waitMs: 60_000 });
    return (await store.inbox()).get(runId);
  }
  const jobs = [await run(`${MARKS.id}-done`, "Check"), await run(`${MARKS.id}-blocked`, "Fail")];
  for (let n = 0; n < PAUSED; n++) await run(`paused-${n}`, "Pay");
  await runner.close();
  await writeLongSessions(store, Number(values.steps));
  await store.close();
  return jobs;
}

/** For each request, the first time and the median of the later ones. Before each view, the long session grows. */
async function measure(store) {
  let entriesRead = 0;
  async function read(id, how) {
    const stored = await store.read(id, how);
    if (id === "long") entriesRead += stored.entries.length;
    return stored;
  }
  const runner = await keelson.createRunner({
    config: provider.config,
    store: { ...store, read, bookmarks: store.bookmarks },
    agents,
  });
  const handler = createHandler(runner, { authenticate: () => ({ name: "bench", can: ["admin"] }) });
  const journal = await store.open("long", {});
  const results = {};
  for (const [name, path] of Object.entries(REQUESTS)) {
    const [times, cpuTimes] = [[], []];
    for (let n = 0; n <= REPEATS; n++) {
      if (path.includes("/long")) await journal.append([{ type: "memory.flush", at: Date.now() }]);
      entriesRead = 0;
      const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
      const response = await handler(new Request(`http://localhost/v1/${path}`));
      const text = await response.text();
      times.push(performance.now() - startedAt);
      const { user, system } = process.cpuUsage(cpuBefore);
      cpuTimes.push((user + system) / 1000);
      if (!response.ok) throw new Error(`${path}: ${text}`);
      const answer = JSON.parse(text);
      const found = (answer.matches ?? answer.sessions ?? answer.items ?? answer.messages ?? answer.runs).length;
      if ((found === 0) !== name.includes("no match")) throw new Error(`${path} found ${found}.`);
    }
    results[name] = {
      first: times[0],
      later: median(times.slice(1)),
      firstCpu: cpuTimes[0],
      cpu: median(cpuTimes.slice(1)),
      entriesRead,
    };
  }
  await runner.close();
  await store.close();
  return results;
}

/** Each is the first request of a new process, for a session that nobody has viewed. */
function measureFirstViews(place) {
  return Object.entries(LONG_SESSIONS).flatMap(([id, { name }]) =>
    Object.entries({ conversation: "", timeline: "/timeline" }).map(([view, path]) => {
      const ask = (how) => firstView(place, id, `${path}?limit=100`, how);
      const [tails, wholes] = ["tail", "whole"].map((how) => Array.from({ length: PROCESSES }, () => ask(how)));
      const [[tail], [whole]] = [tails, wholes];
      if (tail.text !== whole.text) throw new Error(`The ${view} of ${id} differs from that of a whole reading.`);
      const ms = (all) => figure(median(all.map((each) => each.ms)));
      const read = ({ entries, bytes }) => [figure(entries), figure(bytes / 1000)];
      return [`${name}, ${view}`, ms(tails), ...read(tail), ms(wholes), ...read(whole)];
    }),
  );
}

async function onFiles(count) {
  const stateDir = mkdtempSync(join(tmpdir(), "keelson-bench-"));
  try {
    fillFiles(stateDir, join(stateDir, "inbox", "closed"), await writeSamples(keelson.fileStore(stateDir)), count);
    // An archive that grew run by run has its heads already.
    const store = keelson.fileStore(stateDir);
    await (await store.inbox()).list({ offset: 0, limit: 1 });
    await store.close();
    return { firstViews: measureFirstViews(stateDir), requests: await measure(keelson.fileStore(stateDir)) };
  } finally {
    rmSync(stateDir, { recursive: true, force: true });
  }
}

async function onPostgres(count) {
  const server = await startPostgres();
  try {
    const url = await server.createDatabase();
    await fillPostgres(url, await writeSamples(await keelson.postgresStore(url)), count);
    return { firstViews: measureFirstViews(url), requests: await measure(await keelson.postgresStore(url)) };
  } finally {
    await server.remove();
  }
}

printMachine(process.execPath);
for (const [store, run] of Object.entries({ files: onFiles, postgres: onPostgres })) {
  if (values[store] === "0") continue;
  const { firstViews, requests } = await run(Number(values[store]));
  const results = Object.entries(requests);
  printTable([
    [
      `${figure(Number(values[store]))} sessions, ${store}`,
      "First, ms",
      "Later, ms",
      "Own CPU, first",
      "Own CPU, later",
      "Entries read",
      `Under ${TARGET_MS} ms`,
    ],
    ...results.map(([name, { first, later, firstCpu, cpu, entriesRead }]) => [
      name,
      figure(first),
      figure(later),
      figure(firstCpu),
      figure(cpu),
      entriesRead ? `${entriesRead}` : "",
      verdict(later < TARGET_MS),
    ]),
  ]);
  const read = ["ms", "Entries read", "KB read"];
  const head = [
    `First view of ${figure(Number(values.steps))} steps`,
    ...read,
    ...read.map((name) => `${name}, whole`),
  ];
  printTable([head, ...firstViews]);
  console.log(`Load ${loadavg()[0].toFixed(1)} at the end`);
}
await provider.close();
