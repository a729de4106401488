// Runs jobs on 3 workers and 2 gateways while workers are killed and frozen, gateways are killed and PostgreSQL is
// restarted, all at random. Fails unless every job completes, in its session's order, with no side effect twice.
// Beside each session of plain jobs runs an errand, which waits.
//   npm run chaos -- [--jobs 500] [--seed N]
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import { sql, startPostgres } from "../../scripts/postgres.mjs";
import { exitOnSignals, progressOf, quantile, startCluster } from "./cluster.mjs";
import { entriesOf, errandReply, startErrands } from "./errands.mjs";

const { values: flags } = parseArgs({ options: { jobs: { type: "string" }, seed: { type: "string" } } });
const JOBS = Number(flags.jobs ?? 500);
const SEED = Number(flags.seed ?? 1 + (Date.now() % 1e6));
const JOBS_PER_SESSION = 5;
const CALLS_PER_JOB = 3;
const SESSION_EVERY_MS = 1_200;
/** Processes are still reconnecting for this long after the database is back. */
const SETTLING_MS = 1_500;
const TAKEOVER_LIMIT_MS = { kill: 2_000, freeze: 20_000 };

/** Three kills in a row can fall on one run by chance here, and must not be taken for its fault. */
const CONFIG = { retries: { maxCrashes: 10 } };

let state = SEED;
function between(low, high) {
  state = (state * 48271) % 2147483647;
  return low + Math.floor((state / 2147483647) * (high - low));
}

const problems = [];
let requests = 0;
/** By job, the worker that last asked the model about it. */
const holders = new Map();
/** By job, the fault that struck its worker. */
const orphans = new Map();
const takeovers = [];
let lastWorkerFault;
let databaseUpSince = 0;
let databaseDownMs = 0;

function model(request) {
  const { job, step } = progressOf(request);
  const fault = orphans.get(job);
  if (fault && fault.worker !== request.key) {
    const overlapped = databaseUpSince > fault.at - SETTLING_MS || lastWorkerFault !== fault;
    takeovers.push({ kind: fault.kind, ms: Date.now() - fault.at, overlapped });
  }
  if (fault && (fault.worker !== request.key || Date.now() - fault.at > 500)) orphans.delete(job);
  holders.set(job, request.key);
  const delayMs = 100 + Math.random() * 400;
  if (step >= CALLS_PER_JOB) return { text: `finished ${job}`, delayMs };
  return { text: "Working.", calls: [{ name: "effect", args: { job, step, ms: Math.random() * 500 } }], delayMs };
}

exitOnSignals();
const postgres = await startPostgres();
const url = await postgres.createDatabase();
function script(request) {
  requests += 1;
  return errandReply(request) ?? model(request);
}
const cluster = await startCluster(url, script, CONFIG);
const [workers, gateways] = await Promise.all([
  Promise.all([1, 2, 3].map(() => cluster.worker())),
  Promise.all([1, 2].map(() => cluster.gateway())),
]);
const errands = await startErrands(url, problems);
const answers = {};

/** Asks any gateway until one gives this status, as a careful client would. */
async function insist(wanted, ...request) {
  for (;;) {
    const gateway = gateways[Math.floor(Math.random() * gateways.length)];
    const { status, body } = await cluster.call(gateway, ...request).catch(() => ({ status: "no answer" }));
    if (status === wanted) return body;
    answers[status] = (answers[status] ?? 0) + 1;
    if (status !== 503 && status !== "no answer") {
      problems.push(`${request[0]} gave ${status}: ${JSON.stringify(body)}`);
    }
    await delay(250);
  }
}

let completed = 0;
let errandsEnded = 0;
async function awaitJob(job, runId) {
  let result;
  do result = await insist(200, `/v1/runs/${runId}?waitMs=10000`);
  while (result.status === "queued" || result.status === "running");
  holders.delete(job);
  if (result.status === "completed" && result.text === `finished ${job}`) completed++;
  else problems.push(`${job} ended as ${JSON.stringify(result)}`);
}

const accepted = new Map();
async function runSession(index) {
  await delay(index * SESSION_EVERY_MS);
  const sessionId = `s${index}`;
  const runIds = accepted.set(sessionId, []).get(sessionId);
  const ends = [errands.run(`e${index}`).then((hasEnded) => hasEnded && errandsEnded++)];
  for (let turn = 0; turn < Math.min(JOBS_PER_SESSION, JOBS - index * JOBS_PER_SESSION); turn++) {
    const job = `${sessionId}/${turn}`;
    const { runId } = await insist(202, "/v1/runs", { sessionId, prompt: `job ${job}` }, { "idempotency-key": job });
    runIds.push(runId);
    ends.push(awaitJob(job, runId));
    await delay(Math.random() * 1500);
  }
  await Promise.all(ends);
}

const struck = new Set();
/** Strikes one of the group, and always leaves one well. */
async function strike(group, harm) {
  const well = group.filter((member) => !struck.has(member));
  if (well.length < 2) return false;
  const victim = well[between(0, well.length)];
  struck.add(victim);
  group[group.indexOf(victim)] = await harm(victim);
  struck.delete(victim);
  return true;
}

function orphan(worker, kind) {
  const fault = { worker: worker.name, kind, at: Date.now() };
  lastWorkerFault = fault;
  for (const [job, holder] of holders) if (holder === worker.name && !orphans.has(job)) orphans.set(job, fault);
}

/** As a supervisor would: a process does not start while the database is away. */
async function restart(start) {
  for (;;) {
    await delay(1000);
    const member = await start().catch((error) => void (/cannot be reached/.test(error) || problems.push(`${error}`)));
    if (member) return member;
  }
}

