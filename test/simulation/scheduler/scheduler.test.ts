import { describe, expect, test } from "vitest";
import { describeFailure, withEveryCrash } from "../simulate.ts";
import { simulateScheduler } from "./simulate.ts";

const SLOW = { timeout: 600_000 };
const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);
const failuresIn = (outcomes) => outcomes.filter(({ problems }) => problems.length > 0).map(describeFailure);

async function sweep(seed, variation) {
  const outcomes = [];
  for await (const outcome of withEveryCrash((crash) => simulateScheduler(seed, crash, variation)))
    outcomes.push(outcome);
  return outcomes;
}

const step = { kind: "step", ms: 100, replaySafe: false, throws: false };
const waitForPayment = { kind: "signal", name: "paid" };
const task = (id, tool, more) => ({
  id,
  tool,
  ms: 100,
  actions: [],
  children: [],
  verdict: "approve",
  answerMs: 0,
  ...more,
});
const message = (id, tasks, more) => ({ id, tasks, afterMs: 10, mode: "followup", whilePaused: "wait", ...more });

function session(id, messages, signals = []) {
  const place = (each) => ({ ...each, sessionId: id, children: each.children.map(place) });
  return { id, signals, messages: messages.map((each) => ({ ...each, sessionId: id, tasks: each.tasks.map(place) })) };
}

/** A whole plan, so that no seed adds to it. */
function planOf(sessions, more) {
  const calm = { approvalMs: null, isImpatient: false, isWordy: false, deploys: [], faults: [] };
  return { workers: 1, lanes: 4, storeMs: 5, restartMs: 1_000, ...calm, sessions, ...more };
}

const refund = planOf([
  session(
    "refund",
    [
      message("M1", [task("T2", "flow", { actions: [step, waitForPayment, step] })]),
      message("M3", [], { afterMs: 3_000, whilePaused: "answer" }),
      message("M4", []),
    ],
    [{ id: "S5", name: "paid", afterMs: 10_000, againMs: 500 }],
  ),
]);
const killer = planOf([
  session("killer", [message("M1", [task("T2", "crash", { ms: 1_000 })])]),
  session("neighbour", [message("M3", [task("T4", "flow", { actions: [{ ...step, ms: 5_000, replaySafe: true }] })])]),
]);

test("250 seeded jobs of stored runs keep every promise, and meet every kind of trouble", SLOW, async () => {
  const outcomes = [];
  for (const seed of seeds(250)) outcomes.push(await simulateScheduler(seed));

  expect(failuresIn(outcomes)).toEqual([]);
  expect(outcomes.flatMap(({ seen }) => [...seen])).toEqual(
    expect.arrayContaining([
      ...["openai-chat", "openai-responses", "anthropic", "gemini"],
      ...["mode followup", "mode collect", "mode steer", "mode steer_run", "mode interrupt", "aborted", "resume"],
      ...["decision: approve", "decision: change", "decision: deny", "approval timed out", "external result"],
      ...["signal came", "signal timed out", "timer timed out", "child's signal came", "child's approval came"],
      ...["a waiting call was shown to the model", "a call was reported with its steps"],
      ...["deploy: renamed steps", "blocked by unknown_agent", "blocked by crash_loop", "aborted by shutdown"],
      ...["crash before a write", "crash torn a write", "error after a write", "freeze", "takeover"],
    ]),
  );
});

test.each([1, 2])("a refund that waits survives a crash at each write, with %i workers", SLOW, async (workers) => {
  const outcomes = await sweep(workers, { plan: { ...refund, workers } });
  expect(outcomes.length).toBeGreaterThan(50);
  expect(failuresIn(outcomes)).toEqual([]);
});

test("a seed plays out the same way each time", SLOW, async () => {
  const trace = async () => {
    const lines = [];
    await simulateScheduler(3, undefined, { log: (line) => lines.push(line) });
    return lines;
  };
  const first = await trace();
  expect(first.length).toBeGreaterThan(10);
  expect(await trace()).toEqual(first);
});

