import { expect, onTestFinished, test } from "vitest";
import { createRunner } from "../../src/runner/create.ts";
import { mount } from "./mounted.ts";

test("usage counts chat calls too, and a tenant sees only its own", async () => {
  const config = { budgets: [{ name: "all", maxCostUsd: 10, per: "day" }] };
  const { as } = await mount(() => ({ text: "Ok.", usage: { input: 10, output: 5 } }), {
    config,
    cost: { input: 0, output: 1e5 },
  });
  const chat = (user) =>
    as(user)("/v1/chat/completions", { model: "keelson", messages: [{ role: "user", content: "Hi." }] });
  for (const user of ["bob", "bob", "eve"]) expect((await chat(user)).status).toBe(200);

  const usage = async (user, query = "") => (await as(user)(`/v1/usage${query}`)).body;
  expect(await usage("bob", "?tenant=evil")).toMatchObject({
    costUsd: 1,
    spending: [{ tenant: "acme", calls: 2 }],
    budgets: [],
  });
  expect(await usage("loner")).toMatchObject({ input: 0, spending: [], budgets: [] });
  expect(await usage("root")).toMatchObject({ input: 30, budgets: [{ name: "all", left: { costUsd: 8.5 } }] });
  expect(await usage("root", "?tenant=evil&since=2020-01-01")).toMatchObject({ input: 10 });
  expect(await usage("root", `?since=${Date.now() + 60_000}`)).toMatchObject({ input: 0 });
  expect([(await as("root")("/v1/usage?since=soon")).status, (await as("idle")("/v1/usage")).status]).toEqual([
    400, 403,
  ]);
  expect((await as("root")("/metrics")).text).toContain(
    'keelson_budget_left_usd{budget="all",per="day",tenant=""} 8.5',
  );
});

test("a tenant sees no budget that it shares, and a former tenant's bill can be read", async () => {
  let isKnown = true;
  const budgets = [
    { name: "own", maxTokens: 1e6 },
    { name: "pool", maxTokens: 1e6, shared: true },
  ];
  const tenants = () => (isKnown ? { budgets } : Promise.reject(new Error("No such tenant.")));
  const { as, annsRun, runner } = await mount(() => ({ text: "Ok.", usage: { input: 10, output: 5 } }), { tenants });
  await annsRun();
  await runner.run({ tenant: "evil", prompt: "Hi." });
  const own = { input: 10, unpricedTokens: 15, budgets: [{ name: "own", tenant: "acme", spent: { tokens: 15 } }] };
  expect((await as("ann")("/v1/usage")).body).toMatchObject(own);
  // As `keelson usage --tenant` reads it, with no `tenants` to ask.
  const reader = await createRunner({ store: runner.store, env: {} });
  onTestFinished(() => reader.close());
  expect((await reader.limits({ tenant: "acme" })).budgets).toMatchObject(own.budgets);
  isKnown = false;
  expect((await as("root")("/v1/usage?tenant=acme")).body).toMatchObject(own);
  expect((await as("root")("/v1/usage")).body.budgets).toHaveLength(3);
});
