import { describe, expect, test } from "vitest";
import { defineTool, memoryStore } from "../../src/index.ts";
import { fold } from "../../src/loop/state/fold.ts";
import { call, faults, stage } from "./stage.ts";

const never = () => new Promise(() => {});
const calls = (...names) => ({ calls: names.map((name, i) => ({ name, args: name === "work" ? { step: i } : {} })) });
const results = (request) => request.messages.filter(({ role }) => role === "tool").map(({ text }) => text);

/** A store whose journal refuses the first batch that holds an entry of this type, and everything after it. */
function failingAt(store, type) {
  return {
    ...store,
    list: (options) => store.list(options),
    async open(...args) {
      const journal = await store.open(...args);
      let dead = false;
      return {
        header: journal.header,
        outputs: journal.outputs,
        takeEntries: () => journal.takeEntries(),
        assertHeld: () => journal.assertHeld(),
        close: () => journal.close(),
        async append(entries) {
          dead ||= entries.some((entry) => entry.type === type);
          if (dead) throw new Error("ENOSPC: no space left on device");
          await journal.append(entries);
        },
      };
    },
  };
}

test("a tool's context keeps its signal when it is copied or wrapped", async () => {
  const signals = [];
  const execute = (_, context) => {
    const forms = [context, { ...context }, Object.create(context), new Proxy(context, {})];
    signals.push(...forms.map(({ signal }) => signal));
  };
  const { another } = await stage({ script: [calls("look"), "Done."], tools: [defineTool({ name: "look", execute })] });
  await (await another()).run({ sessionId: "s", prompt: "Go." });
  expect(signals.map((signal) => signal instanceof AbortSignal && signal === signals[0])).toEqual(Array(4).fill(true));
});

describe("scheduling", () => {
  test("calls run side by side unless serial, and results keep the order of the calls", async () => {
    const log = [];
    const timed = (name, ms, serial) =>
      defineTool({
        name,
        serial,
        async execute() {
          log.push(`+${name}`);
          await wait(ms);
          log.push(`-${name}`);
          return name;
        },
      });
    const tools = [timed("slow", 50), timed("quick", 10), timed("alone", 5, true), timed("last", 10)];
    const { run, wait, requests } = await stage({ script: [calls("slow", "quick", "alone", "last"), "Done."], tools });
    await run();
    expect(log.join(" ")).toBe("+slow +quick -quick -slow +alone -alone +last -last");
    expect(results(requests[1])).toEqual(["slow", "quick", "alone", "last"]);
  });

  test("a tool that throws, or changes its arguments, harms nothing", async () => {
    const rude = defineTool({
      name: "rude",
      parameters: { type: "object" },
      execute(args) {
        args.n = 2;
        throw new Error("boom");
      },
    });
    const { run, requests } = await stage({ script: [call("rude", { n: 1 }), "Done."], tools: [rude] });
    await run();
    expect(requests[1].messages[1].calls[0].args).toEqual({ n: 1 });
    expect(results(requests[1])).toEqual(["The tool failed: boom"]);
  });

  test("a timeout aborts the tool; one that ignores it has an unknown outcome", async () => {
    const polite = defineTool({
      name: "polite",
      timeoutMs: 100,
      execute: (_, { signal }) => wait(1e6, signal).then(() => signal.throwIfAborted()),
    });
    const deaf = defineTool({ name: "deaf", timeoutMs: 100, execute: never });
    const { run, wait, requests } = await stage({ script: [calls("polite", "deaf"), "Done."], tools: [polite, deaf] });
    expect((await run({ timeouts: { graceMs: 400 } })).durationMs).toBe(500);
    expect(results(requests[1])).toEqual([
      expect.stringContaining("timed out after 100 ms and was stopped"),
      expect.stringContaining("Outcome unknown"),
    ]);
  });

  test("what a tool returns after its timeout is marked", async () => {
    const rows = defineTool({
      name: "rows",
      timeoutMs: 100,
      execute: (_, { signal }) => wait(1e6, signal).then(() => "half"),
    });
    const { run, wait, requests } = await stage({ script: [call("rows"), "Done."], tools: [rows] });
    await run();
    expect(results(requests[1])[0]).toMatch(/timed out.*half$/s);
  });

  test("the run's time limit ends a tool, and holds back the next until there is more", async () => {
    const slow = defineTool({ name: "slow", serial: true, execute: (_, { signal }) => wait(1e5, signal) });
    const { run, resume, wait, effects } = await stage({ script: [calls("slow", "work"), "Done."], tools: [slow] });
    expect(await run({ limits: { maxDurationMs: 3000 } })).toMatchObject({ reason: "budget", durationMs: 3000 });
    expect(effects).toEqual([]);
    await resume({ limits: { maxDurationMs: null } });
    expect(effects).toEqual([1]);
  });

  test("a forced tool choice holds for the first step only, and must name a tool", async () => {
    const { run, requests } = await stage({ script: [call("work", { step: 1 }), "Done."] });
    await run({ toolChoice: { name: "work" } });
    expect(requests.map(({ toolChoice }) => toolChoice)).toEqual(["work", "auto"]);
    await expect(run({ toolChoice: { name: "play" } })).rejects.toMatchObject({ code: "usage" });
  });
});

