// Keelson beside a bare loop and its peers. `npm run bench -- --help` lists the options.
import { parseArgs } from "node:util";
import { ensureBuilt } from "../scripts/prepare.mjs";
import { openArena } from "./harness/arena.mjs";
import { installPeers, versionOf } from "./harness/install.mjs";
import { APIS } from "./harness/protocols.mjs";
import { figure, median, printMachine, printTable, verdict } from "./harness/report.mjs";

const HELP = `npm run bench -- [options]
  --only NAMES       of floor, keelson, pi, ai-sdk, openai-agents, langchain (all)
  --workloads NAMES  of long, wide, start, protocols (all)
  --repeats N        processes for each figure (5, and three times as many for start)
  --quick            the same as --only floor,keelson --repeats 3
  --node PATH        the Node to measure on (24, installed with the peers; langchain needs 22 or newer)
  --dist DIR         the build of Keelson to measure (dist, rebuilt if it is stale)
  --profile DIR      write a CPU profile of each process there`;

const CONTENDERS = {
  floor: { title: "Floor" },
  keelson: { title: "Keelson" },
  pi: { title: "pi", peer: "@earendil-works/pi-agent-core" },
  "ai-sdk": { title: "AI SDK", peer: "ai" },
  "openai-agents": { title: "OpenAI Agents", peer: "@openai/agents" },
  langchain: { title: "LangChain with SQLite", peer: "langchain" },
};

const WORKLOADS = {
  long: { sessions: 1, steps: 200 },
  wide: { sessions: 500, steps: 10 },
  start: { sessions: 1, steps: 1 },
};

/** Keelson may cost `toFloor` times the floor, and the best peer must cost `toPeer` times Keelson. */
const COLUMNS = [
  { title: "CPU ms per step, 1 × 200", workload: "long", field: "cpuMsPerStep", toFloor: 2, toPeer: 4 },
  { title: "CPU ms per step, 500 × 10", workload: "wide", field: "cpuMsPerStep", toFloor: 2, toPeer: 2.5 },
  { title: "Peak MB, 500 × 10", workload: "wide", field: "peakMb", toFloor: 1.25, toPeer: 1.5 },
  { title: "Start to first answer, ms", workload: "start", field: "sinceSpawnMs", toFloor: 1.75, toPeer: 2 },
];
const TO_CHAT = 1.5;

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

const names = pick(options.only ?? (options.quick ? "floor,keelson" : undefined), Object.keys(CONTENDERS));
const workloads = pick(options.workloads, [...Object.keys(WORKLOADS), "protocols"]);
const repeats = Number(options.repeats ?? (options.quick ? 3 : 5));
if (!Number.isInteger(repeats) || repeats < 1) quit(2);
const peers = names.filter((name) => CONTENDERS[name].peer);

if (!options.dist) ensureBuilt();
if (peers.length > 0) installPeers();
const node = options.node ?? installPeers();
const nodeFlags = options.profile ? ["--cpu-prof", "--cpu-prof-interval=200", `--cpu-prof-dir=${options.profile}`] : [];

printMachine(node);
const arena = await openArena({ node, dist: options.dist, nodeFlags });
await compareContenders();
if (workloads.includes("protocols")) await compareProtocols();
arena.close();

async function compareContenders() {
  const columns = COLUMNS.filter(({ workload }) => workloads.includes(workload));
  if (columns.length === 0) return;
  const results = {};
  for (const workload of new Set(columns.map((column) => column.workload))) {
    const rounds = workload === "start" ? 3 * repeats : repeats;
    results[workload] = await inTurns(workload, rounds, names, (name) => contend(name, WORKLOADS[workload]));
  }

  const value = (name, { workload, field }) => median(results[workload][name].map((result) => result[field]));
  const toFloor = (column) => {
    const ratio = value("keelson", column) / value("floor", column);
    return `${ratio.toFixed(2)}× (≤ ${column.toFloor}× ${verdict(ratio <= column.toFloor)})`;
  };
  const toPeer = (column) => {
    const ratio = Math.min(...peers.map((name) => value(name, column))) / value("keelson", column);
    return `1/${ratio.toFixed(2)} (≤ 1/${column.toPeer} ${verdict(ratio >= column.toPeer)})`;
  };
  const rows = names.map((name) => [titleOf(name), ...columns.map((column) => figure(value(name, column)))]);
  if (names.includes("keelson")) {
    if (names.includes("floor")) rows.push(["Keelson, to the floor", ...columns.map(toFloor)]);
    if (peers.length > 0) rows.push(["Keelson, to the best peer", ...columns.map(toPeer)]);
  }
  printTable([["", ...columns.map(({ title }) => title)], ...rows]);
}

async function compareProtocols() {
  const results = await inTurns("protocols", repeats, APIS, (api) => contend("keelson", { ...WORKLOADS.long, api }));
  const cost = (api) => median(results[api].map((result) => result.cpuMsPerStep));
  const rows = APIS.map((api) => {
    const ratio = cost(api) / cost("openai-chat");
    const judged = `${ratio.toFixed(2)}× (≤ ${TO_CHAT}× ${verdict(ratio <= TO_CHAT)})`;
    return [api, figure(cost(api)), api === "openai-chat" ? "" : judged];
  });
  printTable([["Keelson's protocol", COLUMNS[0].title, "To Chat Completions"], ...rows]);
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
  const folder = CONTENDERS[name].peer ? "peers" : "contenders";
  return arena.contend(new URL(`${folder}/${name}.mjs`, import.meta.url), workload);
}

function titleOf(name) {
  const { title, peer } = CONTENDERS[name];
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