const freezeFor = (ms) => () =>
  strike(workers, async (worker) => {
    orphan(worker, "freeze");
    worker.child.kill("SIGSTOP");
    await delay(ms());
    worker.child.kill("SIGCONT");
    for (const [job, fault] of orphans) if (fault.worker === worker.name && ms() < 10_000) orphans.delete(job);
    return worker;
  });

const restartDatabase = (mode) => async () => {
  if (databaseUpSince > Date.now()) return false;
  databaseUpSince = Number.POSITIVE_INFINITY;
  const stoppedAt = Date.now();
  await postgres.stop(mode);
  await delay(between(0, 3000));
  await postgres.start();
  databaseUpSince = Date.now();
  databaseDownMs += databaseUpSince - stoppedAt;
  return true;
};

const killWorker = () =>
  strike(workers, async (worker) => {
    orphan(worker, "kill");
    await worker.stop();
    return restart(cluster.worker);
  });

const FAULTS = [
  ["worker killed", killWorker],
  ["worker killed", killWorker],
  ["worker killed", killWorker],
  ["worker frozen past its lease", freezeFor(() => between(14_000, 21_000))],
  ["worker frozen briefly", freezeFor(() => between(1_000, 6_000))],
  ["gateway killed", () => strike(gateways, (gateway) => gateway.stop().then(() => restart(cluster.gateway)))],
  ["database restarted", restartDatabase("fast")],
  ["database crashed", restartDatabase("immediate")],
];

/** Deals the faults from a shuffled pack, so that every kind comes up. */
async function misbehave(until) {
  const counts = {};
  const underWay = [];
  for (let pack = []; !until.aborted; await delay(between(1_500, 5_000))) {
    if (pack.length === 0) pack = [...FAULTS];
    const [[name, fault]] = pack.splice(between(0, pack.length), 1);
    underWay.push(fault().then((happened) => Object.assign(counts, { [name]: (counts[name] ?? 0) + happened })));
    console.error(`${completed}/${JOBS} done; next: ${name}`);
  }
  await Promise.all(underWay);
  return counts;
}

/** Returns how many calls the model was told have an unknown outcome. */
async function audit() {
  const effects = cluster.effects();
  let unknown = 0;
  for (const [sessionId, runIds] of accepted) {
    const own = effects.filter(({ job }) => job.startsWith(`${sessionId}/`)).map(({ job, step }) => `${job} ${step}`);
    if (new Set(own).size < own.length) problems.push(`${sessionId} had a side effect twice: ${own}`);
    if (`${own}` !== `${own.toSorted()}`) problems.push(`${sessionId} had its side effects out of order: ${own}`);
    const entries = await entriesOf(url, sessionId);
    const starts = entries.filter(({ type }) => type === "run.start").map(({ runId }) => runId);
    if (`${starts}` !== `${runIds}`) problems.push(`${sessionId} accepted ${runIds}, but ran ${starts}`);
    const results = entries.filter(({ type }) => type === "tool.end").map(({ message }) => message.content[0].text);
    if (results.length !== runIds.length * CALLS_PER_JOB) problems.push(`${sessionId} has ${results.length} results`);
    for (const text of results) {
      if (/unknown/i.test(text)) unknown++;
      else if (!own.includes(text.replace("done \0 ", ""))) problems.push(`${sessionId} has the result ${text}`);
    }
  }
  return { effects: effects.length, unknown };
}

function reportTakeovers() {
  const rows = {};
  for (const [kind, limit] of Object.entries(TAKEOVER_LIMIT_MS)) {
    for (const overlapped of [false, true]) {
      const times = takeovers
        .filter((each) => each.kind === kind && each.overlapped === overlapped)
        .map(({ ms }) => ms);
      if (times.length === 0) continue;
      const row = { runs: times.length, "median ms": quantile(times, 0.5), "worst ms": Math.max(...times) };
      const late = overlapped ? {} : { "over target": times.filter((ms) => ms > limit).length };
      rows[overlapped ? `${kind}, overlapped by another fault` : kind] = { ...row, ...late };
    }
  }
  console.log("Takeover, from the fault to the run's first model request on another worker:");
  console.table(rows);
}

const startedAt = Date.now();
const calm = new AbortController();
const faults = misbehave(calm.signal);
const sessions = Array.from({ length: Math.ceil(JOBS / JOBS_PER_SESSION) }, (_, index) => runSession(index));
const patience = delay(sessions.length * SESSION_EVERY_MS + 180_000).then(() =>
  problems.push("Some jobs never ended."),
);
await Promise.race([Promise.all(sessions), patience]);
const seconds = Math.round((Date.now() - startedAt) / 1000);
calm.abort();
console.log(`Seed ${SEED}. Faults:`, await faults, "Answers that were tried again:", answers);
const { effects, unknown } = await audit();
console.log(`${completed} of ${JOBS} jobs completed in ${seconds} s, with ${effects} side effects.`);
console.log(`The database was away for ${Math.round(databaseDownMs / 1000)} s of that time.`);
console.log(`${unknown} calls were cut off, and reported to the model as "outcome unknown".`);
const cutOff = await errands.audit(cluster.effects());
console.log(`${errandsEnded} of ${sessions.length} errands ended, ${cutOff} of them at a step that was cut off.`);
const [{ billed }] = await sql(url, "select count(*)::integer as billed from keelson.calls");
console.log(`The provider saw ${requests} requests, and the bill has ${billed}.`);
if (billed < requests) problems.push("Some requests are missing from the bill.");
reportTakeovers();
problems.push(...cluster.surprises);
await errands.close();
await cluster.close();
await postgres.remove();
console.log(problems.length > 0 ? `FAILED\n${problems.join("\n")}` : "Passed: none lost, repeated or out of order.");
process.exit(problems.length > 0 ? 1 : 0);
