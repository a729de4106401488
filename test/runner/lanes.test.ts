import { getEventListeners } from "node:events";
import { describe, expect, test } from "vitest";
import { defineTool } from "../../src/index.ts";
import { call, faults, stage } from "../loop/stage.ts";

const lastSaid = (request) => request.messages.at(-1).text;
const echo = (request) => ({ text: `re ${lastSaid(request)}`, delayMs: 100 });
const texts = async (handles) => (await Promise.all(handles.map(({ result }) => result))).map(({ text }) => text);

describe("lanes", () => {
  test("a session runs one at a time in order of arrival, and each run sees the earlier ones", async () => {
    const { runner, requests, gaps } = await stage({ script: echo });
    expect(await texts(["a", "b", "c"].map((prompt) => runner.start({ sessionId: "s", prompt })))).toEqual([
      "re a",
      "re b",
      "re c",
    ]);
    expect(gaps()).toEqual([100, 100]);
    expect(requests[2].messages.map(({ text }) => text)).toEqual(["a", "re a", "b", "re b", "c"]);
  });

  test("a lane keeps its limit, and a user goes before cron and background runs", async () => {
    const { runner, requests, gaps } = await stage({ script: echo, config: { lanes: { main: 1, side: 1 } } });
    const runs = ["user", "cron", "background", "manual"].map((trigger) => runner.start({ prompt: trigger, trigger }));
    await texts([...runs, runner.start({ prompt: "side", lane: "side" })]);
    expect(requests.map(lastSaid)).toEqual(["user", "side", "manual", "cron", "background"]);
    expect(gaps()).toEqual([0, 100, 100, 100]);
  });

  test("a run that waits out a rate limit or an approval lends its place", async () => {
    const risky = defineTool({ name: "risky", needsApproval: true, execute: () => "ok" });
    const turns = { limited: faults.overloaded(), asking: call("risky") };
    const script = (request) => (request.index < 2 ? turns[lastSaid(request)] : "Done.");
    const { runner, wait, clock } = await stage({ script, tools: [risky], config: { lanes: { main: 1 } } });
    const began = clock.now();
    const slow = [
      runner.start({ prompt: "limited" }),
      runner.start({ prompt: "asking", approve: () => wait(9000).then(() => true) }),
    ];
    await runner.run({ prompt: "quick" });
    expect(clock.now()).toBe(began);
    expect(await texts(slow)).toEqual(["Done.", "Done."]);
  });

  test("a second process waits for a busy session, says so, and calls no model meanwhile", async () => {
    const { runner, another, events, gaps, wait } = await stage({ script: echo });
    const other = await another();
    const first = runner.start({ sessionId: "s", prompt: "a" });
    await wait(1);
    await texts([first, other.start({ sessionId: "s", prompt: "b" })]);
    expect(events.filter(({ type }) => type === "notice").map(({ message }) => message)).toEqual([
      expect.stringContaining("busy"),
    ]);
    expect(gaps()).toEqual([100]);
  });

  test("a queued run can be aborted without waiting for its turn", async () => {
    const { runner, clock, requests } = await stage({ script: echo });
    const began = clock.now();
    const [first, second, third] = ["a", "b", "c"].map((prompt) => runner.start({ sessionId: "s", prompt }));
    second.abort();
    expect([(await second.result).status, clock.now()]).toEqual(["aborted", began]);
    await texts([first, third]);
    expect(requests.map(lastSaid)).toEqual(["a", "c"]);
  });

  test("a long run sends heartbeats, and leaves no timer or listener", async () => {
    const { run, events, clock } = await stage({ script: [{ text: "Done.", delayMs: 40_000 }] });
    const { signal } = new AbortController();
    await run({ signal });
    expect(events.filter(({ type }) => type === "heartbeat").map(({ elapsedMs }) => elapsedMs)).toEqual([
      15_000, 30_000,
    ]);
    expect([clock.pending, getEventListeners(signal, "abort")]).toEqual([0, []]);
  });
});

