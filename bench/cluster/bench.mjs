// Latency, throughput by the number of workers, and what a step costs the database.
//   npm run bench:cluster -- [latency] [throughput] [cost] [takeover]
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import { sql, startPostgres } from "../../scripts/postgres.mjs";
import { exitOnSignals, progressOf, quantile, startCluster } from "./cluster.mjs";

exitOnSignals();
const postgres = await startPostgres();
const round = (value, digits = 1) => Number(value.toFixed(digits));
let jobs = 0;

/** A model whose jobs take `steps` replies: a call in each but the last. */
const working = (steps, delayMs) => (request) => {
  const { step } = progressOf(request);
  return { text: "A few words.", calls: step < steps - 1 ? [{ name: "lookup", args: { step } }] : [], delayMs };
};

async function withCluster({ workers, lanes = 64, script }, measure) {
  const url = await postgres.createDatabase();
  const cluster = await startCluster(url, script, { lanes: { main: lanes } });
  const [gateway, ...members] = await Promise.all([
    cluster.gateway(),
    ...Array.from({ length: workers }, cluster.worker),
  ]);
  async function runJob() {
    const submitted = await cluster.call(gateway, "/v1/runs", { prompt: `job ${++jobs}` });
    const { body } = await cluster.call(gateway, `/v1/runs/${submitted.body.runId}?waitMs=60000`);
    if (body.status !== "completed") throw new Error(`A job did not complete: ${JSON.stringify([submitted, body])}`);
    cluster.forgetRequests();
  }
  const runJobs = (clients, each) =>
    Promise.all(
      Array.from({ length: clients }, async () => {
        for (let n = 0; n < each; n++) await runJob();
      }),
    );
  return measure({ url, runJob, runJobs, cluster, members }).finally(cluster.close);
}

async function latency() {
  let askedAt;
  const script = () => {
    askedAt = performance.now();
    return "Done.";
  };
  return withCluster({ workers: 1, script }, async ({ runJob }) => {
    const times = [];
    for (let n = 0; n < 350; n++) {
      const submittedAt = performance.now();
      await runJob();
      if (n >= 50) times.push(askedAt - submittedAt);
      await delay(20);
    }
    return Object.fromEntries([50, 90, 99].map((p) => [`p${p} ms`, round(quantile(times, p / 100))]));
  });
}

async function throughput(workers) {
  const [lanes, steps, delayMs, clients] = [16, 4, 2000, 64];
  return withCluster({ workers, lanes, script: working(steps, delayMs) }, async ({ runJobs }) => {
    const startedAt = performance.now();
    await runJobs(clients, 1);
    const perSecond = (clients * steps * 1000) / (performance.now() - startedAt);
    return { workers, "steps/s": round(perSecond), "at most": (workers * lanes * 1000) / delayMs };
  });
}

/** From the signal until every run that the worker held has asked the model again from another. */
async function takeover(signal, rounds) {
  const askers = new Map();
  let waiting;
  const script = async (request) => {
    askers.set(progressOf(request).job, { name: request.key, at: performance.now() });
    await waiting;
    return "Done.";
  };
  return withCluster({ workers: 2, script }, async ({ runJobs, cluster, members }) => {
    const times = [];
    for (let n = 0; n < rounds; n++) {
      let answer;
      waiting = new Promise((resolve) => (answer = resolve));
      askers.clear();
      const ended = runJobs(20, 1);
      while (askers.size < 20) await delay(10);
      const heldBy = ({ name }) => [...askers.values()].filter((asker) => asker.name === name).length;
      const victim = members.sort((a, b) => heldBy(a) - heldBy(b)).pop();
      await delay(Math.random() * 2000);
      const struckAt = performance.now();
      victim.child.kill(signal);
      while (heldBy(victim) > 0) await delay(10);
      times.push(Math.max(...[...askers.values()].map(({ at }) => at)) - struckAt);
      answer();
      await Promise.all([ended, victim.stop()]);
      members.push(await cluster.worker());
    }
    return {
      signal,
      rounds,
      "median ms": Math.round(quantile(times, 0.5)),
      "worst ms": Math.round(Math.max(...times)),
    };
  });
}

/** Of the server and all its processes, living or ended. Linux only. */
function databaseCpuMs() {
  let ticks = 0;
  for (const pid of existsSync("/proc/self/stat") ? readdirSync("/proc").filter(Number) : []) {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").map(Number);
      if ([Number(pid), fields[1]].includes(postgres.pid())) ticks += fields[11] + fields[12] + fields[13] + fields[14];
    } catch {
      // It ended while we looked.
    }
  }
  return ticks * 10;
}

async function counters(url) {
  const [row] = await sql(
    url,
    `select pg_current_wal_lsn() - '0/0' as wal, pg_total_relation_size('keelson.entries') as stored,
       (select count(*) from keelson.entries) as entries,
       (select count(distinct xmin::text) from keelson.entries) as appends,
       pg_snapshot_xmax(pg_current_snapshot())::text as transactions`,
  );
  return { ...row, cpu: databaseCpuMs(), at: performance.now() };
}

/** With a model that answers at once, so that this machine is the limit. */
async function cost(steps, each) {
  return withCluster({ workers: 2, script: working(steps, 0) }, async ({ url, runJobs }) => {
    await runJobs(32, 2);
    const before = await counters(url);
    await runJobs(32, each);
    const after = await counters(url);
    const perStep = (name) => (after[name] - before[name]) / (32 * each * steps);
    return {
      "steps a job": steps,
      "steps/s": Math.round(1000 / perStep("at")),
      appends: round(perStep("appends"), 2),
      "entry rows": round(perStep("entries"), 2),
      "all writes": round(perStep("transactions"), 2),
      "WAL KB": round(perStep("wal") / 1024),
      "journal KB": round(perStep("stored") / 1024),
      "database CPU ms": round(perStep("cpu"), 2),
    };
  });
}

const PARTS = {
  latency: {
    title: "From submit to the first model request, through a gateway to a separate worker",
    rows: async () => [await latency()],
  },
  throughput: {
    title: "Throughput with a model that takes 2 s, and 16 sessions a worker",
    rows: async () => [await throughput(1), await throughput(2), await throughput(4)],
  },
  cost: {
    title: "What a step costs, with a model that answers at once and a tool that returns 2 KB",
    rows: async () => [await cost(1, 30), await cost(20, 5)],
  },
  takeover: {
    title: "Takeover of the 10 to 20 runs of a worker that is killed or frozen",
    rows: async () => [await takeover("SIGKILL", 7), await takeover("SIGSTOP", 2)],
  },
};

const [{ server_version: version }] = await sql(postgres.url, "show server_version");
const machine = `${availableParallelism()} cores (${cpus()[0]?.model}), load ${round(loadavg()[0])}`;
console.log(`Node ${process.version}, PostgreSQL ${version} with fsync, ${machine}`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
  if (!PARTS[name]) throw new Error(`The parts are: ${Object.keys(PARTS).join(", ")}.`);
  console.log(`\n${PARTS[name].title}:`);
  console.table(await PARTS[name].rows());
}
await postgres.remove();
