// Runs jobs on 3 workers that share one key and one budget, while workers are killed and frozen and PostgreSQL crashes.
// Fails if the budget is passed by more than one call, or if the ledger falls below the provider's own count.
//   npm run chaos:limits -- [--jobs 500] [--seed N]
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import { sql, startPostgres } from "../../scripts/postgres.mjs";
import { exitOnSignals, library, startCluster } from "./cluster.mjs";

const { values: flags } = parseArgs({ options: { jobs: { type: "string" }, seed: { type: "string" } } });
const JOBS = Number(flags.jobs ?? 500);
const SEED = Number(flags.seed ?? 1 + (Date.now() % 1e6));
const RATE_LIMIT = { requestsPerMinute: 900, concurrent: 6 };
const [INPUT, OUTPUT] = [1_000, 50];
/** It runs out when about four in five jobs are done. */
const BUDGET = Math.round(JOBS * 0.8 * (INPUT + OUTPUT));
/** What may be unknown of a call that was cut off: its output, and a quarter of its input. */
const ESTIMATE_ERROR = OUTPUT + INPUT / 4;

let state = SEED;
function between(low, high) {
  state = (state * 48271) % 2147483647;
  return low + Math.floor((state / 2147483647) * (high - low));
}

const counted = { calls: 0, tokens: 0 };
function model() {
  counted.calls += 1;
  counted.tokens += INPUT + OUTPUT;
  return { text: "Done.", delayMs: 100 + Math.random() * 400, usage: { input: INPUT, output: OUTPUT } };
}

async function insist(work) {
  for (; ; await delay(250)) {
    try {
      return await work();
    } catch (error) {
      if (error.code !== "store" && !/cannot be reached/.test(error)) throw error;
    }
  }
}

exitOnSignals();
const postgres = await startPostgres();
const url = await postgres.createDatabase();
const budgets = [{ name: "all", maxTokens: BUDGET }];
const cluster = await startCluster(url, model, ({ providerConfig }) => ({
  providers: { scripted: { ...providerConfig, keys: ["one-key-for-all"], rateLimit: RATE_LIMIT } },
  system: "Answer.",
  tools: { builtins: false },
  retries: { maxCrashes: 100 },
  budgets,
}));
const workers = await Promise.all([1, 2, 3].map(() => cluster.worker()));
const store = await library.postgresStore(url);
const runner = await library.createRunner({ store, config: { budgets }, env: {} });

const FAULTS = {
  async "worker killed"(index) {
    await workers[index].stop();
    workers[index] = await insist(cluster.worker);
  },
  async "worker frozen past its lease"(index) {
    workers[index].child.kill("SIGSTOP");
    await delay(between(14_000, 16_000));
    workers[index].child.kill("SIGCONT");
  },
  async "database crashed"() {
    await postgres.stop("immediate");
    await postgres.start();
  },
};
const PACK = ["worker killed", "database crashed", "worker killed", "worker frozen past its lease", "worker killed"];

const runIds = [];
for (let job = 0; job < JOBS; job++) runIds.push((await runner.submit({ prompt: "word".repeat(INPUT) })).runId);
const endings = {};
let isOver = false;
const ended = (async () => {
  for (const runId of runIds) {
    let result;
    do result = await insist(() => runner.runs.get(runId, { waitMs: 10_000 }));
    while (result.status === "queued" || result.status === "running");
    endings[result.reason ?? result.status] = (endings[result.reason ?? result.status] ?? 0) + 1;
  }
  isOver = true;
})();

const faults = {};
for (let turn = 0, until = Date.now() + JOBS * 100 + 180_000; !isOver && Date.now() < until; turn++) {
  const name = PACK[turn % PACK.length];
  await FAULTS[name](between(0, workers.length));
  faults[name] = (faults[name] ?? 0) + 1;
  await Promise.race([ended, delay(between(1_000, 3_000))]);
}
// Long enough for a thawed worker to settle what it had heard.
await delay(2_000);

const { input, output } = await insist(() => runner.usage());
const [{ spent, reserved }] = (await runner.limits()).budgets;
const [{ count }] = await sql(url, "select count(*)::integer from keelson.calls where ref is not null");
const error = count * ESTIMATE_ERROR;
const problems = Object.entries({
  "Some jobs never ended.": !isOver,
  "Some jobs ended for another reason than the budget.": Object.keys(endings).some(
    (how) => !/^(completed|budget)$/.test(how),
  ),
  "The budget was passed by more than one call.": counted.tokens - error >= BUDGET + INPUT + OUTPUT,
  "Jobs were stopped before the budget was spent.": spent.tokens < BUDGET,
  "The bill is below the provider's count.": input + output < counted.tokens - error,
  "The budget's account is below the provider's count.": spent.tokens < counted.tokens - error,
  "A reservation was leaked.": reserved.tokens > 0,
}).flatMap(([problem, isFound]) => (isFound ? problem : []));
problems.push(...cluster.surprises);

console.log(`Seed ${SEED}. Faults:`, faults, "Jobs:", endings);
console.log(`The provider counted ${counted.tokens} tokens in ${counted.calls} calls, under a budget of ${BUDGET}.`);
console.log(`The bill has ${input + output} and the account ${spent.tokens}, with ${count} calls at an estimate.`);
await runner.close();
await store.close();
await cluster.close();
await postgres.remove();
console.log(problems.length > 0 ? `FAILED\n${problems.join("\n")}` : "Passed: the budget held, and the bill is whole.");
process.exit(problems.length > 0 ? 1 : 0);
