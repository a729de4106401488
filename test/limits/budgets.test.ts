import { describe, expect, test } from "vitest";
import { agentTool, createRunner, memoryStore } from "../../src/index.ts";
import { call, faults, isSummary, stage, worker } from "../loop/stage.ts";

const many = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const completed = (results) => results.filter(({ status }) => status === "completed").length;
/** A reply of 100 tokens costs a cent, and the worst case is ten. */
const PRICED = { maxOutputTokens: 1_000, cost: { input: 0, output: 100 } };
const cent = (turn = { text: "Hello." }) => ({ ...turn, delayMs: 100, usage: { input: 10, output: 100 } });
const delegating = (count) => (request) =>
  cent(
    request.tools.includes("clerk") && request.messages.length === 1
      ? { calls: Array.from({ length: count }, (_, i) => ({ name: "clerk", args: { prompt: `Part ${i}.` } })) }
      : undefined,
  );
const clerk = agentTool({ name: "clerk", description: "Helps." });

describe("a budget", () => {
  test("is used up by calls that wait for each other, says when it renews, and does", async () => {
    const budgets = [{ name: "all", maxCostUsd: 0.25, per: "hour" }];
    const scene = await stage({ script: () => cent(), main: PRICED, config: { budgets } });
    const runners = [scene.runner, await scene.another()];
    const results = await many(40, (i) => runners[i % 2].run({ sessionId: `s${i}`, prompt: "Go." }));
    expect([completed(results), scene.requests.length]).toEqual([25, 25]);
    const [report] = (await scene.runner.limits()).budgets;
    expect(report).toMatchObject({ name: "all", reserved: { tokens: 0 }, spent: { tokens: 2_750 } });
    expect(report.left.costUsd).toBeCloseTo(0);
    const { sessionId, message } = results.find(({ reason }) => reason === "budget");
    expect(message).toContain(
      `"all" is spent: $0.25 of $0.25. It renews at ${new Date(report.renewsAt).toISOString()}`,
    );

    await scene.runner.sessions.delete(results[0].sessionId);
    expect((await scene.resume({ sessionId })).reason).toBe("budget");
    await scene.wait(report.renewsAt - scene.clock.now());
    expect((await scene.resume({ sessionId })).status).toBe("completed");
  });

  test("that stops a child stops its parent, and one resume carries both on", async () => {
    const scene = await stage({
      script: delegating(4),
      main: PRICED,
      tools: [clerk],
      config: { budgets: [{ name: "all", maxTokens: 300 }] },
    });
    expect(await scene.run()).toMatchObject({
      reason: "budget",
      message: expect.stringContaining("330 of 300 tokens"),
    });
    await scene.runner.reload({ config: { ...scene.runner.settings, budgets: [] } });
    expect((await scene.resume()).status).toBe("completed");
    expect(scene.requests).toHaveLength(6);
  });

  test("that refuses a summary leaves the history whole", async () => {
    const config = { budgets: [{ name: "none", maxTokens: 0 }] };
    const scene = await stage({ script: worker(6, { padding: 4_000 }) });
    await scene.run();
    const strict = await scene.another({ config: { ...scene.runner.settings, ...config } });
    expect((await strict.sessions.compact("s")).method).toBe("none");
    expect(scene.requests.filter(isSummary)).toEqual([]);
  });

  test("in dollars sends nothing to a model with no price", async () => {
    const scene = await stage({ script: () => cent(), config: { budgets: [{ name: "all", maxCostUsd: 1 }] } });
    expect((await scene.run()).message).toContain("no price is known for main/one");
    expect(scene.requests).toEqual([]);
  });

  test("whose store is away sends nothing, and goes on when it is back", async () => {
    const scene = await stage({ script: () => cent(), config: { budgets: [{ name: "all", maxTokens: 1e6 }] } });
    const { records } = scene.store.ledger;
    const { update } = records;
    records.update = () => Promise.reject(new Error("away"));
    expect([(await scene.run()).reason, scene.requests.length]).toEqual(["store_error", 0]);
    const resumed = scene.resume();
    await scene.wait(2_000);
    records.update = update;
    expect((await resumed).status).toBe("completed");
    expect((await scene.runner.limits()).budgets).toMatchObject([{ spent: { tokens: 110 }, reserved: { tokens: 0 } }]);
  });

  test.each([
    [[{ name: "a" }], "needs maxCostUsd or maxTokens"],
    [[{ name: "a", maxTokens: 1, per: "week" }], "per"],
    [[0, 1].map((maxTokens) => ({ name: "a", maxTokens })), "name and the period of an earlier one"],
  ])("that is miswritten is refused: %j", async (budgets, words) => {
    await expect(createRunner({ config: { budgets }, env: {}, store: memoryStore() })).rejects.toThrow(words);
  });
});

test.each([{ maxCostUsd: 0.05 }, { maxTokens: 550 }, { maxSteps: 5 }])(
  "children side by side keep to %j",
  async (limits) => {
    const scene = await stage({ script: delegating(12), main: PRICED, tools: [clerk] });
    expect((await scene.run({ limits })).reason).toBe("budget");
    expect(scene.requests).toHaveLength(5);
  },
);

