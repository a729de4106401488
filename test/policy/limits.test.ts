import { describe, expect, test } from "vitest";
import {
  createAccount,
  createGate,
  drawOnAccount,
  lapseAccount,
  passGate,
  readRateHeaders,
  serveLine,
  settleAccount,
  settleGate,
} from "../../packages/policy/src/index.ts";
import { drain, HINTS, LIMITERS, seeded } from "./providers-with-limits.ts";

const COUNT = 2_000;

describe("a gate that is told nothing", () => {
  const cases = [3, 10, 30, 100].flatMap((rate) => Object.keys(HINTS).map((hint) => [rate, hint]));

  test.each(cases)("finds a bucket of %i a second, with hints: %s", (rate, hint) => {
    const { seconds, refused } = drain({ count: COUNT, limiter: LIMITERS.bucket(rate), hint: HINTS[hint] });
    expect((COUNT - rate) / rate / seconds).toBeGreaterThan(0.9);
    expect(refused / COUNT).toBeLessThan(0.05);
  });

  test.each([
    ["bucket", 60],
    ["sliding", 1],
    ["sliding", 10],
    ["fixed", 1],
    ["fixed", 60],
  ])("keeps near a %s limit over %i s", (kind, window) => {
    const { seconds, refused } = drain({ count: COUNT, limiter: LIMITERS[kind](3, window) });
    expect((COUNT - 3 * window) / 3 / seconds).toBeGreaterThan(0.85);
    expect(refused / COUNT).toBeLessThan(0.06);
  });

  test.each(["Limit reached for tokens per min.", "Slow down."])("finds a limit on tokens from: %s", (message) => {
    const sizes = { byTokens: true, tokensOf: (random) => 200 + 1_600 * random() };
    const { seconds, refused } = drain({ count: COUNT, limiter: LIMITERS.bucket(20_000), message, ...sizes });
    expect(COUNT / 20 / seconds).toBeGreaterThan(0.9);
    expect(refused / COUNT).toBeLessThan(0.05);
  });

  test("follows a limit that is raised tenfold, or cut to a tenth", () => {
    for (const [before, after] of [
      [10, 100],
      [100, 10],
    ]) {
      const limiters = [LIMITERS.bucket(before), LIMITERS.bucket(after)];
      let accepted = 0;
      const limiter = (cost, now) => {
        const waitMs = limiters[Number(accepted >= 500)](cost, now);
        if (waitMs === 0) accepted += 1;
        return waitMs;
      };
      const { seconds, refused } = drain({ count: COUNT, limiter });
      expect(seconds).toBeLessThan(500 / before + 1_500 / after + 60);
      expect(refused / COUNT).toBeLessThan(0.05);
    }
  });

  test("does not take a time with nothing to send for a lower rate", () => {
    const failure = { message: "" };
    let [gate, now] = [createGate(), 1e6];
    const call = (run, kind) => {
      for (;;) {
        const { state, grant, waitMs } = passGate(gate, { id: run, limit: {}, promptTokens: 1 }, "p", now);
        gate = grant ? settleGate(state, grant, { kind, run, runningSince: 0, failure, size: grant.size }, now) : state;
        if (grant) return;
        now += waitMs;
      }
    };
    const calls = (name) => {
      for (let i = 0; i < 25; i++) call(name + i, "answered");
    };
    for (const run of ["a", "b"]) call(run, "refused");
    calls("c");
    call("d", "refused");
    const before = gate.learnt.perMinute;
    calls("e");
    now += 3_000;
    calls("f");
    call("g", "refused");
    expect(gate.learnt.perMinute).toBeGreaterThan(0.8 * before);
  });

  test.each([
    { setBackMs: 0, runningMs: 5_000, learns: true },
    { setBackMs: 0, runningMs: 0, learns: false },
    { setBackMs: 3_600_000, runningMs: 0, learns: false },
  ])("learns only from runs that were refused side by side: %o", ({ setBackMs, runningMs, learns }) => {
    const refuse = (gate, run, now) => {
      const { state, grant } = passGate(gate, { id: run, limit: {}, promptTokens: 1 }, "p", now);
      const refusal = { kind: "refused", run, runningSince: now - runningMs, failure: { message: "" } };
      return settleGate(state, grant, refusal, now);
    };
    const gate = refuse(refuse(createGate(), "a", 1e9), "b", 1e9 + 1_000 - setBackMs);
    expect(gate.learnt !== undefined).toBe(learns);
  });

  test("keeps near a limit on tokens though both sides stand still a fifth of the time", () => {
    const sizes = { byTokens: true, tokensOf: (random) => 100 + 1_000 * random(), message: "tokens per min" };
    const { seconds, refused } = drain({ count: 4_000, limiter: LIMITERS.bucket(30_000), stallMs: 250, ...sizes });
    expect(4_000 / 50 / seconds).toBeGreaterThan(0.93);
    expect(refused / 4_000).toBeLessThan(0.05);
  });

  test("soon takes back a cut that came from requests which were slow to arrive", () => {
    const seeds = [1, 2, 3, 4, 5, 6].map((seed) => seed * 7_919);
    const times = seeds.map((seed) =>
      drain({ count: 500, limiter: LIMITERS.bucket(30), lagMs: 500, stallMs: 150, seed }),
    );
    const seconds = times.reduce((sum, time) => sum + time.seconds, 0) / seeds.length;
    expect(500 / 30 / (seconds + 1)).toBeGreaterThan(0.87);
  });

  test("recovers from a cut that was far too deep", () => {
    const [random, bucket] = [seeded(2), LIMITERS.bucket(10)];
    let requests = 0;
    const limiter = (cost, now) => (++requests > 64 && requests < 90 && random() < 0.4 ? 20 : bucket(cost, now));
    expect(drain({ count: 600, limiter }).seconds).toBeLessThan(60 + 90);
  });

  test.each([0.03, 0.1])("does not come to a halt when %f of its calls are refused at any pace", (share) => {
    for (const random of [1, 4, 5].map(seeded)) {
      expect(drain({ count: COUNT, limiter: () => (random() < share ? 20 : 0) }).seconds).toBeLessThan(100);
    }
  });
});

