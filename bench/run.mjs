// Keelson beside a bare loop and its peers. `npm run bench -- --help` lists the options.
import { parseArgs } from "node:util";
import { startPostgres } from "../scripts/postgres.mjs";
import { ensureBuilt } from "../scripts/prepare.mjs";
import { openArena } from "./harness/arena.mjs";
import { installPeers, versionOf } from "./harness/install.mjs";
import { APIS } from "./harness/protocols.mjs";
import { figure, median, printMachine, printTable, verdict } from "./harness/report.mjs";
import { WORKLOADS } from "./harness/workload.mjs";

const HELP = `npm run bench -- [options]
  --only NAMES       of floor, keelson, pi, ai-sdk, pi-durable, langgraph, dbos (all)
  --workloads NAMES  of long, wide, paced, messages, start, protocols, stored, postgres (all)
  --repeats N        processes for each figure (5, and three times as many for start)
  --quick            the same as --only floor,keelson --repeats 3
  --node PATH        the Node to measure on (24, installed with the peers; most peers need 22 or newer)
  --dist DIR         the build of Keelson to measure (dist, rebuilt if it is stale)
  --profile DIR      write a CPU profile of each process there`;

const CONTENDERS = {
  floor: { title: "Floor" },
  keelson: { title: "Keelson" },
  pi: { title: "pi", peer: "@earendil-works/pi-agent-core" },
  "ai-sdk": { title: "AI SDK", peer: "ai" },
  "pi-durable": { title: "pi-durable on SQLite", peer: "@earendil-works/pi-durable" },
  langgraph: { title: "LangGraph on SQLite", peer: "@langchain/langgraph", skips: "messages" },
  dbos: { title: "AI SDK inside DBOS", peer: "@dbos-inc/dbos-sdk" },
};

const ON_POSTGRES = { sessions: 100, steps: 20 };

/** The most that Keelson may cost, as a multiple of each contender named in `targets`. */
const COLUMNS = [
  { title: "CPU ms a step, 1 × 200", workload: "long", targets: { floor: 1.75, pi: 1 / 5, "pi-durable": 1 / 9 } },
  { title: "CPU ms a step, 500 × 10", workload: "wide", targets: { floor: 1.6, pi: 1 / 4, "pi-durable": 1 / 8 } },
  { title: "CPU ms a step, paced", workload: "paced", targets: { floor: 1.25, pi: 1 / 2.2, "pi-durable": 1 / 5 } },
  { title: "CPU ms a step, Messages", workload: "messages", targets: {} },
  {
    title: "Peak MB, 500 × 10",
    workload: "wide",
    field: "peakMb",
    targets: { floor: 0.75, pi: 1 / 2, "pi-durable": 1 / 2 },
  },
  {
    title: "Start to first answer, ms",
    workload: "start",
    field: "sinceSpawnMs",
    targets: { floor: 1.25, pi: 1 / 2.6, "pi-durable": 1 / 3.5 },
  },
];
/** Node 20 has a target for start-up alone. */
const ON_NODE_20 = { start: { floor: 1.6 } };
const TO_CHAT = 1.5;
const SUBMITTED_TO_DIRECT = 1.25;
const STEPS_TO_DBOS = 2;

const [text, flag] = [{ type: "string" }, { type: "boolean" }];
const { values: options } = parseArgs({
  options: {
    only: text,
    workloads: text,
    repeats: text,
    node: text,
    dist: text,
    profile: text,
    quick: flag,
    help: flag,
  },
});
if (options.help) quit(0);

const TABLES = { protocols: compareProtocols, stored: compareSubmitted, postgres: compareOnPostgres };
const names = pick(options.only ?? (options.quick ? "floor,keelson" : undefined), Object.keys(CONTENDERS));
const workloads = pick(options.workloads, [...Object.keys(WORKLOADS), ...Object.keys(TABLES)]);
const repeats = Number(options.repeats ?? (options.quick ? 3 : 5));
if (!Number.isInteger(repeats) || repeats < 1) quit(2);

if (!options.dist) ensureBuilt();
if (names.some((name) => CONTENDERS[name].peer)) installPeers();
const node = options.node ?? installPeers();
const nodeFlags = options.profile ? ["--cpu-prof", "--cpu-prof-interval=200", `--cpu-prof-dir=${options.profile}`] : [];

const isNode20 = printMachine(node).startsWith("v20.");
const arena = await openArena({ node, dist: options.dist, nodeFlags });
await compareContenders(names.filter((name) => name !== "dbos"));
for (const [name, compare] of Object.entries(TABLES)) if (workloads.includes(name)) await compare();
arena.close();

