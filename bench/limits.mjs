// Many jobs on one key, arriving at ten times what the provider allows. See docs/performance.md.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startPostgres } from "../scripts/postgres.mjs";
import { installPeers } from "./harness/install.mjs";
import { printMachine } from "./harness/report.mjs";
import { limitedProvider, TOKENS_PER_REQUEST } from "./limits/provider.mjs";

const CONTENDERS = {
  keelson: { name: "Keelson" },
  configured: { name: "Keelson, `rateLimit`", isConfigured: true },
  workers: { name: "Keelson, 3 workers", workers: 3 },
  "workers-configured": { name: "Keelson, 3 workers, `rateLimit`", workers: 3, isConfigured: true },
  "ai-sdk": { name: "AI SDK", peer: "ai-sdk" },
  pi: { name: "pi", peer: "pi" },
};
const REQUESTS_PER_JOB = 2;

const { values: flags } = parseArgs({
  options: {
    help: { type: "boolean" },
    jobs: { type: "string", default: "2000" },
    rate: { type: "string", default: "50" },
    by: { type: "string", default: "requests,tokens" },
    only: { type: "string", default: Object.keys(CONTENDERS).join() },
  },
});
const [jobs, rate] = [Number(flags.jobs), Number(flags.rate)];
const [units, chosen] = [flags.by.split(","), flags.only.split(",").map((name) => CONTENDERS[name])];
const isKnown = !chosen.includes(undefined) && units.every((unit) => /^(requests|tokens)$/.test(unit));
if (flags.help || !(jobs > 0 && rate > 0 && isKnown)) {
  console.error(
    `Usage: [--jobs N] [--rate REQUESTS_A_SECOND] [--by requests,tokens] [--only ${Object.keys(CONTENDERS)}]`,
  );
  process.exit(flags.help ? 0 : 2);
}
const peersNode = chosen.some(({ peer }) => peer) ? installPeers() : undefined;

async function start(task, execPath) {
  const stdio = ["ignore", "ignore", task.peer ? "ignore" : "inherit", "ipc"];
  const env = { PATH: process.env.PATH, DO_NOT_TRACK: "1", PI_TELEMETRY: "0", PI_OFFLINE: "1" };
  const child = fork(new URL("limits/contender.mjs", import.meta.url), [JSON.stringify(task)], {
    execPath,
    stdio,
    env,
  });
  const exited = once(child, "exit");
  const next = () =>
    Promise.race([once(child, "message"), exited.then(() => Promise.reject(new Error("A contender died.")))]);
  await next();
  return {
    run: () => child.send("go") && next(),
    stop: () => child.kill("SIGKILL") && exited,
  };
}

async function measure(unit, { workers = 0, isConfigured, peer }) {
  const perSecond = unit === "tokens" ? rate * TOKENS_PER_REQUEST : rate;
  const provider = await limitedProvider(unit, perSecond);
  const postgres = workers > 0 ? await startPostgres({ fsync: "off" }) : undefined;
  const stateDir = mkdtempSync(join(tmpdir(), "keelson-limits-"));
  const rateLimit = isConfigured ? { [`${unit}PerMinute`]: perSecond * 60 } : undefined;
  const task = { baseUrl: provider.url, database: await postgres?.createDatabase(), stateDir, rateLimit, peer };
  const children = [];
  try {
    for (let i = 0; i < workers; i++) children.push(await start({ ...task, isWorker: true }));
    const jobsPerSecond = (10 * rate) / REQUESTS_PER_JOB;
    children.push(await start({ ...task, jobs, jobsPerSecond }, peer && peersNode));
    await children.at(-1).run();
    return provider.figures();
  } finally {
    await Promise.all(children.map((child) => child.stop()));
    await Promise.all([provider.close(), postgres?.remove()]);
    rmSync(stateDir, { recursive: true, force: true });
  }
}

const percent = (share) => `${(share * 100).toFixed(1)}%`;
printMachine(process.execPath);
console.log(`${jobs} jobs of ${REQUESTS_PER_JOB} requests, against an allowance of about ${rate} requests a second.\n`);
console.log("| Limit | Runner | Completed | Allowance used | Requests refused | Time |\n|---|---|--:|--:|--:|--:|");
for (const unit of units) {
  for (const contender of chosen) {
    const { answered, used, refused, seconds } = await measure(unit, contender);
    console.log(
      `| ${unit} | ${contender.name} | ${answered} | ${percent(used)} | ${percent(refused)} | ${seconds.toFixed(0)} s |`,
    );
  }
}
