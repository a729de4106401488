import { describe, expect, test } from "vitest";
import { agentTool } from "../../src/index.ts";
import { calling, DAY, desk, durable, resultsOf } from "./desk.ts";

const shipping = (log, more = {}) =>
  durable(async (_, { step, sleep }) => {
    const box = await step("pack", () => log.push("pack"));
    await sleep("cool-off", 3 * DAY);
    return step("send", () => `sent box ${box} as number ${log.push("send")}`);
  }, more);

describe("a durable tool", () => {
  test("sleeps for three days, which count against no limit", async () => {
    const log = [];
    const { ask, outcome, clock, requests } = await desk([shipping(log)], undefined, {
      agent: { limits: { maxDurationMs: 1000 }, timeouts: { toolMs: 1000 } },
    });
    const run = await ask();
    const waits = [{ kind: "timer", name: "cool-off", until: clock.now() + 3 * DAY }];
    expect(run).toMatchObject({ status: "paused", reason: "waiting", waits });
    await clock.advance(3 * DAY - 1);
    expect(log).toEqual(["pack"]);
    await clock.advance(1);
    expect([log, (await outcome(run)).text, requests.length]).toEqual([["pack", "send"], "sent box 1 as number 2", 2]);
  });

  test("whose timer came due while nothing ran goes on at the next start", async () => {
    const { ask, outcome, deploy } = await desk([shipping([])]);
    const run = await ask();
    await deploy(undefined, 5 * DAY);
    expect((await outcome(run)).text).toBe("sent box 1 as number 2");
  });

  test("gets a step's stored error again, with its name and code", async () => {
    let tries = 0;
    const caught = [];
    const tool = durable(async (_, { step, sleep }) => {
      const fail = () => Promise.reject(Object.assign(new RangeError(`no ${++tries}`), { code: "E_LOW" }));
      await step("pay", fail).catch(({ name, code, message }) => caught.push([name, code, message].join()));
      await sleep("later", 10);
      return "over";
    });
    const { ask, clock } = await desk([tool]);
    await ask();
    await clock.advance(10);
    expect(caught).toEqual(["RangeError,E_LOW,no 1", "RangeError,E_LOW,no 1"]);
  });

  test("lets a running step finish before it is suspended, and runs no finally", async () => {
    const log = [];
    const tool = durable(async (_, { step, waitFor }) => {
      try {
        const slow = () => staged.wait(500).then(() => log.push("slow"));
        return await Promise.all([waitFor("go"), step("slow", slow).then(() => step("next", () => log.push("next")))]);
      } finally {
        log.push("finally");
      }
    });
    const staged = await desk([tool]);
    const run = await staged.ask();
    expect([run.status, log]).toEqual(["paused", ["slow", "next"]]);
    await staged.runner.signal({ sessionId: "s", name: "go", payload: "now" });
    expect([(await staged.outcome(run)).text, log]).toEqual(['["now",2]', ["slow", "next", "finally"]]);
  });

  test("takes the same side of a race in every replay", async () => {
    const log = [];
    const tool = durable(async (_, { step, waitFor }) => {
      const winner = await Promise.race([waitFor("yes"), waitFor("no")]);
      await step(winner, () => log.push(winner));
      return waitFor("end");
    });
    const { ask, outcome, runner } = await desk([tool]);
    const run = await ask();
    for (const name of ["no", "yes", "end"]) {
      await runner.signal({ sessionId: "s", name, payload: name });
      await outcome(run);
    }
    expect([(await outcome(run)).text, log]).toEqual(["end", ["no"]]);
  });

  test("waits beside the other calls of its reply, which run once", async () => {
    const script = (request) =>
      request.index ? resultsOf(request).join(" | ") : { calls: [{ name: "job" }, { name: "count" }] };
    let count = 0;
    const { ask, outcome, clock } = await desk([shipping([]), { name: "count", execute: () => ++count }], script);
    const run = await ask();
    expect([run.status, count]).toEqual(["paused", 1]);
    await clock.advance(3 * DAY);
    expect((await outcome(run)).text).toBe("sent box 1 as number 2 | 1");
  });

  test.each([
    ["a Date", (_, { step }) => step("s", () => ({ on: new Date() })), /step "s" ran.* on is of the kind Date/],
    ["a large value", (_, { step }) => step("s", () => "x".repeat(1_000_001)), /over 1000000 characters/],
    ["a negative time", (_, { sleep }) => sleep("nap", -1), /from 0 to 100 years, and is -1/],
    ["no name", (_, { sleep }) => sleep(500, 500), /needs a name/],
  ])("that gives %s is told what is wrong", async (_, execute, message) => {
    expect((await (await desk([durable(execute)])).ask()).text).toMatch(message);
  });
});

describe("a deploy under a waiting run", () => {
  test("may add steps after those that have run", async () => {
    const log = [];
    const { ask, outcome, deploy } = await desk([shipping(log)]);
    const run = await ask();
    const longer = durable(async (_, { step, sleep }) => {
      await step("pack", () => log.push("pack"));
      await step("label", () => log.push("label"));
      await sleep("cool-off", 9 * DAY);
      return "done";
    });
    await deploy([longer], 3 * DAY);
    expect([(await outcome(run)).text, log]).toEqual(["done", ["pack", "label"]]);
  });

  test.each([
    [
      "renames a step",
      (log) => [durable((_, { step }) => step("wrap", () => log.push("pack")))],
      /no longer has the step "pack"/,
    ],
    [
      "makes the tool plain",
      (log) => [{ name: "job", replaySafe: true, execute: () => log.push("pack") }],
      /finished: pack/,
    ],
    ["removes the tool", () => [], /finished: pack/],
  ])("that %s repeats nothing", async (_, toolsOf, told) => {
    const log = [];
    const { ask, outcome, deploy } = await desk([shipping(log)]);
    const run = await ask();
    await deploy(toolsOf(log), 3 * DAY);
    expect([(await outcome(run)).text, log]).toEqual([expect.stringMatching(told), ["pack"]]);
  });
});