test("the bill counts children and failed attempts once, under the tenant and the agent at the top", async () => {
  const script = (request) => (request.index === 0 ? faults.cut({ text: "Half of it" }) : delegating(2)(request));
  const scene = await stage({ script, main: PRICED, agents: { boss: { tools: [clerk] } } });
  const { usage } = await scene.run({ agent: "boss", tenant: "acme" });
  await scene.wait(10);
  const since = scene.clock.now();
  const other = await scene.run({ sessionId: "other", ephemeral: true });
  expect(await scene.runner.usage({ tenant: "acme", agent: "boss" })).toEqual({
    ...usage,
    costUsd: expect.closeTo(usage.costUsd),
  });
  expect(await scene.runner.usage({ since })).toEqual(other.usage);
  expect(await scene.runner.spending()).toMatchObject([
    { calls: 1 },
    { model: "main/one", tenant: "acme", agent: "boss", calls: 5 },
  ]);
  await expect(scene.runner.usage({ since: "last week" })).rejects.toThrow("`since` must be");
  await expect(scene.runner.usage({ tenants: "acme" })).rejects.toThrow("`tenants`");
});

test("a store with no ledger keeps budgets and the bill in the runner", async () => {
  const { ledger: _, ...store } = memoryStore();
  const scene = await stage({ script: () => cent(), store, config: { budgets: [{ name: "all", maxTokens: 100 }] } });
  expect([(await scene.run()).status, (await scene.run()).reason]).toEqual(["completed", "budget"]);
  expect((await scene.runner.usage()).output).toBe(100);
});

describe("tenants", () => {
  test("have their own budgets, unless those are shared", async () => {
    const tenants = (name) => ({ budgets: [{ name: "plan", maxCostUsd: 0.02, shared: name.startsWith("team") }] });
    const scene = await stage({ script: () => cent(), main: PRICED, tenants });
    const runsOf = (tenant) => many(3, (i) => scene.run({ tenant, sessionId: tenant + i }));
    const [a, b, ...team] = await Promise.all(["a", "b", "team1", "team2"].map(runsOf));
    expect([a, b, team.flat()].map(completed)).toEqual([2, 2, 2]);
    expect((await scene.runner.limits()).budgets.map(({ tenant }) => tenant).sort()).toEqual(["a", "b", undefined]);
    expect((await scene.runner.limits({ tenant: "c" })).budgets).toMatchObject([
      { tenant: "c", left: { costUsd: 0.02 } },
    ]);
  });

  test("with functions for keys are told apart, and a token is fetched once", async () => {
    const fetched = [];
    const tenants = (name) => ({ keys: { MAIN: [() => fetched.push(name) && `token-of-${name}`] } });
    const faultOf = { "token-of-dead": faults.auth(), "token-of-old": faults.modelNotFound() };
    const scene = await stage({ script: ({ key }) => faultOf[key] ?? "Hello.", tenants, spare: {} });
    const models = [];
    for (const tenant of ["dead", "old", "live", "live"])
      models.push((await scene.run({ tenant, sessionId: tenant })).model);
    expect(models).toEqual(["spare/two", "spare/two", "main/one", "main/one"]);
    expect(fetched.filter((name) => name === "live")).toHaveLength(1);
    expect(scene.requests.some(({ key }) => key.startsWith("main-secret"))).toBe(false);
  });

  test("pay for their children and summaries with their own keys", async () => {
    const script = (request) => (request.index === 0 ? call("clerk", { prompt: "Go." }) : "word ".repeat(9_000));
    const scene = await stage({
      script,
      tools: [clerk],
      tenants: () => ({ keys: { main: ["sk-of-the-tenant"] }, maxRuns: 1 }),
    });
    await scene.run({ tenant: "acme" });
    await scene.run();
    await scene.runner.sessions.compact("s");
    expect(scene.requests.some(isSummary)).toBe(true);
    expect([...new Set(scene.requests.map(({ key }) => key))]).toEqual(["sk-of-the-tenant"]);
  });

  test.each([
    [() => ({ keys: { mian: ["sk-of-the-tenant"] } }), 'Did you mean "main"'],
    [() => ({ keys: { main: [] } }), "is empty"],
    [() => ({ key: "sk-of-the-tenant" }), "unknown key"],
    [() => Promise.reject(new Error("no database")), 'tenants("acme") failed: no database'],
  ])("that are given wrongly never fall back on the operator's key (%#)", async (tenants, words) => {
    const scene = await stage({ script: () => "Hello.", tenants });
    await expect(scene.run({ tenant: "acme" })).rejects.toThrow(words);
    expect(scene.requests).toEqual([]);
  });

  test("keep to maxRuns across runners, and leave the lanes to others", async () => {
    const scene = await stage({
      script: () => cent(),
      tenants: (name) => (name === "bulk" ? { maxRuns: 2 } : {}),
      config: { lanes: { main: 3 } },
    });
    const runners = [scene.runner, await scene.another()];
    const startedAt = scene.clock.now();
    const bulk = many(10, (i) => runners[i % 2].run({ tenant: "bulk", prompt: "Go." }));
    await scene.run({ tenant: "small" });
    expect(scene.clock.now() - startedAt).toBe(100);
    expect(completed(await bulk)).toBe(10);
    expect(scene.clock.now() - startedAt).toBeGreaterThanOrEqual(500);
  });
});

test("a settlement whose answer was lost is charged once", async () => {
  const scene = await stage({ script: () => cent(), config: { budgets: [{ name: "all", maxTokens: 1e6 }] } });
  const { records } = scene.store.ledger;
  const { update } = records;
  const running = scene.run();
  await scene.wait(50);
  records.update = async (...given) => {
    records.update = update;
    await update(...given);
    throw new Error("The connection was lost.");
  };
  await running;
  await scene.wait(2_000);
  expect((await scene.runner.limits()).budgets).toMatchObject([{ spent: { tokens: 110 }, reserved: { tokens: 0 } }]);
});