async function compareContenders(entrants) {
  const columns = COLUMNS.filter(({ workload }) => workloads.includes(workload));
  if (columns.length === 0) return;
  const results = {};
  for (const workload of new Set(columns.map((column) => column.workload))) {
    const rounds = workload === "start" ? 3 * repeats : repeats;
    const able = entrants.filter((name) => CONTENDERS[name].skips !== workload);
    results[workload] = await inTurns(workload, rounds, able, (name) => contend(name, WORKLOADS[workload]));
  }

  const value = (name, { workload, field }) => results[workload][name] && medianOf(results[workload][name], field);
  const cell = (name, column) => (value(name, column) ? figure(value(name, column)) : "");
  const rows = entrants.map((name) => [titleOf(name), ...columns.map((column) => cell(name, column))]);
  const compared = entrants.includes("keelson")
    ? ["floor", "pi", "pi-durable"].filter((name) => entrants.includes(name))
    : [];
  for (const name of compared) {
    const targetOf = ({ workload, targets }) => (isNode20 ? ON_NODE_20[workload] : targets)?.[name];
    const cells = columns.map((column) => judged(value("keelson", column) / value(name, column), targetOf(column)));
    rows.push([`Keelson to ${name} (target)`, ...cells]);
  }
  printTable([["", ...columns.map(({ title }) => title)], ...rows]);
}

async function compareProtocols() {
  const results = await inTurns("protocols", repeats, APIS, (api) => contend("keelson", { ...WORKLOADS.long, api }));
  const rows = APIS.map((api) => {
    const ratio = medianOf(results[api]) / medianOf(results["openai-chat"]);
    return [api, figure(medianOf(results[api])), api === "openai-chat" ? "" : judged(ratio, TO_CHAT)];
  });
  printTable([["Keelson's protocol", COLUMNS[0].title, "To Chat Completions (target)"], ...rows]);
}

async function compareSubmitted() {
  const rows = [];
  for (const { title, workload } of COLUMNS.slice(0, 3)) {
    const entrants = ["keelson", "keelson-stored"];
    const results = await inTurns(`stored ${workload}`, repeats, entrants, (name) =>
      contend(name, WORKLOADS[workload]),
    );
    const [direct, submitted] = entrants.map((name) => medianOf(results[name]));
    rows.push([title, figure(direct), figure(submitted), judged(submitted / direct, SUBMITTED_TO_DIRECT)]);
  }
  printTable([["On files", "start()", "submit()", "Ratio (target)"], ...rows]);
}

async function compareOnPostgres() {
  const server = await startPostgres();
  const entrants = names.includes("dbos") ? ["keelson-stored", "dbos"] : ["keelson-stored"];
  const measure = async (name) => contend(name, { ...ON_POSTGRES, database: await server.createDatabase() });
  const results = await inTurns("postgres", repeats, entrants, measure).finally(() => server.remove());
  const rate = (name) => medianOf(results[name], "stepsPerSecond");
  const rows = entrants.map((name) => [titleOf(name), figure(rate(name)), figure(medianOf(results[name]))]);
  if (entrants.includes("dbos")) {
    const ratio = rate("keelson-stored") / rate("dbos");
    rows.push(["Ratio (target)", `${ratio.toFixed(2)}× (${STEPS_TO_DBOS}×, ${verdict(ratio >= STEPS_TO_DBOS)})`, ""]);
  }
  printTable([
    [`On PostgreSQL, ${ON_POSTGRES.sessions} × ${ON_POSTGRES.steps}`, "Steps a second", "CPU ms a step"],
    ...rows,
  ]);
}

/** Each round measures every entrant once, so that a slow spell of the machine falls on all alike. */
async function inTurns(label, rounds, entrants, measure) {
  console.error(`Measuring ${label}, ${rounds} times each…`);
  const results = Object.fromEntries(entrants.map((entrant) => [entrant, []]));
  for (let round = 0; round < rounds; round++) {
    for (const entrant of entrants) results[entrant].push(await measure(entrant));
  }
  return results;
}

function contend(name, workload) {
  const folder = CONTENDERS[name]?.peer ? "peers" : "contenders";
  return arena.contend(new URL(`${folder}/${name}.mjs`, import.meta.url), workload);
}

function medianOf(results, field = "cpuMsPerStep") {
  return median(results.map((result) => result[field]));
}

function judged(ratio, target) {
  const shown = (value) => (value > 2 / 3 ? `${Number(value.toFixed(2))}×` : `1/${Number((1 / value).toFixed(2))}`);
  return target ? `${shown(ratio)} (${shown(target)}, ${verdict(ratio <= target)})` : shown(ratio);
}

function titleOf(name) {
  const { title, peer } = CONTENDERS[name] ?? { title: "Keelson, submitted" };
  return peer ? `${title} (${versionOf(peer)})` : title;
}

function pick(list, known) {
  const chosen = list?.split(",") ?? known;
  return chosen.every((name) => known.includes(name)) ? chosen : quit(2);
}

function quit(code) {
  console.error(HELP);
  process.exit(code);
}
