import { expect, onTestFinished, test } from "vitest";
import { sleep } from "../../src/core/clock.ts";
import { createRunner } from "../../src/index.ts";
import { memoryStore, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

const TEXT = "The quick brown fox jumps over the lazy dog.";

test("a worker that has just started keeps its runs' events for a reader who comes later", async () => {
  const clock = virtualClock();
  const transport = scriptedTransport({ script: [{ text: TEXT, gapMs: 100 }], clock });
  const options = { config: transport.config, env: {}, clock, transport, store: memoryStore() };
  const [before, after] = [await createRunner(options), await createRunner(options)];
  onTestFinished(() => Promise.all([before.close(), after.close()]));
  const { runId } = await clock.hold(before.submit({ prompt: "Go." }));

  await clock.hold(after.work());
  await sleep(clock, 450);
  let shown = "";
  for await (const event of after.runs.events(runId)) if (event.type === "text.delta") shown += event.text;
  expect(shown).toBe(TEXT);
});
