import { describe, expect, test } from "vitest";
import { defineTool } from "../../src/index.ts";
import { APIS, call, faults, moves, stage, worker } from "./stage.ts";

const poll = (answer) => defineTool({ name: "poll", parameters: { type: "object" }, execute: answer });

describe("replies that are of no use", () => {
  test.each(APIS)("on %s, an empty or reasoning-only reply after an effect gets its own instruction", async (api) => {
    const { run, effects, requests } = await stage({
      script: [call("work", { step: 1 }), { reasoning: "Hmm." }, { text: " \n" }, "Done."],
      api,
    });
    expect((await run()).text).toBe("Done.");
    expect(requests[2].text).toContain("only reasoning");
    expect(requests[3].text).toContain("was empty");
    expect(effects).toEqual([1]);
  });

  test("a model that stays empty gives way to the next", async () => {
    const { run } = await stage({ script: (request) => (request.model === "one" ? {} : "Done."), spare: {} });
    expect(moves(await run())).toEqual([
      "empty_response → instruct",
      "empty_response → instruct",
      "empty_response → next_model",
    ]);
  });

  test("a completed step resets the counters", async () => {
    const job = worker(30);
    const { run } = await stage({
      script: (request) => [faults.serverError(), faults.serverError(), {}, {}][request.index % 5] ?? job(request),
    });
    expect(await run()).toMatchObject({ status: "completed", steps: 31 });
  });

  test("an answer cut by the output limit is joined, three times at most", async () => {
    const part = (text) => ({ text, finish: "length" });
    const { run, resume } = await stage({ script: [part("a"), part("b"), faults.cut("x"), part("c"), part("d"), "e"] });
    expect(await run()).toMatchObject({ status: "blocked", reason: "output_limit", text: "abcd" });
    expect(await resume()).toMatchObject({ status: "completed", text: "abcde" });
  });

  test.each([
    ["cut mid-value", { ...call("work", '{"step": 1'), finish: "length" }, "output limit"],
    ["closed by the provider at the limit", { ...call("work", '{"step": 1}'), finish: "length" }, "output limit"],
    ["not JSON", call("work", "{step: 1}"), "valid JSON"],
    ["not an object", call("work", "[1]"), "valid JSON"],
    ["of the wrong type", call("work", { step: "one" }), "step"],
    ["nested without end", call("work", `{"step":1,"x":${"[".repeat(20_000)}${"]".repeat(20_000)}}`), "valid JSON"],
    ["for an unknown tool", call("play", { step: 1 }), "The tools are: work"],
  ])("arguments %s are never run, and the model is told", async (_, turn, told) => {
    const { run, effects, requests } = await stage({ script: [turn, "Done."] });
    expect((await run()).text).toBe("Done.");
    expect(effects).toEqual([]);
    expect(requests[1].messages.at(-1).text).toContain(told);
  });
});

describe("runaways", () => {
  test.each([1, 2, 4])("a cycle of %i is warned at five repeats and stopped at ten", async (period) => {
    const { run, requests } = await stage({
      script: ({ index }) => call("poll", { n: index % period }),
      tools: [poll(() => "same")],
    });
    expect(await run()).toMatchObject({ status: "blocked", reason: "tool_loop", steps: 10 * period });
    expect(requests.findIndex(({ text }) => text.includes("Warning"))).toBe(5 * period);
  });

  test("the order of keys does not hide a loop, nor does output that was saved", async () => {
    const script = ({ index }) => call("poll", index % 3 ? '{"a":1,"b":2}' : '{"b":2,"a":1}');
    const { run } = await stage({ script, tools: [poll(() => "long ".repeat(10_000))] });
    expect(await run()).toMatchObject({ reason: "tool_loop", steps: 10 });
  });

  test("a changing result is not a loop, nor are distinct calls", async () => {
    let n = 0;
    const script = ({ index }) => (index < 20 ? call("poll") : index < 40 ? call("poll", { index }) : "Done.");
    const { run } = await stage({ script, tools: [poll(() => `${Math.min(n++, 20)}`)] });
    expect(await run()).toMatchObject({ status: "completed", recoveries: [] });
  });

  test("a step limit holds across a resume, until it is raised", async () => {
    const { run, resume, requests, effects } = await stage({ script: worker(5) });
    expect(await run({ limits: { maxSteps: 3 } })).toMatchObject({ status: "blocked", reason: "budget", steps: 3 });
    expect((await resume()).message).toContain("`limits.maxSteps` is 3");
    expect(requests).toHaveLength(3);
    expect(await resume({ limits: { maxSteps: 10 } })).toMatchObject({ status: "completed", steps: 6 });
    expect(effects).toEqual([1, 2, 3, 4, 5]);
  });

  test("failed attempts spend tokens and dollars", async () => {
    const { run, requests } = await stage({
      script: () => ({ usage: { input: 400_000, output: 0 } }),
      main: { cost: { input: 1, output: 1 } },
    });
    const result = await run({ limits: { maxCostUsd: 0.5 } });
    expect(result).toMatchObject({ reason: "budget", usage: { input: 800_000, costUsd: 0.8 } });
    expect(requests).toHaveLength(2);
  });

  test("a time limit ends a wait and a stream that drips", async () => {
    for (const turn of [faults.rateLimit({ retryAfterMs: 50_000 }), { text: "slow ".repeat(50), gapMs: 9000 }]) {
      const { run } = await stage({ script: () => turn });
      expect(await run({ limits: { maxDurationMs: 20_000 } })).toMatchObject({ reason: "budget", durationMs: 20_000 });
    }
  });

  test("time between a stop and its resume is not counted", async () => {
    const { run, resume, wait } = await stage({
      script: [
        { ...call("work", { step: 1 }), delayMs: 100 },
        { text: "Done.", delayMs: 50 },
      ],
    });
    await run({ limits: { maxSteps: 1 } });
    await wait(1_000_000);
    expect((await resume({ limits: { maxSteps: 2 } })).durationMs).toBe(150);
  });

  test("a dollar limit needs a price for every model", async () => {
    const priced = { cost: { input: 1, output: 1 } };
    await expect(stage({ script: [], main: priced, spare: {}, config: { limits: { maxCostUsd: 1 } } })).rejects.toThrow(
      "no price is known for spare/two",
    );
    const { run } = await stage({ script: [] });
    await expect(run({ limits: { maxCostUsd: 1 } })).rejects.toMatchObject({ code: "config" });
  });
});