test.each([1, 10, 100])("a configured rate of %i a second is never refused", (rate) => {
  const { seconds, refused } = drain({
    count: 500,
    limiter: LIMITERS.bucket(rate),
    limit: { requestsPerMinute: rate * 60 },
  });
  expect(refused).toBe(0);
  expect(500 / rate / seconds).toBeGreaterThan(0.95);
});

test("a clock that is set back does not close a gate for that long", () => {
  const ask = { id: "a", limit: { requestsPerMinute: 60 }, promptTokens: 1 };
  const { state } = passGate(createGate(), ask, "p", 10_000_000);
  const earlier = passGate(state, ask, "p", 1_000);
  expect(passGate(earlier.state, ask, "p", 2_100)).toHaveProperty("grant");
});

test("headers give the allowances of a minute, and no others", () => {
  const now = Date.parse("2026-01-01T00:00:00Z");
  const three = (name, limit, remaining, reset) =>
    Object.fromEntries(
      Object.entries({ limit, remaining, reset }).map(([part, value]) => [name.replace("*", part), value]),
    );
  const read = (...parts) => readRateHeaders(Object.assign({}, ...parts), now);
  const tokens = three("x-ratelimit-*-tokens", "6000", "5900", "1s");

  expect(read(three("x-ratelimit-*-requests", "500", "499", "120ms"), tokens)).toEqual({
    requests: { perMinute: 500, room: 499 },
    tokens: { perMinute: 6_000, room: 5_900 },
  });
  const anthropic = (unit, limit) => three(`anthropic-ratelimit-${unit}-*`, limit, limit, "2026-01-01T00:00:02Z");
  expect(
    Object.keys(read(anthropic("input-tokens", "9"), anthropic("output-tokens", "8"), anthropic("tokens", "17"))),
  ).toEqual(["input", "output"]);
  expect(read(three("x-ratelimit-*-requests", "1000", "998", "2m59.56s"), tokens)).not.toHaveProperty("requests");
  expect(read(three("x-ratelimit-*-req-minute", "60", "59"))).toEqual({ requests: { perMinute: 60, room: 59 } });
  expect(read(three("x-ratelimit-*-requests-day", "14400", "1", "30"))).toBeUndefined();
  for (const limit of ["-1", "0", "", "many", "1e999"])
    expect(read(three("x-ratelimit-*-tokens", limit, "-1", "0"))).toBeUndefined();
});

