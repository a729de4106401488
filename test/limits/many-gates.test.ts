import { expect, test } from "vitest";
import { systemClock } from "../../src/core/clock.ts";
import { passGates } from "../../src/loop/admission/gates.ts";
import { Limiter } from "../../src/loop/admission/limiter.ts";

const KEYS = 2_100;

test("more keys at once than a runner keeps gates for all get through, with one look at the store each", async () => {
  let reads = 0;
  // A look too many is never answered, so that a loop ends in a timeout.
  const records = { read: () => new Promise((resolve) => ++reads <= KEYS && setImmediate(resolve)) };
  const run = { limiter: new Limiter(records, systemClock) };
  const model = { ref: "p/m", id: "m", provider: { name: "p" } };
  const approach = (at) => ({ id: `c${at}`, target: { model, key: { id: `k${at}` }, promptTokens: 1 } });
  const passed = await Promise.all(Array.from({ length: KEYS }, (_, at) => passGates(run, approach(at))));
  expect(passed.filter(({ grant }) => grant)).toHaveLength(KEYS);
  expect(reads).toBe(KEYS);
});
