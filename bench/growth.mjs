// How Keelson's costs grow with the size of the work. `npm run bench:growth -- --help` lists the options.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { ensureBuilt } from "../scripts/prepare.mjs";
import { openArena } from "./harness/arena.mjs";
import { figure, printMachine, printTable, verdict } from "./harness/report.mjs";

const HELP = `npm run bench:growth -- [options]
  --only NAMES  of steps, sessions, output, event, journal, list, page, flaky,
                history, compacted, images, calls, endless, stalled, soak (all)
  --node PATH   the Node to measure on (this one)
  --dist DIR    the build of Keelson to measure (dist, rebuilt if it is stale)`;

const MB = 1e6;
/** Each size is measured once, so a ratio is allowed this much noise. */
const NOISE = 1.25;
/** About 250 bytes a run. */
const HEAP_DRIFT_MB = 2;

const script = (name) => fileURLToPath(new URL(`growth/${name}.mjs`, import.meta.url));
const runCase = (name, job) => arena.measure(script("cases"), { name, sessions: 1, steps: 1, ...job });
const runStress = (name, job) => (size) => arena.measure(script("stress"), { name, size, ...job });
const runSessions = (workload) => arena.contend(new URL("contenders/keelson.mjs", import.meta.url), workload);

/** `cpu`, `memory` and `disk` are how many times each may grow from a tenth of `size` to all of it. */
const CASES = {
  // Every request carries the whole history, so the bytes to move grow with the square of the steps.
  steps: { unit: "steps", size: 2000, cpu: 100, memory: 10, run: (steps) => runSessions({ sessions: 1, steps }) },
  sessions: {
    unit: "sessions of 10 steps at once",
    size: 5000,
    cpu: 10,
    memory: 10,
    run: (sessions) => runSessions({ sessions, steps: 10 }),
  },
  output: {
    unit: "MB of a command's output",
    size: 1000,
    cpu: 10,
    memory: 2,
    run: (size) => runCase("toolOutput", { size: size * MB, steps: 2 }),
  },
  event: {
    unit: "MB in one stream event",
    size: 50,
    cpu: 10,
    memory: 10,
    run: (size) => runCase("streamEvent", { eventBytes: size * MB }),
  },
  journal: { unit: "MB of journal", size: 100, cpu: 1.5, memory: 1, run: (size) => openJournal(size * MB) },
  list: {
    unit: "sessions to list",
    size: 10_000,
    cpu: 10,
    memory: 10,
    withinMs: 1000,
    run: (size) => runCase("listSessions", { size, steps: 10 }),
  },
  page: {
    unit: "sessions, 12 runs and pages",
    size: 100_000,
    cpu: 1.5,
    memory: 2,
    disk: 1,
    run: (size) => runCase("pageSessions", { size }),
  },
  flaky: { unit: "steps, each failing once", size: 5000, cpu: 10, memory: 2, disk: 10, run: runStress("flaky") },
  // The window holds every earlier message, so each request grows with the session.
  history: { unit: "earlier runs, then 200", size: 2000, cpu: 2, memory: 2, disk: 2, run: runStress("history") },
  compacted: {
    unit: "earlier runs in a small window, then 200",
    size: 2000,
    cpu: 1,
    memory: 1,
    disk: 1,
    run: runStress("history", { contextWindow: 4000 }),
  },
  images: { unit: "images of 100 KB", size: 500, cpu: 10, memory: 2, disk: 10, run: runStress("images") },
  calls: { unit: "calls in one reply", size: 1000, cpu: 10, memory: 2, disk: 2, run: runStress("calls") },
  endless: {
    unit: "tokens allowed to an endless reply",
    size: 200_000,
    cpu: 10,
    memory: 2,
    disk: 1,
    run: runStress("endless"),
  },
  stalled: {
    unit: "stalled clients of a 3 MB run",
    size: 100,
    cpu: 10,
    memory: 1.5,
    run: (size) => arena.measure(script("stalled"), { size, deltas: 3000 }),
  },
};

const text = { type: "string" };
const { values: options } = parseArgs({ options: { only: text, node: text, dist: text, help: { type: "boolean" } } });
const known = [...Object.keys(CASES), "soak"];
const chosen = options.only?.split(",") ?? known;
if (options.help || !chosen.every((name) => known.includes(name))) {
  console.error(HELP);
  process.exit(options.help ? 0 : 2);
}
if (!options.dist) ensureBuilt();
const node = options.node ?? process.execPath;

printMachine(node);
const arena = await openArena({ node, dist: options.dist });
await compareSizes(chosen.flatMap((name) => CASES[name] ?? []));
if (chosen.includes("soak")) await soak();
arena.close();

async function compareSizes(cases) {
  const rows = [];
  for (const { unit, size, cpu, memory, disk, withinMs, run } of cases) {
    console.error(`Measuring ${size} ${unit}…`);
    const [small, large] = [await run(size / 10), await run(size)];
    const growth = (field, allowed) => {
      const times = large[field] / small[field];
      const judged = `${times.toFixed(1)}× (about ${allowed}× at most: ${verdict(times <= allowed * NOISE)})`;
      return `${figure(small[field])} → ${figure(large[field])}, ${judged}`;
    };
    const noteOf = (result) => result.note ?? `${figure(result.requestBytes / MB)} MB sent`;
    const note = withinMs
      ? `${figure(small.wallMs)} → ${figure(large.wallMs)} ms (under ${withinMs}: ${verdict(large.wallMs < withinMs)})`
      : [...new Set([small, large].map(noteOf))].join(" → ");
    rows.push([
      `${size / 10} → ${size} ${unit}`,
      growth("cpuMs", cpu),
      growth("peakMb", memory),
      disk ? growth("diskKb", disk) : "",
      note,
    ]);
  }
  if (rows.length > 0) printTable([["", "CPU ms", "Peak MB", "KB written", "Outcome"], ...rows]);
}

/** One process writes the journal and another opens it, so that only the opening is measured. */
async function openJournal(size) {
  const stateDir = mkdtempSync(join(arena.scratch, "journal-"));
  await runCase("makeJournal", { size, stateDir, steps: 100 });
  const result = await runCase("openJournal", { size, stateDir });
  rmSync(stateDir, { recursive: true });
  return result;
}

async function soak() {
  console.error("Soaking one runner…");
  const { readings } = await arena.measure(script("soak"), { runs: 10_000, sessions: 10, steps: 2 }, ["--expose-gc"]);
  // The first two tenths are for the compiler to settle.
  const [warm, last] = [readings[1], readings.at(-1)];
  const flat = (field, drift = 0) => `flat: ${verdict(last[field] <= warm[field] + drift)}`;
  const row = ({ runs, heapMb, files, listeners, timers }) =>
    [runs, figure(heapMb), files, listeners, timers].map(String);
  printTable([
    ["Runs through one runner", "Heap and buffers, MB", "Open files", "Listeners", "Timers"],
    ...readings.map(row),
    ["", flat("heapMb", HEAP_DRIFT_MB), flat("files"), flat("listeners"), flat("timers")],
  ]);
}
