// A view that begins at a bookmark answers as one that reads the whole journal, wherever the bookmark was put.
import { afterEach, expect, test, vi } from "vitest";
import { sessionView } from "../../src/http/routes/session-view.ts";
import { timelineRoutes } from "../../src/http/routes/timeline.ts";
import { moveBookmark } from "../../src/runner/sessions/bookmark.ts";
import { overviewsOf } from "../../src/runner/sessions/overview.ts";
import { contextOf } from "../../src/runner/sessions/projection/plot.ts";
import { isForStep } from "../../src/runner/sessions/projection/queries.ts";
import { timelineOf } from "../../src/runner/sessions/timeline.ts";
import { memoryStore } from "../../src/store/memory.ts";
import { Dice } from "../simulation/dice.ts";
import { simulateScheduler } from "../simulation/scheduler/simulate.ts";
import { World as SchedulerWorld } from "../simulation/scheduler/world.ts";
import { simulate } from "../simulation/simulate.ts";
import { World } from "../simulation/world.ts";
import { madeUpJournal } from "./made-up-journal.ts";

const SLOW_MACHINE = { timeout: 600_000 };
const routeOf = (name) => async (call) =>
  (await timelineRoutes.find(({ path }) => path.endsWith(name)).handle(call)).json();
const VIEWS = { session: sessionView, runs: routeOf("/runs"), timeline: routeOf("/timeline") };

afterEach(() => vi.restoreAllMocks());

/** The answer as JSON. Each asking is the first of a process. */
async function ask(store, view, query, isAtWork) {
  const sessions = {
    overview: overviewsOf(store),
    list: async () => [{ id: "s", status: isAtWork ? "running" : "crashed" }],
  };
  const call = { id: "s", query, runner: { sessions, runs: { ofSession: async () => undefined } } };
  return JSON.parse(JSON.stringify(await VIEWS[view](call).catch(({ message }) => message)));
}

/** Writes the entries a few at a time, and views them after each. Counts the views that needed no whole reading. */
async function checkJournal(entries, dice, fromTail, { mostAtOnce = 6, mostKept = 8 } = {}) {
  const plain = memoryStore();
  let bookmark: Uint8Array | undefined;
  let wholeReadings = 0;
  const marked = {
    ...plain,
    bookmarks: {
      read: async () => bookmark,
      async write(_, bytes) {
        bookmark = bytes;
      },
    },
    read(id, options) {
      if (options.after === "") wholeReadings++;
      return plain.read(id, options);
    },
  };
  const journal = await plain.open("s", {});
  const keep = dice.between(1, mostKept);
  const now = vi.spyOn(Date, "now");
  for (let written = 0; written < entries.length; ) {
    const added = entries.slice(written, written + dice.between(1, mostAtOnce));
    await journal.append(added);
    written += added.length;
    now.mockReturnValue(added.at(-1).at + 500);
    if (dice.chance(0.5)) await moveBookmark(marked, "s", keep);
    const runIds = entries.slice(0, written).flatMap(({ runId }) => runId ?? []);
    for (const view of Object.keys(VIEWS)) {
      const query = {
        limit: dice.between(0, keep + 1),
        ...(dice.chance(0.2) && { offset: dice.between(0, written) }),
        ...(dice.chance(0.1) && { runId: dice.pick(runIds) }),
        ...(dice.chance(0.05) && { search: "e" }),
      };
      const isAtWork = dice.chance(0.5);
      wholeReadings = 0;
      const tail = await ask(marked, view, query, isAtWork);
      const where = `${view} ${JSON.stringify(query)} after ${written} entries, keeping ${keep}`;
      expect(tail, where).toEqual(await ask(plain, view, query, isAtWork));
      if (wholeReadings === 0 && tail.offset > 0) fromTail[view] = (fromTail[view] ?? 0) + 1;
    }
  }
  now.mockRestore();
}

async function journalsOf([play, { prototype }], seed) {
  const logging = vi.spyOn(prototype, "log");
  await play(seed);
  const store = logging.mock.contexts.at(-1).disk;
  logging.mockRestore();
  return Promise.all((await store.list()).map(async ({ id }) => (await store.read(id)).entries));
}

async function checkSeeds(count, journals, options?) {
  const fromTail = {};
  for (let seed = 1; seed <= count; seed++) {
    for (const entries of await journals(seed)) {
      await checkJournal(entries, new Dice(seed), fromTail, options).catch((error) => {
        error.message = `Seed ${seed}: ${error.message}`;
        throw error;
      });
    }
  }
  return fromTail;
}

test("so it is for simulated runs, with their faults, crashes, pauses and children", SLOW_MACHINE, async () => {
  const { session, timeline } = await checkSeeds(60, (seed) => journalsOf([simulate, World], seed));
  expect(Math.min(session, timeline)).toBeGreaterThan(200);
});

test("and for stored runs that wait, and whose workers die", SLOW_MACHINE, async () => {
  const fromTail = await checkSeeds(30, (seed) => journalsOf([simulateScheduler, SchedulerWorld], seed));
  expect(Math.min(fromTail.session, fromTail.timeline, fromTail.runs)).toBeGreaterThan(50);
});

test(
  "and where images leave, windows shrink, call ids return and a client rewrites history",
  SLOW_MACHINE,
  async () => {
    const journals = (seed) => [madeUpJournal(new Dice(seed), { steps: 50, stepsPerRun: 15 })];
    const { session, timeline } = await checkSeeds(25, journals);
    expect(Math.min(session, timeline)).toBeGreaterThan(200);
  },
);

test("and for a run so long that its plot is thinned, again and again", SLOW_MACHINE, async () => {
  const journals = (seed) => [madeUpJournal(new Dice(seed), { steps: 2_600 })];
  const { timeline } = await checkSeeds(2, journals, { mostAtOnce: 1_500, mostKept: 200 });
  expect(timeline).toBeGreaterThan(5);
});

test("a thinned plot has the fullest request of each stretch, and the cost up to the last", () => {
  const [run] = timelineOf(madeUpJournal(new Dice(1), { steps: 2_000 })).runs;
  const share = (tokens, window) => tokens / window;
  const fullest = Array.from({ length: 500 }, () => 0);
  for (const { step, contextTokens, contextWindow } of run.items.filter(isForStep)) {
    const stretch = Math.floor((step - 1) / 4);
    fullest[stretch] = Math.max(fullest[stretch], share(contextTokens, contextWindow));
  }
  const points = contextOf(run);
  expect(points.map(({ tokens, window }) => share(tokens, window))).toEqual(fullest);
  const paidFor = run.items.slice(0, run.items.findLastIndex(isForStep) + 1).filter((item) => "usage" in item);
  expect(points.at(-1).costUsd).toBeCloseTo(paidFor.length * 0.01, 6);
});
