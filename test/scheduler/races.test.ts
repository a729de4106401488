import { expect, test } from "vitest";
import { calling, DAY, desk, durable, refund } from "../waits/desk.ts";

test("a runner that is closed while its worker starts does close", async () => {
  const { another } = await desk([]);
  const runner = await another();
  await expect(Promise.all([runner.work(), runner.close()])).resolves.toHaveLength(2);
});

test("a resume that meets an abort is refused, and does not spin", async () => {
  const { ask, runner, store, outcome } = await desk([refund([])], calling(["refund", { amount: 4 }]));
  const run = await ask();
  const { read } = store;
  let [reads, liveReads] = [0, 0];
  store.read = async (id, options) => {
    if (++reads > 100) throw new Error("It spins.");
    // The resume's second reading is its last before it writes.
    if (options?.live && ++liveReads === 2) await runner.runs.abort(run.runId);
    return read(id, options);
  };
  await expect(runner.runs.resume(run.runId)).rejects.toMatchObject({ kind: "conflict" });
  expect((await outcome(run)).status).toBe("aborted");
});

test("runs that wake together open no more sessions than their lane is wide", async () => {
  const tool = durable((_, { sleep }) => sleep("nap", DAY));
  const { ask, outcome, deploy, store } = await desk([tool], undefined, { config: { lanes: { main: 2 } } });
  const runs = await Promise.all(Array.from({ length: 12 }, (_, i) => ask({ sessionId: `s${i}` })));
  const { open } = store;
  let [held, most] = [0, 0];
  store.open = async (...given) => {
    const journal = await open(...given);
    most = Math.max(most, ++held);
    const close = journal.close.bind(journal);
    journal.close = () => close().then(() => void held--);
    return journal;
  };
  await deploy(undefined, 2 * DAY);
  for (const run of runs) expect((await outcome(run)).status).toBe("completed");
  expect(most).toBe(2);
});

test.each([
  [2, "blocked"],
  [5, "completed"],
])("an agent's `maxCrashes` of %i holds for a run that has been through a wait", async (maxCrashes, status) => {
  const tool = durable((_, { sleep }) => sleep("nap", DAY));
  const { ask, outcome, deploy, store } = await desk([tool], undefined, { agent: { retries: { maxCrashes } } });
  const run = await ask();
  const crashed = { state: "running", wakeAt: undefined, crashes: maxCrashes === 2 ? 1 : 2, retrying: true };
  await (await store.inbox()).update("s", ([job]) => ({ jobs: [{ ...job, ...crashed }] }));
  await deploy(undefined, 2 * DAY);
  expect((await outcome(run)).status).toBe(status);
});

test("a session's unread signals are deleted with it, by a runner that has done nothing else", async () => {
  const { ask, runner, another, store } = await desk([], ["Done."]);
  await ask();
  await runner.signal({ sessionId: "s", name: "paid", payload: "private" });
  await (await another()).sessions.delete("s");
  expect(await store.signals("s")).toEqual([]);
});

test("a run that is aborted while it waits for its lane is listed as one that never began", async () => {
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const tool = { name: "hold", execute: () => held };
  const { submit, runner, clock } = await desk([tool], calling(["hold", {}]), { config: { lanes: { main: 1 } } });
  const first = await submit({ sessionId: "a" });
  await clock.advance(100);
  const second = await submit({ sessionId: "b" });
  await clock.advance(100);
  for (const { runId } of [second, first]) await runner.runs.abort(runId);
  release("done");
  await clock.advance(100);
  expect(await runner.runs.summary(second.runId)).toMatchObject({ status: "aborted", unbegun: true });
  expect((await runner.runs.summary(first.runId)).unbegun).toBeUndefined();
});