test("a child agent that gets further between crashes does not put its parent in a crash loop", SLOW, async () => {
  const child = task("T3", "flow", { actions: Array(10).fill({ ...step, replaySafe: true }) });
  const faults = [10, 22, 34].map((write) => ({ write, kind: "crash", when: "after" }));
  const plan = planOf([session("parent", [message("M1", [task("T2", "delegate", { children: [child] })])])], {
    faults,
  });
  const { problems, seen, writes } = await simulateScheduler(1, undefined, { plan });
  expect(problems).toEqual([]);
  expect(writes.length).toBeGreaterThan(34);
  expect(seen).not.toContain("blocked by crash_loop");
});

describe("the simulation finds a broken rule:", SLOW, () => {
  const withInbox = (changes) => (store) => ({
    ...store,
    inbox: () => store.inbox().then((inbox) => ({ ...inbox, ...changes(inbox) })),
  });
  const withJobs = (alter) =>
    withInbox((inbox) => ({
      update: (sessionId, rule) => inbox.update(sessionId, (open, signals) => rule(alter(open), signals)),
    }));
  const withEntries = (alter) => (store) => ({
    ...store,
    async open(...args) {
      const journal = await store.open(...args);
      return { ...journal, append: (entries) => journal.append(alter(entries)) };
    },
  });
  const problemsOf = async (plan, wrapStore) => (await simulateScheduler(1, undefined, { plan, wrapStore })).problems;

  test("a step that begins before its start is stored", async () => {
    const wrapStore = withEntries((entries) => entries.filter(({ type }) => type !== "step.start"));
    const outcomes = await sweep(1, { plan: refund, wrapStore });
    expect(outcomes.flatMap(({ problems }) => problems)).toContain("a step was repeated");
  });

  test("a signal that is stored and wakes nobody", async () => {
    const wrapStore = withInbox((inbox) => ({
      update: (sessionId, rule) =>
        inbox.update(sessionId, (...seen) => {
          const change = rule(...seen);
          return change.addSignal ? { ...change, jobs: [] } : change;
        }),
    }));
    expect(await problemsOf(refund, wrapStore)).toContain("a wake-up was lost: signal");
  });

  test("a message that is acknowledged, and left out of the journal", async () => {
    const wrapStore = withEntries((entries) => entries.filter(({ type }) => type !== "steer"));
    expect(await problemsOf(refund, wrapStore)).toContain("a message was lost");
  });

  test("messages that are taken last first", async () => {
    const plan = planOf([
      session("line", [message("M1", [task("T2", "send", { ms: 1_000 })]), message("M3", []), message("M4", [])]),
    ]);
    expect(await problemsOf(plan)).toEqual([]);
    expect(
      await problemsOf(
        plan,
        withJobs((open) => open.toReversed()),
      ),
    ).toContain("a message overtook an earlier one");
  });

  test("a model that is told that a call which ran did not", async () => {
    const content = [{ type: "text", text: "Not run." }];
    const lie = (entry) => (entry.type === "tool.end" ? { ...entry, message: { ...entry.message, content } } : entry);
    const problems = await problemsOf(
      refund,
      withEntries((entries) => entries.map(lie)),
    );
    expect(problems).toContain("the model was told that a call which ran did not");
  });

  test("crashes that are not counted, or are counted against every run", async () => {
    expect(await problemsOf(killer)).toEqual([]);
    const forgetting = withJobs((open) => open.map((job) => ({ ...job, crashes: undefined })));
    expect(await problemsOf(killer, forgetting)).toContain("the runs ran away");
    const blaming = withJobs((open) => open.map((job) => ({ ...job, crashes: job.crashes && 3 })));
    expect(await problemsOf(killer, blaming)).toContain("a neighbour was blamed for a crash");
  });
});
