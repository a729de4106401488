// The projection of simulated runs, with their faults, crashes, pauses and children, against what is kept elsewhere.
import { expect, test, vi } from "vitest";
import { addUsage, NO_USAGE, totalTokens } from "../../src/core/usage.ts";
import { fold } from "../../src/loop/state/fold.ts";
import { overviewsOf } from "../../src/runner/sessions/overview.ts";
import { timelineOf } from "../../src/runner/sessions/timeline.ts";
import { simulateScheduler } from "../simulation/scheduler/simulate.ts";
import { World as SchedulerWorld } from "../simulation/scheduler/world.ts";
import { simulate } from "../simulation/simulate.ts";
import { World } from "../simulation/world.ts";

const SLOW_MACHINE = { timeout: 600_000 };
const sum = (amounts) => amounts.reduce((a, b) => a + b, 0);
const usageOf = (parts) => parts.map(({ usage }) => usage).reduce(addUsage, NO_USAGE);
const rounded = ({ costUsd = 0, input, output, cacheRead, cacheWrite }) => [
  input,
  output,
  cacheRead,
  cacheWrite,
  costUsd.toFixed(9),
];

function checkRun(run) {
  const { items, durationMs, timeMs, result } = run;
  expect(sum(Object.values(timeMs))).toBe(durationMs);
  expect(sum(items.map(({ ownMs }) => ownMs)) + (timeMs.other ?? 0)).toBe(durationMs);
  expect(Object.values(timeMs).filter((ms) => ms < 0)).toEqual([]);
  expect(
    items.filter(({ ownMs, startedAt, endedAt }) => ownMs < 0 || ownMs > Math.max(0, endedAt - startedAt)),
  ).toEqual([]);
  expect(rounded(usageOf(items.filter((item) => "usage" in item)))).toEqual(rounded(run.usage));
  if (!result) return;
  expect([durationMs, run.steps, rounded(run.usage)]).toEqual([result.durationMs, result.steps, rounded(result.usage)]);
  expect(items.filter(({ outcome }) => outcome === "open")).toEqual([]);
}

/** Says which kinds of item the seed had, and whether its journals and its ledger had to agree. */
async function checkSeed([play, { prototype }], seed) {
  const logging = vi.spyOn(prototype, "log");
  const { seen } = await play(seed);
  const store = logging.mock.contexts.at(-1).disk;
  logging.mockRestore();
  const kinds = [];
  const atTheTop = [];
  for (const { id, parent } of await store.list()) {
    const { entries } = await store.read(id);
    const timeline = timelineOf(entries);
    for (const run of timeline.runs) checkRun(run);
    expect(rounded(usageOf(timeline.runs))).toEqual(rounded(fold(entries).totals.usage));
    expect((await overviewsOf(store)(id)).runs).toEqual(timeline.runs);
    kinds.push(...timeline.runs.flatMap(({ items }) => items.map(({ kind, outcome }) => outcome ?? kind)));
    if (!parent) atTheTop.push(timeline);
  }

  const bill = (await store.ledger.bill.spending({ since: 0 })).reduce(addUsage, NO_USAGE);
  // A call can be on the bill alone when its process, or its journal, failed before it was recorded.
  const isWhole = ![...seen].some((what) => /crash|kill|store|died/.test(what));
  if (isWhole) expect(rounded(usageOf(atTheTop))).toEqual(rounded(bill));
  return [...kinds, ...(isWhole && totalTokens(bill) > 0 ? ["equal to the ledger"] : [])];
}

async function checkSeeds(simulation, count) {
  const kinds = new Set();
  for (let seed = 1; seed <= count; seed++) {
    const found = await checkSeed(simulation, seed).catch((error) => {
      error.message = `Seed ${seed}: ${error.message}`;
      throw error;
    });
    for (const kind of found) kinds.add(kind);
  }
  return [...kinds];
}

test("a simulated run's rows add up to its time, and its totals to the ledger's", SLOW_MACHINE, async () => {
  const kinds = ["failure", "wait", "compaction", "spend", "child", "approval", "resume", "cut_off"];
  expect(await checkSeeds([simulate, World], 80)).toEqual(expect.arrayContaining([...kinds, "equal to the ledger"]));
});

test("so do those of stored runs that wait, and whose workers die", SLOW_MACHINE, async () => {
  const kinds = ["call_wait", "suspended", "approval", "resume", "equal to the ledger"];
  expect(await checkSeeds([simulateScheduler, SchedulerWorld], 40)).toEqual(expect.arrayContaining(kinds));
});
