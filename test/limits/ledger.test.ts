import { appendFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createRunner, fileStore, memoryStore, postgresStore } from "../../src/index.ts";
import { scriptedTransport } from "../../src/testing/index.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";

const NOON = Date.parse("2026-03-01T12:00:00Z");
const usage = (input, output = 0) => ({ input, output, cacheRead: 0, cacheWrite: 0, costUsd: input / 1024 });
const callAt = (id, at, more) => ({ id, at, ref: `ref ${id}`, model: "p/m", usage: usage(8), ...more });

function closed(store) {
  onTestFinished(() => store.close());
  return store;
}

function folder() {
  const dir = mkdtempSync(join(tmpdir(), "keelson-ledger-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** `pair` gives two stores that share everything, as two processes would. */
function ledgerContract(pair, { hasProcesses = true } = {}) {
  test("bills a call at its estimate until it is settled, and adds up by day and owner", async () => {
    const [one, other] = (await pair()).map(({ ledger }) => ledger.bill);
    const tenant = "a\0'\n\ud800";
    const calls = [
      callAt("a", NOON, { tenant }),
      callAt("b", NOON + 1, { tenant }),
      callAt("c", NOON + 86_400_000, { agent: "x" }),
    ];
    for (const call of calls) await one.begin(call);
    expect(await other.spending({ tenant, since: 0 })).toMatchObject([
      { day: "2026-03-01", tenant, calls: 2, input: 16 },
    ]);
    one.settle(calls[0], usage(32, 5));
    await one.flush();
    expect(await other.spending({ tenant, since: 0 })).toMatchObject([{ calls: 2, ...usage(40, 5) }]);
    expect(await other.spending({ tenant, since: NOON + 1 })).toMatchObject([{ calls: 1, input: 8 }]);
    for (const query of [{ tenant: null }, { agent: "x" }]) {
      expect(await other.spending({ ...query, since: 0 })).toEqual([
        { day: "2026-03-02", model: "p/m", agent: "x", calls: 1, ...usage(8), unpricedTokens: 0 },
      ]);
    }
    expect(await other.unsettled("ref a", NOON)).toBeUndefined();
    expect(await other.unsettled("ref b", NOON)).toMatchObject({ model: "p/m", usage: usage(8) });
  });

  test("counts the tokens that have no price", async () => {
    const [{ ledger }] = await pair();
    await ledger.bill.begin(callAt("a", NOON));
    await ledger.bill.begin(callAt("b", NOON, { usage: { input: 1, output: 2, cacheRead: 3, cacheWrite: 4 } }));
    expect(await ledger.bill.spending({ since: 0 })).toMatchObject([{ costUsd: 8 / 1024, unpricedTokens: 10 }]);
  });

  test("loses no update of a record when two race, however large it grows", async () => {
    const both = (await pair()).map(({ ledger }) => ledger.records);
    const add = (value) => ({ count: (value?.count ?? 0) + 1, padding: "x".repeat(9_000) });
    await Promise.all(
      both.map(async (records) => {
        for (let i = 0; i < 30; i++) await records.update("gate-a", add);
      }),
    );
    await both[0].update("budget-a", () => 1);
    expect(await both[1].list("gate")).toMatchObject([{ id: "gate-a", value: { count: 60 } }]);
    expect(await both[1].read("budget-a")).toBe(1);
  });

  test.runIf(hasProcesses)("frees a dead process's place and reservation, and charges its input", async () => {
    const [dying, living] = await pair();
    const transport = scriptedTransport({ script: ({ index }) => (index === 0 ? new Promise(() => {}) : "Hello.") });
    const config = { ...transport.config, budgets: [{ name: "all", maxTokens: 5_000 }] };
    config.providers.scripted.rateLimit = { concurrent: 1 };
    const [first, second] = await Promise.all(
      [dying, living].map((store) => createRunner({ config, transport, store, env: {} })),
    );
    void first.run({ prompt: "word ".repeat(1_000), ephemeral: true });
    await vi.waitUntil(() => transport.requests.length === 1, { timeout: 20_000 });
    const waiting = second.start({ prompt: "Go." });
    for await (const { type } of waiting.events) if (type === "gate.wait") await dying.close();
    expect((await waiting.result).status).toBe("completed");
    const [{ spent, reserved }] = (await second.limits()).budgets;
    const { input, output } = await second.usage();
    expect([spent.tokens, reserved.tokens]).toEqual([input + output, 0]);
    expect(input).toBeGreaterThan(1_000);
    await Promise.all([first.close(), second.close()]);
  });
}

describe("a ledger in memory", () => ledgerContract(() => Array(2).fill(memoryStore()), { hasProcesses: false }));

describe("a ledger in files", () => {
  ledgerContract((dir = folder()) => [closed(fileStore(dir)), closed(fileStore(dir))]);

  test("keeps what came before and after a torn line", async () => {
    const dir = folder();
    const { bill, records } = closed(fileStore(dir)).ledger;
    await bill.begin(callAt("a", NOON));
    await records.update("budget-a", () => 1);
    for (const name of readdirSync(join(dir, "ledger"), { recursive: true }).filter((name) =>
      name.endsWith(".jsonl"),
    )) {
      appendFileSync(join(dir, "ledger", name), '\n{"id":"budget-a","val');
    }
    await bill.begin(callAt("b", NOON));
    await records.update("budget-a", (value) => value + 1);
    expect([await bill.spending({ since: 0 }), await records.read("budget-a")]).toMatchObject([[{ calls: 2 }], 2]);
  });
});

describeWithPostgres("a ledger in PostgreSQL", (server) => {
  async function pair() {
    const url = await server.createDatabase();
    return [closed(await postgresStore(url)), closed(await postgresStore(url))];
  }
  ledgerContract(pair);

  test("lets a worker pass over the backlog of a tenant that is at its maxRuns", async () => {
    const [store] = await pair();
    const transport = scriptedTransport({
      script: ({ text }) => (text.includes("Bulk.") ? new Promise(() => {}) : "Hello."),
    });
    const config = { ...transport.config, lanes: { main: 3 } };
    const runner = await createRunner({ config, transport, store, env: {}, tenants: () => ({ maxRuns: 1 }) });
    onTestFinished(() => runner.close());
    for (let i = 0; i < 12; i++) await runner.submit({ tenant: "bulk", prompt: "Bulk." });
    await runner.work();
    await vi.waitUntil(() => transport.requests.length === 1, { timeout: 20_000 });
    const { runId } = await runner.submit({ tenant: "small", prompt: "Small." });
    expect((await runner.runs.get(runId, { waitMs: 20_000 })).status).toBe("completed");
    expect(transport.requests).toHaveLength(2);
  });
});
