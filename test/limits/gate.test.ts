import { expect, test } from "vitest";
import { sleep } from "../../src/core/clock.ts";
import { timelineOf } from "../../src/runner/sessions/timeline.ts";
import { virtualClock } from "../../src/testing/index.ts";
import { faults, moves, stage, worker } from "../loop/stage.ts";
import { LIMITERS } from "../policy/providers-with-limits.ts";

const many = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const statuses = (results) => [...new Set(results.map(({ reason, status }) => reason ?? status))];
const paced = (rateLimit) => ({ provider: { rateLimit } });

/** Each key of the main model has a bucket of its own. */
async function limited({ perSecond, steps = 1, ...options }) {
  const clock = virtualClock(3);
  const buckets = new Map();
  const counts = { refused: 0 };
  const script = (request) => {
    buckets.set(request.key, buckets.get(request.key) ?? LIMITERS.bucket(perSecond));
    const waitMs = request.model === "one" ? buckets.get(request.key)(1, clock.now()) : 0;
    if (waitMs === 0) return worker(steps)(request);
    counts.refused += 1;
    return faults.rateLimit({ retryAfterMs: Math.ceil(waitMs) });
  };
  const startedAt = clock.now();
  const scene = await stage({ script, clock, ...options });
  return { ...scene, counts, seconds: () => (clock.now() - startedAt) / 1000 };
}

test("three processes that are told nothing share an allowance, and spend no retries", async () => {
  const scene = await limited({ perSecond: 10, config: { lanes: { main: 8 }, retries: { rateLimitWaits: 1 } } });
  const { ledger } = scene.store;
  const runners = await many(3, (i) => {
    const records = { ...ledger.records, holder: async () => `process ${i}` };
    return scene.another({ store: { ...scene.store, ledger: { ...ledger, records } } });
  });
  const results = await many(300, (i) => runners[i % 3].run({ sessionId: `s${i}`, prompt: `Job ${i}.` }));
  expect(statuses(results)).toEqual(["completed"]);
  expect(scene.counts.refused).toBeLessThan(60);
  expect(scene.seconds()).toBeLessThan(66);
  expect((await scene.runner.limits()).gates).toMatchObject([{ model: "main/one", source: "refusals", waiting: 0 }]);
});

test("every key is used, and a session keeps its own", async () => {
  const scene = await limited({ perSecond: 10, keys: 2, steps: 3, main: paced({ requestsPerMinute: 600 }) });
  const results = await many(60, (i) => scene.run({ sessionId: `s${i}`, prompt: `Job ${i}.` }));
  expect([statuses(results), scene.counts.refused]).toEqual([["completed"], 0]);
  expect(scene.seconds()).toBeLessThan(14);
  const pairs = new Set(scene.requests.map(({ messages, key }) => `${messages[0].text} ${key}`));
  expect(pairs.size).toBeLessThan(60 * 1.2);
});

test("a limit on tokens spaces large calls further apart than small ones", async () => {
  const scene = await stage({ script: () => "Hello.", main: paced({ tokensPerMinute: 60_000 }) });
  await scene.run({ sessionId: "large", prompt: "word ".repeat(8_000) });
  await many(2, (i) => scene.run({ sessionId: `small${i}` }));
  const [afterLarge, afterSmall] = scene.gaps();
  expect(afterLarge / scene.requests[0].tokens).toBeCloseTo(1, 1);
  expect(afterSmall).toBeLessThan(100);
});

test("the provider's headers set the pace, and a run below them never touches the store", async () => {
  const headers = { "x-ratelimit-limit-requests": "120", "x-ratelimit-remaining-requests": "1" };
  const adapter = async (_request, observer) => {
    observer.onHeaders(headers);
    return { reply: { content: [{ type: "text", text: "Hello." }], finish: "stop" } };
  };
  const scene = await stage({ main: { provider: { adapter } } });
  for (let i = 0; i < 3; i++) await Promise.all([scene.run(), scene.wait(1_000)]);
  expect(await scene.store.ledger.records.list("gate")).toEqual([]);
  const startedAt = scene.clock.now();
  await many(11, (i) => scene.run({ sessionId: `s${i}` }));
  expect((scene.clock.now() - startedAt) / 1000).toBeCloseTo(5, 0);
  expect((await scene.runner.limits()).gates).toMatchObject([{ requestsPerMinute: 120, source: "headers" }]);
});

test("users go before background runs, tenants take turns, and a wait holds no lane", async () => {
  const scene = await stage({
    script: () => "Hello.",
    main: paced({ requestsPerMinute: 60 }),
    config: { lanes: { main: 2 } },
  });
  const bulk = many(20, (i) => scene.run({ sessionId: `b${i}`, tenant: "bulk", trigger: "background" }));
  await scene.wait(1_500);
  const small = scene.run({ sessionId: "small", tenant: "small", trigger: "background", prompt: "Small." });
  await Promise.all([scene.run({ sessionId: "user", tenant: "bulk", prompt: "User." }), small, bulk]);
  const placeOf = (text) => scene.requests.findIndex((request) => request.text.includes(text));
  expect([placeOf("User."), placeOf("Small.")]).toEqual([2, 4]);
});

