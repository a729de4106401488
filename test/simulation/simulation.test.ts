import { expect, test } from "vitest";
import { crashAtEveryWrite, describeFailure, parseCrash, simulate } from "./simulate.ts";

const SLOW_MACHINE_MS = 600_000;
const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);
const failuresIn = (outcomes) => outcomes.filter(({ problems }) => problems.length > 0).map(describeFailure);

async function sweep(seed, variation) {
  const outcomes = [];
  for await (const outcome of crashAtEveryWrite(seed, variation)) outcomes.push(outcome);
  return outcomes;
}

test("200 seeded runs keep every promise, and meet every kind of trouble", { timeout: SLOW_MACHINE_MS }, async () => {
  const outcomes = [];
  for (const seed of seeds(200)) outcomes.push(await simulate(seed));

  expect(failuresIn(outcomes)).toEqual([]);
  expect(outcomes.flatMap(({ seen }) => [...seen])).toEqual(
    expect.arrayContaining([
      ...["openai-chat", "openai-responses", "anthropic", "gemini"],
      ...["remedy retry", "remedy wait", "remedy next_key", "remedy next_model", "remedy next_round", "remedy compact"],
      ...["recovery from idle_timeout", "recovery from empty_response", "recovery from output_limit"],
      ...["recovery from leaked_call", "recovery from repetition", "recovery from announced_action"],
      ...["remedy run_once", "remedy unquote", "remedy rename", "remedy separate"],
      ...["compaction by summary", "compaction by digest", "blocked by budget", "blocked by store_error"],
      ...["crash before a write", "crash after a write", "crash torn a write", "unknown outcome"],
      ...["steering", "paused by approval", "aborted", "aborted by shutdown", "child run"],
      ...["store outage", "clock set back", "clock set forward", "deploy: safer", "deploy: new schema"],
      expect.stringMatching(/^neighbour/),
    ]),
  );
});

test.each(seeds(4))("job %i survives a crash at each of its writes", { timeout: SLOW_MACHINE_MS }, async (seed) => {
  const outcomes = await sweep(seed);
  expect(outcomes.length).toBeGreaterThan(5);
  expect(failuresIn(outcomes)).toEqual([]);
});

test("a seed plays out the same way each time", async () => {
  const trace = async () => {
    const lines = [];
    await simulate(3, undefined, { log: (line) => lines.push(line) });
    return lines;
  };
  const first = await trace();
  expect(first.length).toBeGreaterThan(10);
  expect(await trace()).toEqual(first);
});

/** Says that a tool's start is durable while it is still in memory, where it waits for the next write. */
function withoutWriteAhead(store) {
  return {
    ...store,
    async open(...args) {
      const journal = await store.open(...args);
      const held = [];
      const append = async (entries) => {
        held.push(...entries);
        if (!entries.some(({ type }) => type === "tool.start")) await journal.append(held.splice(0));
      };
      return { ...journal, append };
    },
  };
}

test("without the write before a tool starts, the simulation finds a repeated effect and can replay it", async () => {
  const send = { id: "main#1", tool: "send", durationMs: 10, behaviour: "works" };
  const plan = { jobs: { main: [send] }, interventions: [], deploys: [] };
  expect(failuresIn(await sweep(1, { plan }))).toEqual([]);

  const broken = { plan, wrapStore: withoutWriteAhead };
  const found = (await sweep(1, broken)).find(({ problems }) => problems.length > 0);
  expect(found.problems).toContain("a side effect was repeated: main#1");

  const [, crash] = /^npm run simulate -- --runs 1 --seed 1 --crash (\S+) --trace$/.exec(found.replay);
  expect((await simulate(1, parseCrash(crash), broken)).problems).toEqual(found.problems);
});
