import fc from "fast-check";
import { expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";

const succeedAt = (last, maxIterations) =>
  policy.executeBoundedRetryLoop({
    maxIterations,
    executeIteration: async ({ iteration }) =>
      iteration === last ? { kind: "return", result: iteration } : { kind: "continue" },
    onRetryLimit: (limit) => limit,
  });

test("the loop ends with a result or at its cap", async () => {
  expect(await succeedAt(3, 3)).toBe(3);
  expect(await succeedAt(4, 3)).toEqual({ iterations: 3, maxIterations: 3 });
  expect(await succeedAt(1, 0)).toEqual({ iterations: 0, maxIterations: 0 });
  expect(await succeedAt(1, Number.NaN)).toMatchObject({ iterations: 0 });
});

test("a throw goes to the caller", async () => {
  const loop = { maxIterations: 2, executeIteration: () => Promise.reject(new Error("boom")), onRetryLimit: () => 0 };
  await expect(policy.executeBoundedRetryLoop(loop)).rejects.toThrow("boom");
});

test("the cap grows with the candidates", () => {
  const caps = [0, 1, 2, 5.9, 17, Number.NaN, Infinity].map((candidateCount) =>
    policy.resolveScaledRetryIterations({ candidateCount }),
  );
  expect(caps).toEqual([32, 32, 40, 64, 160, 32, 160]);
  expect(policy.resolveScaledRetryIterations({ candidateCount: 9, minIterations: 5, maxIterations: 2 })).toBe(5);
});

test("for any numbers the cap is a whole number from 1", () => {
  const n = fc.oneof(fc.double(), fc.constantFrom(Number.NaN, Infinity, -Infinity, 0));
  const input = fc.record({
    candidateCount: n,
    baseIterations: n,
    perCandidateIterations: n,
    minIterations: n,
    maxIterations: n,
  });
  const isBounded = (cap) => Number.isInteger(cap) && cap >= 1;
  fc.assert(
    fc.property(input, (numbers) => isBounded(policy.resolveScaledRetryIterations(numbers))),
    { seed: 6, numRuns: 1000 },
  );
});