test("an account is passed by one call at most, however calls overlap, settle and die", () => {
  for (let seed = 1; seed <= 300; seed++) {
    const random = seeded(seed);
    const allowance = { maxTokens: 1_000 };
    let account = createAccount();
    let open = [];
    let verdict;
    for (let call = 0; verdict?.reserved !== false; call++) {
      const [worst, holder] = [1 + Math.floor(random() * 200), `p${call % 3}`];
      const draw = {
        id: `c${call}`,
        allowance,
        worst: { costUsd: 0, tokens: worst },
        input: { costUsd: 0, tokens: 1 },
      };
      ({ state: account, grant: verdict } = drawOnAccount(account, draw, holder, 0));
      if (verdict?.reserved) open.push({ draw, holder });
      if (random() < 0.05)
        [account, open] = [lapseAccount(account, [holder], 0), open.filter((other) => other.holder !== holder)];
      for (const { draw: done } of random() < 0.4 ? open.splice(Math.floor(random() * open.length), 1) : []) {
        account = settleAccount(account, done, { costUsd: 0, tokens: Math.ceil(done.worst.tokens * random()) }, 0);
      }
      const atWorst = open.reduce((sum, held) => sum + held.draw.worst.tokens, account.spent.tokens);
      expect(atWorst, `seed ${seed}`).toBeLessThan(1_200);
    }
    expect(account.spent.tokens).toBeGreaterThanOrEqual(1_000);
  }
});

test.each([
  ["hour", "2026-12-31T23:00:00Z"],
  ["day", "2027-01-01T00:00:00Z"],
  ["month", "2027-01-01T00:00:00Z"],
])("a budget for each %s renews in UTC", (per, renewal) => {
  const amount = { costUsd: 1, tokens: 0 };
  const draw = { id: "a", allowance: { maxCostUsd: 1, per }, worst: amount, input: amount };
  const [now, renewsAt] = [Date.parse("2026-12-31T22:30:00Z"), Date.parse(renewal)];
  const spent = settleAccount(drawOnAccount(createAccount(), draw, "p", now).state, draw, amount, now);
  expect(drawOnAccount(spent, draw, "p", renewsAt - 1).grant).toMatchObject({ reserved: false, renewsAt });
  expect(drawOnAccount(spent, draw, "p", renewsAt).grant).toEqual({ reserved: true });
});

test("a call is charged once however often it is settled, whether or not its reservation lapsed", () => {
  const tokens = (count) => ({ costUsd: 0, tokens: count });
  const draw = { id: "a", allowance: { maxTokens: 1_000 }, worst: tokens(500), input: tokens(10) };
  const { state } = drawOnAccount(createAccount(), draw, "p", 0);
  for (const account of [state, lapseAccount(state, ["p"], 0)]) {
    const settled = settleAccount(account, draw, tokens(110), 0);
    expect([settled, settleAccount(settled, draw, tokens(110), 0)]).toEqual(
      Array(2).fill({ spent: tokens(110), reserved: {} }),
    );
  }
  const other = { ...draw, id: "b" };
  const later = drawOnAccount(lapseAccount(state, ["p"], 0), other, "q", 86_400_000).state;
  expect(settleAccount(later, other, tokens(1), 86_400_000).lapsed).toBeUndefined();
});

test("processes take turns, users go first, and one that has gone is passed over", () => {
  let line = { state: 0, waiting: [] };
  const admit = (free) => (free > 0 ? { state: free - 1, grant: true } : { state: free, waitMs: 20 });
  const visit = (holder, now, free, priority = 1) => {
    const asks = [{ priority }, { priority }];
    const served = serveLine({ ...line, state: line.state + free }, { holder, now, asks, count: 9, admit });
    line = served.line;
    return served.grants.length;
  };
  expect([
    visit("a", 0, 0),
    visit("b", 1, 0),
    visit("b", 2, 1),
    visit("a", 3, 0),
    visit("a", 4, 1),
    visit("b", 5, 0),
  ]).toEqual([0, 0, 0, 1, 0, 1]);
  expect([visit("user", 6, 1, 0), visit("a", 7, 1), visit("a", 500, 0)]).toEqual([1, 0, 1]);
});