describe("messages during a run", () => {
  const nap = (wait) => defineTool({ name: "nap", execute: () => wait().then(() => "rested") });

  test("steer joins after the current tool batch", async () => {
    const { runner, requests, wait } = await stage({ script: [call("nap"), "Done."], tools: [nap(() => wait(100))] });
    const run = runner.start({ sessionId: "s", prompt: "a" });
    await wait(50);
    expect(await run.steer("b")).toBe(true);
    const joined = runner.start({ sessionId: "s", prompt: "c", mode: "steer" });
    expect(joined.runId).toBe(run.runId);
    expect(await texts([run, joined])).toEqual(["Done.", "Done."]);
    expect(requests[1].text).toMatch(/rested\s*b\s*c$/);
    expect(() => run.steer("late")).toThrow("has ended");
  });

  test("a steer during the final answer gets a further turn", async () => {
    const { runner, wait } = await stage({ script: echo });
    const run = runner.start({ prompt: "a" });
    await wait(50);
    run.steer("b");
    expect(await run.result).toMatchObject({ text: "re b", steps: 2 });
  });

  test("a steer that an aborted run never read reaches the next run", async () => {
    const { runner, run, wait, requests } = await stage({ script: echo });
    const first = runner.start({ sessionId: "s", prompt: "a" });
    await wait(50);
    first.steer("b");
    first.abort();
    await run({ prompt: "c" });
    expect(requests[1].text).toMatch(/a\s*b\s*c$/);
  });

  test("steer on an idle session is an ordinary run", async () => {
    expect((await (await stage({ script: echo })).run({ prompt: "a", mode: "steer" })).text).toBe("re a");
  });

  test("collect merges what arrives into one later turn", async () => {
    const { runner } = await stage({ script: echo });
    const runs = ["a", "b", "c"].map((prompt) => runner.start({ sessionId: "s", prompt, mode: "collect" }));
    expect(await texts(runs)).toEqual(["re a", "re b\n\nc", "re b\n\nc"]);
  });

  test("interrupt aborts the run and goes next; what was queued still runs", async () => {
    const { runner, wait, requests } = await stage({ script: echo });
    const [first, queued] = ["a", "b"].map((prompt) => runner.start({ sessionId: "s", prompt }));
    await wait(50);
    await texts([runner.start({ sessionId: "s", prompt: "now", mode: "interrupt" }), queued]);
    expect(await first.result).toMatchObject({ status: "aborted", reason: "interrupted" });
    expect(requests.map(({ text }) => text.match(/\w+$/)[0])).toEqual(["a", "now", "b"]);
  });

  test("of two interruptions, the newest runs", async () => {
    const { runner, wait } = await stage({
      script: (request) => ({ text: request.text.match(/\w+$/)[0], delayMs: 100 }),
    });
    runner.start({ sessionId: "s", prompt: "a" });
    await wait(50);
    const [pay, cancel] = ["pay", "cancel"].map((prompt) =>
      runner.start({ sessionId: "s", prompt, mode: "interrupt" }),
    );
    expect([(await pay.result).reason, (await cancel.result).text]).toEqual(["interrupted", "cancel"]);
  });

  test("a steer that the active run cannot take gets a run of its own", async () => {
    const hooks = { before_agent_reply: (_, { trigger }) => ({ handled: trigger === "cron", reply: "Tick." }) };
    const { runner } = await stage({ script: echo, hooks });
    const runs = [
      { prompt: "a", trigger: "cron" },
      { prompt: "b", mode: "steer" },
    ].map((run) => runner.start({ sessionId: "s", ...run }));
    expect(await texts(runs)).toEqual(["Tick.", "re b"]);
    const types = [];
    for await (const { type } of runs[1].events) types.push(type);
    expect([types[0], types.at(-1)]).toEqual(["run.start", "run.end"]);
  });

  test("a full queue says so", async () => {
    const { runner } = await stage({ script: echo, config: { queue: { maxPerSession: 1 } } });
    const [first, , third] = ["a", "b", "c"].map((prompt) => runner.start({ sessionId: "s", prompt }));
    expect(await third.result).toMatchObject({ status: "blocked", reason: "queue_full" });
    first.steer("one");
    expect(() => first.steer("two")).toThrow("queue.maxPerSession");
  });
});

describe("generations", () => {
  test("close ends running and queued runs, and what a tool returns later is not written", async () => {
    const deaf = defineTool({ name: "deaf", execute: () => wait(20_000).then(() => "late") });
    const { runner, another, wait, store, requests, clock } = await stage({
      script: [call("deaf"), "Done."],
      tools: [deaf],
    });
    const runs = ["a", "b"].map((prompt) => runner.start({ sessionId: "s", prompt }));
    await wait(10);
    const closedAt = clock.now();
    await Promise.all([runner.close(), runner.close()]);
    expect(clock.now()).toBe(closedAt);
    for (const { result } of runs) expect(await result).toMatchObject({ status: "aborted", reason: "shutdown" });
    await expect(runner.run({ prompt: "c" })).rejects.toThrow("closed");

    await wait(30_000);
    expect(JSON.stringify(await store.read("s"))).not.toContain("late");
    expect((await (await another()).resume({ sessionId: "s" })).text).toBe("Done.");
    expect(requests[1].text).toContain("Outcome unknown");
  });

  test("reload ends the old runs and serves new ones with the new tools; a bad config changes nothing", async () => {
    const { runner, run, wait, requests } = await stage({ script: echo });
    const old = runner.start({ sessionId: "s", prompt: "a" });
    await wait(10);
    await expect(runner.reload({ config: { modle: "x" } })).rejects.toThrow('"model"');
    await runner.reload({ tools: [defineTool({ name: "fresh", execute: () => "" })] });
    expect((await old.result).reason).toBe("shutdown");
    await run();
    expect(requests.map(({ tools }) => tools)).toEqual([["work"], ["fresh"]]);
  });

  test("a start with the same runId goes on after a shutdown, and then gives the stored result", async () => {
    const { runner, another, wait, requests } = await stage({ script: echo });
    const order = { sessionId: "s", runId: "job-1", prompt: "a" };
    runner.start(order);
    await wait(10);
    await runner.close();
    const next = await another();
    const result = await next.run(order);
    expect(await next.run(order)).toEqual(result);
    expect(requests.map(({ text }) => text.trim())).toEqual(["a", "a"]);
  });
});
