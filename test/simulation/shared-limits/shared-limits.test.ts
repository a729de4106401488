import { expect, test } from "vitest";
import { simulateLimits } from "./simulate.ts";

const SEEDS = Number(process.env.KEELSON_LIMIT_SEEDS ?? 30);

test(`${SEEDS} seeded crowds keep to their limits, and the ledger to the provider's count`, {
  timeout: SEEDS * 5_000,
}, async () => {
  const met = new Set();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { problems, seen } = await simulateLimits(seed);
    expect(problems, `seed ${seed}`).toEqual([]);
    for (const kind of seen) met.add(kind);
  }
  expect([...met].sort()).toEqual(["budget", "budget spent", "completed", "kill", "lost answer", "refusal"]);
});

test("the simulation notices processes that each keep a budget to themselves", async () => {
  const apart = (records) => ({
    ...records,
    update: async (id, change) => records.update(id + (await records.holder()), change),
  });
  const found = [];
  for (let seed = 1; seed <= 3; seed++) found.push(...(await simulateLimits(seed, { wrapRecords: apart })).problems);
  expect(found).toContain("the budget was passed by more than one call");
});
