import { describe, expect, test } from "vitest";
import { defineTool, memoryStore } from "../../src/index.ts";
import { virtualClock } from "../../src/testing/index.ts";
import { APIS, call, faults, isSummary, stage, worker } from "./stage.ts";

const HOUR = 3_600_000;
const never = () => new Promise(() => {});
const results = (request) => request.messages.filter(({ role }) => role === "tool").map(({ text }) => text);

describe("a store that is full for a while", () => {
  /** Full from the first write that holds an entry of this type, for `ms`. */
  async function fullAt(type, ms) {
    const clock = virtualClock(1);
    const store = memoryStore();
    const open = store.open.bind(store);
    let until: number | undefined;
    store.open = async (...args) => {
      const journal = await open(...args);
      const append = async (entries, wait) => {
        if (entries.some((entry) => entry.type === type)) until ??= clock.now() + ms;
        const trouble = new Error("ENOSPC");
        for (let tries = 1; clock.now() < (until ?? 0); tries++) if (!(await wait(trouble, tries))) throw trouble;
        return journal.append(entries);
      };
      return { ...journal, append };
    };
    return stage({ script: worker(2), store, clock });
  }

  test.each(["reply", "tool.end"])("loses no %s, and nothing is bought or done twice", async (type) => {
    const { run, requests, effects, events } = await fullAt(type, HOUR);
    expect(await run({ timeouts: { storeMs: null } })).toMatchObject({ status: "completed", steps: 3 });
    expect([requests.length, effects]).toEqual([3, [1, 2]]);
    expect(events.filter((event) => event.type === "notice")).toHaveLength(1);
  });

  test("is waited for until `storeMs`, or until close()", async () => {
    const hasty = await fullAt("reply", HOUR);
    expect(await hasty.run()).toMatchObject({ reason: "store_error", durationMs: 10_000 });
    expect(hasty.effects).toEqual([]);

    const { run, wait, runner } = await fullAt("reply", HOUR);
    const running = run({ timeouts: { storeMs: null } });
    await wait(60_000);
    await runner.close();
    expect(await running).toMatchObject({ reason: "store_error", durationMs: 60_000 });
  });
});

describe("a reply that never ends", () => {
  const endless = (say) => async (_, observer) => {
    while (!observer.signal.aborted) await new Promise((resolve) => setImmediate(resolve, say(observer)));
    return never();
  };

  test.each([
    ["text", { maxTokens: 5_000 }, (observer) => observer.onText("word".repeat(100))],
    ["reasoning", { maxCostUsd: 0.05 }, (observer) => observer.onReasoning("字".repeat(100))],
  ])("of %s is cut near the limit, and counted", async (_, limits, say) => {
    const main = { provider: { adapter: endless(say) }, cost: { input: 1, output: 10 } };
    const clock = {
      now: Date.now,
      random: Math.random,
      after: (ms, then) => clearTimeout.bind(null, setTimeout(then, ms)),
    };
    const { reason, usage } = await (await stage({ script: [], main, clock })).run({ limits });
    expect(reason).toBe("budget");
    expect(usage.output).toBeGreaterThan(7_000);
    expect(usage.output).toBeLessThan(100_000);
  });

  test("but one that has arrived whole is kept", async () => {
    const { run } = await stage({ script: [Array.from({ length: 9_000 }, (_, n) => n).join(" ")] });
    expect(await run({ limits: { maxTokens: 100 } })).toMatchObject({ status: "completed" });
  });
});

test("of 150 calls in one reply the history keeps 128, and the model is told of the rest", async () => {
  const calls = Array.from({ length: 150 }, (_, step) => ({ name: "work", args: { step } }));
  const { run, requests, effects } = await stage({ script: [{ calls }, "Done."] });
  await run();
  expect([effects.length, results(requests[1]).length]).toEqual([127, 128]);
  expect(results(requests[1]).at(-1)).toContain("This call and the 22 after it were not run");
});

test("an output schema that never answers gives way to the time limit", async () => {
  const outputSchema = { "~standard": { validate: never, jsonSchema: { input: () => ({ type: "object" }) } } };
  const { run } = await stage({ script: ["{}"] });
  expect(await run({ outputSchema, limits: { maxDurationMs: 700 } })).toMatchObject({
    reason: "budget",
    durationMs: 700,
  });
});

describe.each([HOUR, -HOUR])("a clock that is set by %i ms", (jumpMs) => {
  function jumping() {
    const real = virtualClock(1);
    let skew = 0;
    real.after(100, () => {
      skew = jumpMs;
    });
    return { ...real, now: () => real.now() + skew, monotonic: real.now };
  }

  test("moves neither a stream's timeout nor the run's time limit", async () => {
    const { run } = await stage({ script: [faults.stall(), "Done."], clock: jumping() });
    const result = await run({ timeouts: { idleMs: 1_000 }, limits: { maxDurationMs: 5_000 } });
    expect(result).toMatchObject({ status: "completed", durationMs: 1_000 });
  });

  test.each([
    [500, "paid"],
    [5_000, "expired"],
  ])("does not change whether an approval after %i ms is in time", async (ms, told) => {
    const tools = [defineTool({ name: "pay", needsApproval: true, execute: () => "paid" })];
    const { run, wait, requests } = await stage({ script: [call("pay"), "Done."], clock: jumping(), tools });
    const { durationMs } = await run({ timeouts: { approvalMs: 1_000 }, approve: () => wait(ms).then(() => true) });
    expect([results(requests[1])[0], durationMs]).toEqual([expect.stringContaining(told), Math.min(ms, 1_000)]);
  });
});

test.each(APIS.filter((api) => api !== "gemini"))(
  "arguments that are cut off are counted as text is, on %s",
  async (api) => {
    const cut = faults.cut(call("work", { text: "word".repeat(10_000) }));
    const { usage } = await (await stage({ script: [cut, "Done."], api })).run();
    expect(usage.output).toBeGreaterThan(4_000);
  },
);

test.each(['<tool_call>\n{"name": "work", "arguments": {"step": 1}}\n</tool_call>', "Now I will send the next one:"])(
  "a summary that only goes on with the job gives way to the digest: %j",
  async (summary) => {
    const work = worker(12, { padding: 400 });
    const script = (request) => (isSummary(request) ? summary : work(request));
    const { run, effects, events } = await stage({ script, window: 4_000 });
    await run({ limits: { maxSteps: 20 } });
    expect(effects).toEqual(Array.from({ length: 12 }, (_, n) => n + 1));
    expect(events).toContainEqual(expect.objectContaining({ type: "compaction.end", method: "digest" }));
  },
);

test("an agent_end hook that never answers does not hold up close()", async () => {
  const { run, runner, wait, clock } = await stage({ script: ["Done."], hooks: { agent_end: never } });
  const running = run();
  await wait(10);
  const closedAt = clock.now();
  await runner.close();
  expect([clock.now() - closedAt, clock.pending]).toEqual([2_000, 0]);
  expect(await running).toMatchObject({ status: "completed" });
});