describe("cancel", () => {
  const undoing = (log) => shipping(log, { cancel: (_, { steps, context }) => log.push({ steps, context }) });
  const undone = ["pack", { steps: { pack: 1 }, context: { user: "ann" } }];

  test("gets the finished steps of an aborted call, once, and the model hears of both", async () => {
    const log = [];
    const { ask, runner, requests } = await desk([undoing(log)]);
    const { runId } = await ask({ context: { user: "ann" } });
    expect((await runner.runs.abort(runId)).status).toBe("aborted");
    await ask();
    expect([log, resultsOf(requests.at(-1))]).toEqual([undone, [expect.stringMatching(/finished: pack.*undo/)]]);
  });

  test.each(["submit", "run"])("runs with the old context when %s replaces the run", async (method) => {
    const log = [];
    const { runner, clock } = await desk([undoing(log)]);
    for (const user of ["ann", "bob"]) {
      await runner[method]({ agent: "desk", sessionId: "s", prompt: "Go.", context: { user }, whilePaused: "replace" });
      await clock.advance(1);
    }
    expect(log).toEqual(undone);
  });

  test("is not called when the runner closes", async () => {
    const log = [];
    const { ask, deploy } = await desk([undoing(log)]);
    await ask();
    await deploy();
    expect(log).toEqual(["pack"]);
  });
});

describe("signals", () => {
  const collecting = durable((_, { waitFor }) => waitFor("paid", { timeoutMs: DAY }).then((got) => got ?? "too late"));

  test("count by when they came, not by when a worker looked", async () => {
    const { another, store, clock, runner, ask } = await desk([collecting]);
    const runs = [await ask(), await ask({ sessionId: "late" })];
    await runner.close();
    const web = await another({ store });
    await web.signal({ sessionId: "s", name: "paid", payload: "in time" });
    await clock.advance(2 * DAY);
    await web.signal({ sessionId: "late", name: "paid", payload: "in time" });
    await web.work();
    const texts = await Promise.all(runs.map(async ({ runId }) => (await web.runs.get(runId, { waitMs: 1000 })).text));
    expect(texts).toEqual(["in time", "too late"]);
  });

  test("reach a run that its caller resumes, and an id counts once for the whole session", async () => {
    const { runner } = await desk([collecting], (request) =>
      request.messages.at(-1).role === "tool" ? request.messages.at(-1).text : { calls: [{ name: "job" }] },
    );
    const signal = { sessionId: "s", name: "paid", payload: "five", id: "payment-1" };
    await runner.run({ agent: "desk", sessionId: "s", prompt: "Go." });
    expect(await runner.signal(signal)).toEqual({ repeated: false });
    expect((await runner.resume({ sessionId: "s" })).text).toBe("five");
    expect(await runner.signal(signal)).toEqual({ repeated: true });
    expect((await runner.run({ agent: "desk", sessionId: "s", prompt: "Again." })).reason).toBe("waiting");
  });

  test("that cannot be kept are refused", async () => {
    const { runner, ask } = await desk([collecting]);
    await ask();
    await expect(runner.signal({ sessionId: "nobody", name: "paid" })).rejects.toMatchObject({ kind: "not_found" });
    await expect(runner.signal({ sessionId: "s", name: "paid", payload: [1n] })).rejects.toThrow(/payload.*bigint/);
    await expect(runner.signal({ sessionId: "s", name: "" })).rejects.toThrow(/`name`/);
  });
});

describe("a child agent", () => {
  const script = (request) =>
    calling(request.tools.includes("clerk") ? ["clerk", { prompt: "Do it." }] : "job")(request);
  const clerk = (tool) => [agentTool({ name: "clerk", tools: [tool] })];

  test("waits through its parent, which gets its events", async () => {
    const log = [];
    const tool = durable(async (_, { step, sleep, waitFor }) => {
      await step("ask", () => log.push("ask"));
      await sleep("nap", DAY);
      return waitFor("paid");
    });
    const { ask, outcome, runner, clock } = await desk(clerk(tool), script);
    const run = await ask();
    expect(run.waits).toMatchObject([{ callId: expect.stringContaining("/"), kind: "timer", name: "nap" }]);
    await runner.signal({ sessionId: "s", name: "paid", payload: "five" });
    await clock.advance(DAY);
    expect([(await outcome(run)).text, log]).toEqual(["five", ["ask"]]);
    const ofChild = [];
    for await (const event of runner.runs.events(run.runId)) if (event.type === "child") ofChild.push(event.event);
    expect(ofChild).toContainEqual(expect.objectContaining({ type: "text.delta", text: "five" }));
  });

  test("undoes its steps when its parent is aborted, and is deleted with it", async () => {
    const log = [];
    const { ask, runner } = await desk(clerk(shipping(log, { cancel: () => log.push("undo") })), script);
    await runner.runs.abort((await ask()).runId);
    expect([log, (await runner.sessions.list()).map(({ status }) => status)]).toEqual([
      ["pack", "undo"],
      ["aborted", "aborted"],
    ]);
    await runner.sessions.delete("s");
    expect(await runner.sessions.list()).toEqual([]);
  });
});