describe("crashes", () => {
  test("a full disk stops the run before a tool starts", async () => {
    const { another, store, effects, resume } = await stage({ script: [calls("work"), calls("work"), "Done."] });
    const result = await (await another({ store: failingAt(store, "tool.start") })).run({
      sessionId: "s",
      prompt: "Go.",
    });
    expect(result).toMatchObject({
      status: "blocked",
      reason: "store_error",
      message: expect.stringContaining("ENOSPC"),
    });
    expect(effects).toEqual([]);
    expect((await resume()).text).toBe("Done.");
    expect(effects).toEqual([0]);
  });

  test("after a crash, only a replay-safe call runs again, with the same key; calls that never started are run", async () => {
    const keys = [];
    const tools = [
      defineTool({
        name: "look",
        replaySafe: true,
        execute: (_, { idempotencyKey }) => `${keys.push(idempotencyKey)}`,
      }),
      defineTool({ name: "last", serial: true, execute: () => "ran" }),
    ];
    const { another, store, effects, resume, requests } = await stage({
      script: [calls("work", "look", "last"), "Done."],
      tools,
    });
    await (await another({ store: failingAt(store, "tool.end") })).run({ sessionId: "s", prompt: "Go." });
    await resume();
    expect(effects).toEqual([0]);
    expect(keys).toEqual([keys[0], keys[0]]);
    expect(results(requests[1])).toEqual([expect.stringContaining("Outcome unknown"), "2", "ran"]);
  });

  test("a new run on a crashed session closes its calls honestly, and can be compacted", async () => {
    const last = defineTool({ name: "last", serial: true, execute: () => "ran" });
    const { another, store, run, requests } = await stage({
      script: [calls("work", "last"), faults.overflow(), "A summary.", "Done."],
      tools: [last],
    });
    await (await another({ store: failingAt(store, "tool.end") })).run({ sessionId: "s", prompt: "Go." });
    expect((await run()).text).toBe("Done.");
    expect(results(requests[1])).toEqual([
      expect.stringContaining("Outcome unknown"),
      expect.stringContaining("Not run"),
    ]);
  });

  test("compacting a crashed session does not charge its run for the time since", async () => {
    const { another, store, runner, resume, wait } = await stage({ script: [calls("work"), "A summary.", "Done."] });
    const history = [{ role: "user", content: "old ".repeat(4000) }];
    const crashing = await another({ store: failingAt(store, "tool.end") });
    await crashing.run({ sessionId: "s", prompt: "Go.", history, limits: { maxDurationMs: 5000 } });
    await wait(60_000);
    expect((await runner.sessions.compact("s")).method).toBe("summary");
    expect((await resume()).text).toBe("Done.");
  });

  test("a crash after the answer was stored costs no further call", async () => {
    const hooks = { before_agent_finalize: () => undefined };
    const { another, store, resume, requests } = await stage({ script: ["Done."], hooks });
    await (await another({ store: failingAt(store, "run.end") })).run({ sessionId: "s", prompt: "Go." });
    expect((await resume()).text).toBe("Done.");
    expect(requests).toHaveLength(1);
  });

  test("a damaged line is reported; it may hide a start, so its call is not run again", async () => {
    const store = memoryStore();
    const damaging = {
      ...store,
      async open(...args) {
        const journal = await failingAt(store, "none").open(...args);
        const entries = journal
          .takeEntries()
          .map((entry) =>
            entry.type === "tool.start" ? { type: "damaged", message: "Line 5 is damaged.", at: 0 } : entry,
          );
        return { ...journal, takeEntries: () => entries };
      },
    };
    const { another, resume, effects, events } = await stage({ script: [calls("work"), "Done."], store: damaging });
    await (await another({ store: failingAt(store, "tool.end") })).run({ sessionId: "s", prompt: "Go." });
    expect((await resume()).text).toBe("Done.");
    expect(effects).toEqual([0]);
    expect(events).toContainEqual(expect.objectContaining({ type: "notice", message: "Line 5 is damaged." }));
  });
});

