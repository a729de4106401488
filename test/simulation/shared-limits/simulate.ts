// Several processes draw on one key and one budget, from a seed, while some are killed and their store is slow or
// loses answers. The provider keeps its own count, and the limits and the ledger are held against that.
import { sleep } from "../../../src/core/clock.ts";
import { agentTool, createRunner, memoryStore } from "../../../src/index.ts";
import { faults, scriptedTransport, virtualClock } from "../../../src/testing/index.ts";
import { LIMITERS } from "../../policy/providers-with-limits.ts";

const MAX_OUTPUT = 400;
const RUNS = 40;
/** How far a prompt's estimate may be from the provider's count. */
const ESTIMATE_ERROR = 0.25;

const never = () => new Promise(() => {});

/** Gives the promises that were broken, and the kinds of trouble that were met. */
export async function simulateLimits(seed, { wrapRecords = (records) => records } = {}) {
  const clock = virtualClock(seed);
  const upTo = (most) => 1 + Math.floor(clock.random() * most);
  const maybe = (share, value) => (clock.random() < share ? value : undefined);
  const plan = {
    budget: 2_000 + upTo(60_000),
    perRun: maybe(0.5, 500 + upTo(3_000)),
    concurrent: maybe(0.5, upTo(6)),
    perSecond: 2 + upTo(20),
    isRateKnown: maybe(0.5, true),
    losesAnswers: maybe(0.25, true),
  };
  const disk = memoryStore();
  const bucket = LIMITERS.bucket(plan.perSecond);
  const [problems, seen, calls, dead] = [new Set(), new Set(), [], new Set()];
  const check = (holds, problem) => holds || problems.add(problem);

  async function answer(process, request) {
    const waitMs = bucket(1, clock.now());
    if (waitMs > 0) return seen.add("refusal") && faults.rateLimit({ retryAfterMs: Math.ceil(waitMs) });
    const job = request.messages[0].text.split(" ")[0];
    const call = { process, job, input: request.tokens, output: upTo(MAX_OUTPUT - 1), isOpen: true };
    calls.push(call);
    const open = calls.filter((other) => other.isOpen && !dead.has(other.process));
    // A gate that cannot reach its store goes on by what it last knew.
    check(plan.losesAnswers || open.length <= (plan.concurrent ?? Infinity), "too many requests were in flight");
    await sleep(clock, upTo(600));
    call.isOpen = false;
    if (!dead.has(process)) call.endedAt = clock.now();
    const parts = request.tools.includes("clerk") && request.messages.length === 1 ? upTo(5) - 1 : 0;
    const delegated = Array.from({ length: parts }, (_, i) => ({ name: "clerk", args: { prompt: prompt(job, i) } }));
    return { text: "Done.", calls: delegated, usage: { output: call.output } };
  }
  const prompt = (job, part) => `${job} part ${part}. ${"Some words to read. ".repeat(20 + upTo(40))}`;

  async function start(name) {
    const unlessDead =
      (work) =>
      async (...args) => {
        await sleep(clock, upTo(3));
        const value = dead.has(name) ? await never() : await work(...args);
        return dead.has(name) ? never() : value;
      };
    const { bill, records } = disk.ledger;
    const update = unlessDead(async (id, change) => {
      await records.update(id, change);
      if (plan.losesAnswers && maybe(0.01, true)) throw new Error(seen.add("lost answer") && "The answer was lost.");
    });
    const gone = unlessDead((holders) => holders.filter((holder) => dead.has(holder)));
    const transport = scriptedTransport({ clock, script: (request) => answer(name, request) });
    const rateLimit = { concurrent: plan.concurrent, requestsPerMinute: plan.isRateKnown && plan.perSecond * 60 };
    const models = { model: { maxOutputTokens: MAX_OUTPUT } };
    const runner = await createRunner({
      config: {
        model: "p/model",
        providers: { p: { ...transport.providerConfig, models, rateLimit } },
        budgets: [{ name: "all", maxTokens: plan.budget }],
        limits: { maxTokens: plan.perRun ?? null },
      },
      env: {},
      tools: [agentTool({ name: "clerk", description: "Helps." })],
      clock: { ...clock, after: (ms, callback) => clock.after(ms, () => dead.has(name) || callback()) },
      transport: unlessDead(transport),
      store: {
        ...disk,
        ledger: {
          bill: { ...bill, begin: unlessDead(bill.begin) },
          records: wrapRecords({ ...records, update, gone, holder: async () => name }),
        },
      },
    });
    let onDeath;
    const death = new Promise((resolve) => {
      onDeath = resolve;
    });
    return { runner, death, kill: () => onDeath(void dead.add(name)) };
  }

  const processes = await Promise.all(["a", "b", "c"].map(start));
  const kills = Array.from({ length: upTo(3) - 1 }, async (_, i) => {
    await sleep(clock, upTo(5_000));
    processes[i].kill();
    processes[i] = await start(`${i} again`);
  });
  const runs = Array.from({ length: RUNS }, async (_, i) => {
    await sleep(clock, upTo(2_000));
    const { runner, death } = processes[i % 3];
    const result = await Promise.race([runner.run({ sessionId: `s${i}`, prompt: prompt(`job${i}`, 0) }), death]);
    seen.add(result ? (result.message?.includes('"all"') ? "budget spent" : (result.reason ?? "completed")) : "kill");
    check(!result || result.status === "completed" || result.reason === "budget", `a run ended with ${result?.reason}`);
  });
  const patience = new AbortController();
  const ended = Promise.all([...runs, ...kills]).then(() => patience.abort());
  await Promise.race([ended, sleep(clock, 600_000, patience.signal)]);
  check(patience.signal.aborted, "some runs never ended");
  await sleep(clock, 5_000);

  const sum = (some, tokensOf = ({ input, output }) => input + output) =>
    some.reduce((total, call) => total + tokensOf(call), 0);
  const largest = Math.max(0, ...calls.map((call) => sum([call])));
  // Of a killed process's last calls, only an estimate of the input can be known.
  const lastOf = (process) => Math.max(...calls.map((call) => (call.process === process && call.endedAt) || 0));
  const cutOff = calls.filter(
    ({ process, endedAt = Infinity }) => dead.has(process) && endedAt >= lastOf(process) - 20,
  );
  const error = sum(cutOff, ({ input, output }) => input * ESTIMATE_ERROR + output);
  const { runner } = processes[2];
  const { input, output } = await runner.usage();
  const [{ spent, reserved }] = (await clock.hold(runner.limits())).budgets;
  check(sum(calls) - error < plan.budget + largest, "the budget was passed by more than one call");
  check(!seen.has("budget spent") || spent.tokens >= plan.budget, "a run was stopped before the budget was spent");
  check(input + output >= sum(calls) - error, "the bill is below the provider's count");
  check(spent.tokens >= sum(calls) - error, "the account is below the provider's count");
  check(dead.size > 0 || input + output === sum(calls), "with no crash, the bill is not the provider's count");
  check(reserved.tokens === 0, "a reservation was leaked");
  for (const job of new Set(calls.map((call) => call.job))) {
    const used = sum(calls.filter((call) => call.job === job));
    check(used < (plan.perRun ?? Infinity) + largest, "a run's limit was passed by more than one call");
  }
  for (const process of processes) process.kill();
  return { problems: [...problems], seen };
}
