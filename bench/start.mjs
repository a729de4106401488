// How soon each way in to Keelson is of use: npm run bench:start -- [DIST...]
// Each DIST is another build to measure beside this one, such as that of an earlier release.
// In brackets is this build's time to that one's, in the median of the rounds.
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { ensureBuilt, root } from "../scripts/prepare.mjs";
import { openArena } from "./harness/arena.mjs";
import { figure, median, printMachine, printTable } from "./harness/report.mjs";

const ROUNDS = 61;

ensureBuilt();
printMachine(process.execPath);
const builds = [join(root, "dist"), ...process.argv.slice(2).map((dist) => resolve(dist))];
const arena = await openArena({ node: process.execPath });
const { scriptedProvider } = await import("../dist/testing.js");
const provider = await scriptedProvider({ script: () => ({ text: "I have looked, and all is well." }) });
const home = join(arena.scratch, "home");
mkdirSync(home);
writeFileSync(join(home, "config.json"), JSON.stringify(provider.config));

async function command(dist, args, expected) {
  const startedAt = performance.now();
  const options = { cwd: home, env: { HOME: home } };
  const { stdout } = await promisify(execFile)(process.execPath, [join(dist, "cli.js"), ...args], options);
  if (!stdout.includes(expected)) throw new Error(`keelson ${args.join(" ")} printed: ${stdout}`);
  return performance.now() - startedAt;
}

const WAYS = {
  "`keelson --help`": (dist) => command(dist, ["--help"], "Usage"),
  "`keelson run`, to its exit": (dist) => command(dist, ["run", "Is all well?", "--config", "config.json"], "is well"),
  async "The library, to its first answer"(dist) {
    const job = { sessions: 1, steps: 1, keelson: pathToFileURL(join(dist, "index.js")).href };
    return (await arena.contend(new URL("contenders/keelson.mjs", import.meta.url), job)).sinceSpawnMs;
  },
};

const rows = [];
for (const [name, measure] of Object.entries(WAYS)) {
  const times = builds.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    const turns = [...builds.entries()];
    for (const [at, dist] of round % 2 ? turns.reverse() : turns) times[at].push(await measure(dist));
  }
  const [own, ...others] = times;
  // The machine's speed drifts, so each round is compared within itself.
  const ratioTo = (other) => median(own.map((ms, round) => ms / other[round])).toFixed(2);
  rows.push([name, figure(median(own)), ...others.map((each) => `${figure(median(each))} (${ratioTo(each)}×)`)]);
}
printTable([[`Median ms of ${ROUNDS}`, ...builds], ...rows]);
await provider.close();
arena.close();
