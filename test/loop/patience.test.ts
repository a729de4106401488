// Runs that could have finished by waiting must not give up.
import { expect, test } from "vitest";
import { sleep } from "../../src/core/clock.ts";
import { createRunner } from "../../src/index.ts";
import { faults, memoryStore, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

test.each([
  ["revoked", faults.auth()],
  ["unpaid", faults.billing()],
  ["limited for an hour", faults.rateLimit({ retryAfterMs: 3_600_000 })],
])("a run returns to a rate-limited key when the other key is %s and the fallback is gone", async (_, otherKey) => {
  const clock = virtualClock();
  const transport = scriptedTransport({
    clock,
    keys: ["first-key", "second-key"],
    script: [faults.rateLimit({ retryAfterMs: 15_000 }), otherKey, faults.modelNotFound(), "Done."],
  });
  const spare = { ...transport.providerConfig, keys: ["first-key"] };
  const config = {
    ...transport.config,
    fallbacks: ["spare/model"],
    providers: { ...transport.config.providers, spare },
  };
  const runner = await createRunner({ config, transport, clock, store: memoryStore() });

  const result = await runner.run({ prompt: "Go." });

  expect(result).toMatchObject({ status: "completed", text: "Done.", model: transport.model });
  expect(result.durationMs).toBeGreaterThanOrEqual(15_000);
  expect(transport.requests.at(-1).key).toBe("first-key");
});

test("a key whose limit passed while another was being tried is used again", async () => {
  const clock = virtualClock();
  const transport = scriptedTransport({
    clock,
    keys: ["first-key", "second-key"],
    script: [faults.rateLimit({ retryAfterMs: 100 }), faults.cut({ delayMs: 5_000 }), faults.billing(), "Done."],
  });
  const runner = await createRunner({ config: transport.config, transport, clock, store: memoryStore() });

  expect(await runner.run({ prompt: "Go." })).toMatchObject({ status: "completed" });
  expect(transport.requests.map(({ key }) => key)).toEqual(["first-key", "second-key", "second-key", "first-key"]);
});

test("the time between a shutdown and a resume does not count towards `maxOutageMs`", async () => {
  const clock = virtualClock();
  const transport = scriptedTransport({ clock, script: [...Array(4).fill(faults.overloaded()), "Done."] });
  const options = { config: transport.config, transport, clock, store: memoryStore() };
  const first = await createRunner(options);
  await first.run({ sessionId: "s", prompt: "Go.", onEvent: ({ type }) => type === "recovery" && first.close() });
  await sleep(clock, 3_600_000);

  const second = await createRunner(options);
  expect(await second.resume({ sessionId: "s" })).toMatchObject({ status: "completed", text: "Done." });
});
