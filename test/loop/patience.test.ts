// Runs that could have finished by waiting must not give up.
import { expect, test } from "vitest";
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
