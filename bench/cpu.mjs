// What a step costs beside another build, such as that of an earlier release: npm run bench:cpu -- DIST
// The machine's speed drifts by more than two builds differ, so both run at the same moment, each with its own provider.
import { join, resolve } from "node:path";
import { ensureBuilt, root } from "../scripts/prepare.mjs";
import { openArena } from "./harness/arena.mjs";
import { figure, median, printMachine, printTable } from "./harness/report.mjs";
import { WORKLOADS } from "./harness/workload.mjs";

const PAIRS = { long: 41, wide: 9, paced: 9 };
const KEELSON = new URL("contenders/keelson.mjs", import.meta.url);

const [other] = process.argv.slice(2);
if (!other) {
  console.error("Name the other build's dist folder: npm run bench:cpu -- DIST");
  process.exit(2);
}
ensureBuilt();
printMachine(process.execPath);
const builds = [join(root, "dist"), resolve(other)];
const arenas = await Promise.all(builds.map((dist) => openArena({ node: process.execPath, dist })));

const rows = [];
for (const [name, count] of Object.entries(PAIRS)) {
  const pairs = [];
  for (let pair = 0; pair < count; pair++) {
    // They take turns to start first.
    const inTurn = (list) => (pair % 2 ? list.toReversed() : list);
    const results = await Promise.all(inTurn(arenas).map((arena) => arena.contend(KEELSON, WORKLOADS[name])));
    pairs.push(inTurn(results).map(({ cpuMsPerStep }) => cpuMsPerStep));
  }
  const ratios = pairs.map(([own, others]) => own / others).toSorted((a, b) => a - b);
  const middleHalf = [ratios[count >> 2], ratios.at(-1 - (count >> 2))].map((ratio) => ratio.toFixed(2)).join(" to ");
  const costs = builds.map((_, at) => figure(median(pairs.map((pair) => pair[at]))));
  rows.push([`${name}, ${count} pairs`, ...costs, median(ratios).toFixed(2), middleHalf]);
}
printTable([["CPU ms a step", ...builds, "Median ratio", "Middle half"], ...rows]);
for (const arena of arenas) arena.close();
