// Parks runs on a signal with a timeout. Then compares an idle worker on that store with one on an empty store, and
// times signals on their way to the tool.
//   npm run bench:waits -- [--postgres 100000] [--files 20000] [--idle-seconds 120] [--signals 200] [--copy]
// With --copy, only one run is parked in PostgreSQL, and the others are copies of its rows. That is much quicker.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import { sql, startPostgres } from "../scripts/postgres.mjs";
import { exitOnSignals, quantile } from "./cluster/cluster.mjs";
import { figure, printMachine, printTable, verdict } from "./harness/report.mjs";
import { copyParkedRun } from "./waits/copy.mjs";

/** V8 gives back the heap that it grew during a start after up to 100 idle seconds. */
const DEFAULTS = { postgres: 100_000, files: 20_000, "idle-seconds": 120, signals: 200 };
const TARGETS = { megabytes: 50, percent: 1, medianMs: 100 };
/** For a process to finish starting. */
const SETTLE_MS = 10_000;

const numbers = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, { type: "string" }]));
const { copy, ...values } = parseArgs({ options: { ...numbers, copy: { type: "boolean" } } }).values;
const sizes = { ...DEFAULTS };
for (const [name, text] of Object.entries(values)) {
  if (!/^\d+$/.test(text)) throw new Error(`--${name} takes a whole number, not "${text}".`);
  sizes[name] = Number(text);
}

/** `place` is a database's URL or a state folder. */
async function start(place) {
  const child = fork(join(import.meta.dirname, "waits/process.mjs"), [place], { env: {} });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const answer = async () => {
    const [message] = await Promise.race([once(child, "message"), exited]);
    if (child.connected) return message;
    throw new Error("A process of the benchmark has died.");
  };
  await answer();
  return {
    ask: (command, argument) => child.send([command, argument]) && answer(),
    async stop() {
      child.disconnect();
      await exited;
      process.off("exit", kill);
    },
  };
}

async function park(place, count) {
  const parker = await start(place);
  await parker.ask("work");
  await parker.ask("park", count);
  await parker.stop();
}

/** Both workers are new processes, measured side by side. On a database the signals come from a third. */
async function measure(name, count, place, emptyPlace) {
  const workers = await Promise.all([start(emptyPlace), start(place)]);
  await Promise.all(workers.map((worker) => worker.ask("work")));
  await delay(SETTLE_MS);
  const [none, parked] = await Promise.all(workers.map((worker) => worker.ask("idle", sizes["idle-seconds"] * 1000)));
  const [empty, worker] = workers;
  await empty.stop();

  const sender = name === "Files" ? worker : await start(place);
  const signals = Math.min(sizes.signals, count);
  const times = [];
  for (let index = 0; index < signals; index++) {
    await sender.ask("signal", Math.floor((index * count) / signals));
    times.push(await worker.ask("arrival"));
    await delay(50);
  }
  await Promise.all([...new Set([sender, worker])].map((each) => each.stop()));

  const beside = (key, unit) =>
    `${figure(none[key])} → ${figure(parked[key])}${unit}: ${verdict(parked[key] - none[key] <= TARGETS[key])}`;
  const medianMs = quantile(times, 0.5);
  const latency = `${figure(medianMs)} ms: ${verdict(medianMs < TARGETS.medianMs)}`;
  const slowest = `${figure(quantile(times, 0.99))} ms`;
  const memory = beside("megabytes", " MB");
  return [name, count.toLocaleString("en"), memory, beside("percent", "%"), latency, slowest, loadavg()[0].toFixed(1)];
}

async function onPostgres(count) {
  const postgres = await startPostgres();
  const [url, emptyUrl] = [await postgres.createDatabase(), await postgres.createDatabase()];
  // Parking is not what is measured, so it need not wait for the disk.
  await park(`${url}?options=-c%20synchronous_commit%3Doff`, copy ? 1 : count);
  if (copy) await copyParkedRun(url, count);
  await sql(url, "checkpoint");
  const row = await measure("PostgreSQL", count, url, emptyUrl);
  await postgres.remove();
  return row;
}

async function onFiles(count) {
  const folder = mkdtempSync(join(tmpdir(), "keelson-waits-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  await park(join(folder, "parked"), count);
  return measure("Files", count, join(folder, "parked"), join(folder, "empty"));
}

exitOnSignals();
printMachine(process.execPath);
const rows = [["Store", "Parked", "Idle memory", "Idle CPU", "Signal to tool, median", "99th percentile", "Load"]];
if (sizes.files > 0) rows.push(await onFiles(sizes.files));
if (sizes.postgres > 0) rows.push(await onPostgres(sizes.postgres));
printTable(rows);
