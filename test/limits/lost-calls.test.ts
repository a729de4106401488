import { expect, test } from "vitest";
import { memoryStore } from "../../src/index.ts";
import { stage } from "../loop/stage.ts";

const DAY_MS = 86_400_000;

/** A store as a kill would leave it, with a call under way in the session `s`. */
async function killedInCall() {
  const store = memoryStore();
  const dying = await stage({ script: () => ({ text: "Late.", delayMs: 60_000 }) });
  dying.store.ledger.bill.begin = store.ledger.bill.begin;
  void dying.run({ prompt: "word ".repeat(1_000) });
  await dying.wait(1_000);
  const { header, entries } = await dying.store.read("s");
  const journal = await store.open("s", { createdAt: header.createdAt });
  await journal.append(entries);
  await journal.close();
  await dying.runner.close();
  return { store, clock: dying.clock };
}

test.each([
  ["a resume", (scene) => scene.resume()],
  ["a new run", (scene) => scene.run()],
  ["a compaction", (scene) => scene.runner.sessions.compact("s")],
  ["a compaction and a resume", (scene) => scene.runner.sessions.compact("s").then(() => scene.resume())],
])("the call that a crash cut off reaches the journal once, after %s", async (_, goOn) => {
  const scene = await stage({ script: () => "Done.", ...(await killedInCall()) });
  await scene.wait(DAY_MS);
  await goOn(scene);
  const { summary, runs } = await scene.runner.sessions.overview("s");
  const [listed] = await scene.runner.sessions.list();
  const { input } = await scene.runner.usage();
  expect([summary.usage.input, listed.usage.input]).toEqual([input, input]);
  expect(runs[0].items.filter(({ purpose }) => purpose === "crash")).toHaveLength(1);
  expect(Math.max(runs[0].durationMs, runs[0].result?.durationMs ?? 0)).toBeLessThan(1_000);
});