test("a wait is an event, an item of the timeline and a figure of the report, and an abort ends it", async () => {
  const scene = await stage({ script: () => "Hello.", main: { rateLimit: { requestsPerMinute: 6 } } });
  await scene.run({ sessionId: "first" });
  const aborted = scene.runner.start({ prompt: "Never mind." });
  const waiting = scene.run();
  await scene.wait(1_000);
  expect((await scene.runner.limits()).gates).toMatchObject([{ requestsPerMinute: 6, source: "config", waiting: 2 }]);
  aborted.abort();
  expect(statuses([await aborted.result, await waiting])).toEqual(["aborted", "completed"]);
  expect(scene.requests).toHaveLength(2);
  const { runId } = await waiting;
  const events = scene.events.filter((event) => event.runId === runId && event.type.startsWith("gate."));
  expect(events).toMatchObject([{ type: "gate.wait", cause: "rate", model: "main/one" }, { type: "gate.end" }]);
  const { items } = timelineOf((await scene.runner.sessions.read("s")).entries).runs[0];
  expect(items.find(({ kind }) => kind === "wait")).toMatchObject({ reason: "gate", waitMs: events[1].waitedMs });
  expect(events[1].waitedMs).toBeGreaterThan(10_000);
});

test("runs that would wait too long take the fallback, and the others stay", async () => {
  const scene = await stage({ script: () => "Hello.", main: paced({ requestsPerMinute: 60 }), spare: {} });
  const results = await many(30, (i) => scene.run({ sessionId: `s${i}` }));
  const moved = results.filter(({ model }) => model === "spare/two");
  expect(statuses(results)).toEqual(["completed"]);
  expect(Math.abs(moved.length - 20)).toBeLessThanOrEqual(2);
  expect(moves(moved[0])).toEqual(["rate_limit → next_model"]);
  expect(Math.max(...results.map(({ durationMs }) => durationMs))).toBeLessThan(13_000);
});

test("a provider that refuses everyone stops them after maxOutageMs, and is named as the cause", async () => {
  const scene = await stage({
    script: () => faults.rateLimit({ retryAfterMs: 20 }),
    config: { retries: { maxOutageMs: 60_000 } },
  });
  const results = await many(100, (i) => scene.run({ sessionId: `s${i}` }));
  expect(statuses(results)).toEqual(["rate_limit"]);
  expect(results[99].message).toMatch(/refused every run's requests for 6\d s/);
  expect(scene.requests.length).toBeLessThan(100);
});

test("one run that is always refused stops, and slows nobody", async () => {
  const script = ({ text }) => (text.includes("Odd.") ? faults.rateLimit() : { text: "Hello.", delayMs: 1_000 });
  const scene = await stage({ script });
  const odd = scene.run({ sessionId: "odd", prompt: "Odd." });
  const others = [];
  for (let i = 0; i < 20; i++) others.push(await scene.run({ sessionId: `s${i}`, prompt: `Job ${i}.` }));
  expect(others.map(({ durationMs }) => durationMs)).toEqual(others.map(() => 1_000));
  const { reason, recoveries } = await odd;
  expect(reason).toBe("rate_limit");
  expect(recoveries.length).toBeGreaterThan(3);
});

test("a gate whose store is away goes on from memory, and leaks no place", async () => {
  const scene = await stage({ script: () => ({ text: "Hello.", delayMs: 100 }), main: paced({ concurrent: 1 }) });
  const { records } = scene.store.ledger;
  const { update } = records;
  const running = many(5, (i) => scene.run({ sessionId: `s${i}` }));
  await scene.wait(50);
  records.update = () => Promise.reject(new Error("away"));
  expect(statuses(await running)).toEqual(["completed"]);
  expect(Math.min(...scene.gaps())).toBeGreaterThanOrEqual(100);
  records.update = update;
  expect(await scene.run()).toMatchObject({ status: "completed", durationMs: 100 });
});

test("a reset opens a gate that refusals have closed, and a long wait there is one row from its first second", async () => {
  let isRefusing = true;
  const script = () => (isRefusing ? faults.rateLimit({ retryAfterMs: 40_000 }) : "Done.");
  const { runner, clock } = await stage({ script });
  const crowd = many(4, (i) => runner.run({ prompt: `Job ${i}` }));
  await sleep(clock, 1_000);
  const late = runner.run({ sessionId: "late", prompt: "Me too." });
  const waits = async () =>
    timelineOf((await runner.sessions.read("late")).entries).runs[0].items.filter(({ kind }) => kind === "wait");
  await sleep(clock, 5_000);
  expect(await waits()).toEqual([expect.objectContaining({ reason: "gate", ownMs: 1_050 })]);

  isRefusing = false;
  expect(await runner.keys.reset({ provider: "other" })).toBe(0);
  expect(await runner.keys.reset()).toBeGreaterThan(0);
  expect((await late).durationMs).toBeLessThan(7_000);
  const [wait, ...more] = await waits();
  expect([wait.waitMs >= 5_000, wait.ownMs, more]).toEqual([true, wait.waitMs, []]);
  await crowd;
});