describe("abort", () => {
  test.each([
    ["a stream", faults.stall("Some")],
    ["a wait", faults.rateLimit({ retryAfterMs: 50_000 })],
    ["a tool", call("nap")],
  ])("in %s takes effect at once, frees the session, and leaves no timer", async (_, turn) => {
    const nap = defineTool({ name: "nap", execute: (_, { signal }) => wait(1e6, signal) });
    const { run, resume, clock, wait } = await stage({ script: [turn, "Done."], tools: [nap] });
    const controller = new AbortController();
    clock.after(700, () => controller.abort());
    expect(await run({ signal: controller.signal })).toMatchObject({ status: "aborted", durationMs: 700, text: "" });
    expect(clock.pending).toBe(0);
    expect((await resume()).text).toBe("Done.");
  });

  test("does not wait for an adapter that ignores it, and nothing that it says later is heard", async () => {
    const adapter = (_, { onText }) =>
      wait(5000).then(() => onText("late") ?? { reply: { content: [{ type: "text", text: "late" }], finish: "stop" } });
    const { runner, clock, wait, events } = await stage({ script: [], main: { provider: { adapter } } });
    const run = runner.start({ sessionId: "s", prompt: "Go." });
    clock.after(10, run.abort);
    expect((await run.result).durationMs).toBe(10);
    await wait(10_000);
    expect(JSON.stringify([events, await runner.sessions.read("s")])).not.toContain("late");
  });

  test.each([
    [2000, 2000, "late"],
    [9000, 3010, "Outcome unknown"],
  ])("a tool that ignores it for %i ms holds its session for %i ms", async (ms, heldMs, told) => {
    const deaf = defineTool({ name: "deaf", execute: () => wait(ms).then(() => "late") });
    const { runner, run, clock, wait, requests } = await stage({
      script: [call("deaf"), "Done."],
      tools: [deaf],
      config: { timeouts: { graceMs: 3000 } },
    });
    const began = clock.now();
    const first = runner.start({ sessionId: "s", prompt: "Go." });
    clock.after(10, first.abort);
    expect((await first.result).durationMs).toBeLessThan(1000);
    await run();
    expect(clock.now() - began).toBe(heldMs);
    expect(results(requests[1])).toEqual([expect.stringContaining(told)]);

    const before = await runner.sessions.read("s");
    await wait(20_000);
    expect(await runner.sessions.read("s")).toEqual(before);
  });

  test("a run that is queued behind such a tool can be aborted at once", async () => {
    const deaf = defineTool({ name: "deaf", execute: () => wait(9000) });
    const { runner, clock, wait } = await stage({ script: [call("deaf"), "Done."], tools: [deaf] });
    const first = runner.start({ sessionId: "s", prompt: "Go." });
    clock.after(10, first.abort);
    await first.result;
    await wait(100);

    const began = clock.now();
    const second = runner.start({ sessionId: "s", prompt: "Again." });
    clock.after(10, second.abort);
    expect((await second.result).status).toBe("aborted");
    expect(clock.now() - began).toBe(10);
  });
});

describe("a journal that lost a line", () => {
  const damaged = { type: "damaged", message: "", at: 0 };
  const prompt = (runId) => ({ type: "message", message: { role: "user", content: [], runId }, at: 0 });

  test("a lost start does not leave the earlier run's answer standing", () => {
    const start = { type: "run.start", runId: "a", request: {}, totals: {}, at: 0 };
    const end = { type: "run.end", result: { status: "completed" }, at: 0 };
    const { run } = fold([start, prompt("a"), end, damaged, prompt("b")]);
    expect([run.id, run.prompted, run.result]).toEqual(["b", true, undefined]);
  });

  test("a lost reply still tells the model that a call started", () => {
    const { messages } = fold([prompt("a"), damaged, { type: "tool.start", callId: "c1", at: 0 }]);
    expect(messages.at(-1).content[0].text).toContain("outcome is unknown");
  });
});
