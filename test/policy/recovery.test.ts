import * as policy from "@keelson/policy";
import fc from "fast-check";
import { describe, expect, test } from "vitest";

const { DEFAULT_RETRY_BUDGETS: budgets } = policy;
const MINUTE = 60_000;
const seeded = { seed: 4, numRuns: 500 };

describe("cooldowns", () => {
  const lengths = (reason, count) => {
    let cooldown;
    return Array.from({ length: count }, () => {
      const now = (cooldown?.until ?? 0) + 1;
      cooldown = policy.nextCooldown(cooldown, { reason }, now);
      return (cooldown.until - now) / MINUTE;
    });
  };

  test("they grow although each one has run out before the next failure", () => {
    expect(lengths("overloaded", 4)).toEqual([0.5, 1, 5, 5]);
    expect(lengths("billing", 7)).toEqual([10, 20, 40, 80, 160, 360, 360]);
  });

  test("many runs that meet one fault count once", () => {
    const first = policy.nextCooldown(undefined, { reason: "auth" }, 0);
    expect(policy.nextCooldown(first, { reason: "auth" }, 50)).toMatchObject({ failures: 1, until: first.until });
  });

  test("a stated wait is never shortened by a later failure", () => {
    const hour = policy.nextCooldown(undefined, { reason: "rate_limit", retryAfterMs: 60 * MINUTE }, 0);
    for (const retryAfterMs of [undefined, 1000]) {
      expect(policy.nextCooldown(hour, { reason: "rate_limit", retryAfterMs }, 10)).toMatchObject({
        until: 60 * MINUTE,
        stated: true,
      });
    }
  });
});

test("the breaker counts idle timeouts, forgets them on progress, and ignores other failures", () => {
  expect(policy.stepIdleTimeoutBreaker(4, { idleTimedOut: true })).toEqual({ count: 5, tripped: true });
  expect(policy.stepIdleTimeoutBreaker(4, { idleTimedOut: false })).toEqual({ count: 4, tripped: false });
  expect(policy.stepIdleTimeoutBreaker(4, { idleTimedOut: true, madeProgress: true })).toEqual({
    count: 0,
    tripped: false,
  });
});

describe("loop guards", () => {
  /** A letter is a step, and `|` a compaction. Gives each step's verdict by its first letter. */
  function verdicts(steps) {
    let guard = policy.createLoopGuard();
    return [...steps]
      .map((step) => {
        guard = step === "|" ? policy.observeCompaction(guard) : policy.observeToolStep(guard, step);
        return step === "|" ? step : { continue: ".", warn: "w", stop: "S" }[policy.judgeLoop(guard, budgets).action];
      })
      .join("");
  }

  test.each([
    ["aaaaaaaaaa", "....w....S"],
    ["aaaabaaaab", ".........."],
    ["abababababab", ".........w.."],
    ["aa|aaa", "..|..S"],
    ["|xaaa", "|...S"],
    ["|wxyzaaa", "|......."],
    ["|axayaz", "|......"],
  ])("%s gives %s", (steps, expected) => expect(verdicts(steps)).toBe(expected));
});

test("a cut never parts a call from its results, and keeps no more than half the window", () => {
  const message = fc.record({ role: fc.constantFrom("user", "assistant", "toolResult"), tokens: fc.nat(9000) });
  const property = fc.property(
    fc.array(message, { maxLength: 40 }),
    fc.integer({ min: 1000, max: 200_000 }),
    fc.nat(3),
    (messages, contextWindow, pressure) => {
      const cut = policy.chooseCompactionCut({ messages, contextWindow, keepRecentTokens: 20_000, pressure });
      expect(messages[cut]?.role).not.toBe("toolResult");
      expect(messages.slice(cut).reduce((sum, { tokens }) => sum + tokens, 0)).toBeLessThanOrEqual(contextWindow / 2);
    },
  );
  fc.assert(property, seeded);
});

test("whatever fails, the decisions come to a stop, and never shorten a wait on the same key", () => {
  const failure = fc.record({
    reason: fc.constantFrom(...Object.keys(policy.RECOVERY_TABLE).filter((reason) => reason !== "content_policy")),
    message: fc.constant(""),
    waitCanHelp: fc.constant(true),
    retryAfterMs: fc.option(fc.integer({ min: 1, max: 90_000 }), { nil: undefined }),
  });
  const property = fc.property(
    fc.array(failure, { minLength: 1, maxLength: 6 }),
    fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 3 }),
    (failures, keyCounts) => {
      const models = keyCounts.map((count, m) => ({
        ref: `m${m}`,
        keys: Array.from({ length: count }, (_, k) => ({ id: `k${k}` })),
      }));
      const request = { promptTokens: 900, contextWindow: 1000, canCompact: true };
      let streak = policy.createStreak();
      let now = 0;
      for (let attempts = 0; ; attempts++) {
        expect(attempts).toBeLessThan(56 * models.length);
        const common = { models, streak, budgets, now, random: 0.5 };
        const route = policy.chooseRoute({ ...common, current: "m0", sessionKeys: {}, avoid: {}, promptTokens: 900 });
        const failure = failures[attempts % failures.length];
        const decision = policy.decideRecovery({
          ...common,
          failure,
          request,
          key: route.key,
          model: models.find(({ ref }) => ref === route.model),
        });
        if (decision.action === "stop") return;
        const isOnlyKey = keyCounts[Number(route.model.slice(1))] === 1;
        if (decision.action === "wait" && isOnlyKey)
          expect(decision.waitMs).toBeGreaterThanOrEqual(failure.retryAfterMs ?? 2000);
        streak = policy.advanceStreak(streak, { ...route, at: now, failure, decision });
        now += decision.waitMs ?? 0;
      }
    },
  );
  fc.assert(property, seeded);
});
