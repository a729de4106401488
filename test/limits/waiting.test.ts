import { expect, test, vi } from "vitest";
import { stage } from "../loop/stage.ts";

const CALL_MS = 60_000;

test.each([
  ["maxRuns", { tenants: () => ({ maxRuns: 1 }) }],
  ["concurrent", { main: { rateLimit: { concurrent: 1 } } }],
  ["a budget", { config: { budgets: [{ name: "all", maxTokens: 1_000 }] } }],
])("a long wait for %s asks the store about once a second", async (_, limit) => {
  const scene = await stage({ script: () => ({ text: "Done.", delayMs: CALL_MS }), ...limit });
  const { ledger } = scene.store;
  const update = vi.spyOn(ledger.records, "update");
  const records = { ...ledger.records, holder: async () => "other" };
  const other = await scene.another({ store: { ...scene.store, ledger: { ...ledger, records } } });
  const runs = [scene.runner, other, scene.runner, other].map((runner) => runner.run({ tenant: "a", prompt: "Go." }));
  expect((await Promise.all(runs)).map(({ status }) => status)).toEqual(Array(4).fill("completed"));
  expect(Math.max(...scene.gaps())).toBeLessThanOrEqual(CALL_MS + 1_100);
  // The two processes wait for five minutes between them.
  expect(update.mock.calls.length).toBeLessThan(450);
});
