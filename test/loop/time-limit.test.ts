import { expect, test } from "vitest";
import { sleep } from "../../src/core/clock.ts";
import { createRunner } from "../../src/index.ts";
import { memoryStore, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

test("no request is sent when the time limit passes while it is being prepared", async () => {
  const clock = virtualClock();
  const transport = scriptedTransport({ clock, script: ["Too late."] });
  const hooks = { llm_input: () => sleep(clock, 200) };
  const runner = await createRunner({ config: transport.config, transport, clock, hooks, store: memoryStore() });

  const result = await runner.run({ prompt: "Go.", limits: { maxDurationMs: 100 } });

  expect(result).toMatchObject({ status: "blocked", reason: "budget" });
  expect(transport.requests).toEqual([]);
});
