import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createRunner, defineTool, memoryStore } from "../../src/index.ts";
import { APIS, call, faults, PIXEL, stage, worker } from "../loop/stage.ts";

describe("runs", () => {
  test("events are numbered, can be read late, and end with one run.end", async () => {
    const { runner } = await stage({
      script: [faults.cut("Oops"), call("work", { step: 1 }), { reasoning: "Hmm.", text: "Done." }],
    });
    const run = runner.start({ prompt: "Go." });
    const result = await run.result;
    const events = [];
    for await (const event of run.events) events.push(event);
    expect(events.map(({ seq, runId }) => [seq, runId])).toEqual(events.map((_, i) => [i + 1, run.runId]));
    expect(
      events
        .map(({ type }) => type)
        .filter((type, i, all) => type !== all[i - 1])
        .join(" "),
    ).toBe(
      "run.start attempt.start text.delta attempt.discarded recovery attempt.start attempt.end tool.start tool.end " +
        "attempt.start reasoning.delta text.delta attempt.end run.end",
    );
    expect(events.at(-1).result).toBe(result);
  });

  test("a backlog of unread deltas is joined, and no text is lost", async () => {
    const adapter = async (_, { onText }) => {
      for (let i = 0; i < 30_000; i++) onText("x");
      return { reply: { content: [{ type: "text", text: "x" }], finish: "stop" } };
    };
    const run = (await stage({ script: [], main: { provider: { adapter } } })).runner.start({ prompt: "Go." });
    await run.result;
    const deltas = [];
    for await (const event of run.events) if (event.type === "text.delta") deltas.push(event.text);
    expect(deltas.join("")).toHaveLength(30_000);
    expect(deltas.length).toBeLessThanOrEqual(10_000);
  });

  test.each([
    [{ prompt: "  " }, "prompt is empty"],
    [{ prompt: 5 }, "must be text"],
    [{ prompt: "x".repeat(16_000_001) }, "over the limit"],
    [{ sessionId: "" }, "1 to 200"],
    [{ limts: {} }, '"limits"'],
    [{ limits: { maxSteps: -1 } }, "maxSteps"],
    [{ mode: "later" }, "followup"],
    [{ model: "nowhere/model" }, "unknown provider"],
    [{ images: [new Uint8Array([1, 2, 3])] }, "Image 1"],
    [{ history: [{ role: "system", content: "x" }] }, "Message 0"],
  ])("misuse throws, names its cure, and stores nothing", async (options, words) => {
    const { run, runner } = await stage({ script: [] });
    await expect(run(options)).rejects.toThrow(words);
    expect(await runner.sessions.list()).toEqual([]);
  });

  test("with no key at all, a run says how to set one", async () => {
    const runner = await createRunner({ env: {}, store: memoryStore() });
    await expect(runner.run({ prompt: "Go." })).rejects.toThrow("OPENAI_API_KEY");
    await runner.close();
  });

  test("a run's own tools and context stay its own", async () => {
    const whoami = defineTool({ name: "whoami", execute: (_, { context }) => context.user });
    const { runner, requests } = await stage({
      script: ({ messages, tools }) =>
        messages.length === 1 && tools.includes("whoami") ? call("whoami") : messages.at(-1).text,
    });
    const results = await Promise.all(
      ["ann", "bo"].map((user) => runner.run({ prompt: "?", tools: [whoami], context: { user } })),
    );
    expect(results.map(({ text }) => text)).toEqual(["ann", "bo"]);
    await runner.run({ prompt: "?" });
    expect(requests.at(-1).tools).toEqual(["work"]);
  });

  test("a provider's sign function adds headers to each attempt", async () => {
    let n = 0;
    const sign = ({ body }) => ({ "x-signature": `${++n}:${JSON.parse(body).model}` });
    const { run, requests } = await stage({ script: [faults.serverError(), "Done."], main: { provider: { sign } } });
    await run();
    expect(requests.map(({ headers }) => headers["x-signature"])).toEqual(["1:one", "2:one"]);
  });

  test("the errors of a user's adapter get the same recovery", async () => {
    const outcomes = [
      { error: { status: 429, headers: { "retry-after": "3" }, body: "" } },
      { reply: { content: [{ type: "text", text: "Mine." }], finish: "stop" } },
    ];
    const { run } = await stage({ script: [], main: { provider: { adapter: async () => outcomes.shift() } } });
    expect(await run()).toMatchObject({ text: "Mine.", recoveries: [{ reason: "rate_limit", action: "wait" }] });
  });

  test("the caller's own tools pause the run until their results come", async () => {
    const externalTools = [{ name: "locate", description: "", parameters: { type: "object" } }];
    const { run, resume, requests } = await stage({ script: [call("locate", {}, "c1"), "Done."] });
    expect(await run({ externalTools })).toMatchObject({
      status: "paused",
      reason: "external_tool",
      pending: [{ callId: "c1" }],
    });
    await resume({ externalTools, results: { c1: "Oslo" }, system: "New.", toolChoice: "required" });
    expect(requests[1]).toMatchObject({ system: "New.", toolChoice: "required" });
    expect(requests[1].messages.at(-1)).toMatchObject({ role: "tool", text: "Oslo" });
  });

  test("resuming a run that completed gives its stored result", async () => {
    const { run, resume, requests } = await stage({ script: ["Done."] });
    const result = await run();
    expect(await resume()).toEqual(result);
    expect(requests).toHaveLength(1);
  });

  test("the config's plugins are loaded, so that a guard is never left out", async () => {
    const plugin = 'data:text/javascript,export default { hooks: { before_agent_run: () => ({ outcome: "block" }) } }';
    const { run } = await stage({ script: [], config: { plugins: [plugin] } });
    expect((await run()).reason).toBe("hook_block");
  });

  test("a resume may take another model", async () => {
    const { run, resume } = await stage({
      script: [faults.badRequest(), "Done."],
      spare: {},
      config: { fallbacks: [] },
    });
    await run();
    expect(await resume({ model: "spare/two" })).toMatchObject({ status: "completed", model: "spare/two" });
  });
});

describe("sessions", () => {
  test.each(APIS)("a seeded history is repaired for %s", async (api) => {
    const { runner, run, requests } = await stage({ script: ["Done."], api });
    const asking = {
      role: "assistant",
      content: [{ type: "toolCall", id: "same", name: "work", arguments: { step: 1 } }],
    };
    await runner.sessions.seed("s", [
      { role: "toolResult", toolCallId: "orphan", toolName: "work", content: "lost" },
      { role: "user", content: "Earlier." },
      asking,
      { role: "toolResult", toolCallId: "same", toolName: "work", content: "did 1." },
      { role: "assistant", content: " " },
      asking,
    ]);
    expect((await run({ images: [PIXEL] })).recoveries).toEqual([]);
    expect(requests[0].text).toMatch(/Earlier.*did 1.*Outcome unknown/s);
    expect(await runner.sessions.list()).toMatchObject([{ id: "s", title: "Earlier.", status: "completed" }]);
  });

  test("a fork has the same history and live context, and goes its own way", async () => {
    const { runner, run, requests } = await stage({ script: worker(12, { padding: 1600 }), window: 20_000 });
    await run();
    const copy = await runner.sessions.fork("s");
    expect((await runner.sessions.read(copy)).messages).toEqual((await runner.sessions.read("s")).messages);
    await run({ sessionId: copy, prompt: "And?" });
    const seen = requests.at(-1).text;
    await run({ prompt: "And?" });
    expect(requests.at(-1).text).toBe(seen);
    expect(seen).toContain("So far it did");

    await expect(runner.sessions.fork("s", copy)).rejects.toThrow("exists already");
    await expect(runner.sessions.fork("none")).rejects.toThrow("no session");
    expect([await runner.sessions.delete("s"), await runner.sessions.read("s")]).toEqual([true, undefined]);
  });

  test("a fork of a paused session cannot run the waiting call a second time", async () => {
    const risky = defineTool({ name: "risky", needsApproval: true, execute: () => "ran" });
    const { runner, run } = await stage({ script: [call("risky")], tools: [risky] });
    await run();
    await runner.sessions.fork("s", "copy");
    await expect(runner.resume({ sessionId: "copy" })).rejects.toThrow("nothing to resume");
  });
});

describe("structured output", () => {
  const city = z.object({ name: z.string(), people: z.number() });

  test.each(APIS)("on %s a wrong answer is asked for again, and a fenced one is read", async (api) => {
    const { run, requests } = await stage({
      script: ["Oslo", '{"name":"Oslo"}', 'Here:\n```json\n{"name":"Oslo","people":7}\n```'],
      api,
    });
    expect((await run({ outputSchema: city })).output).toEqual({ name: "Oslo", people: 7 });
    expect(requests[0].system).toContain('"people"');
    expect(requests[2].messages.at(-1).text).toContain("people");
  });

  test("re-asking is bounded, and the schema holds after a resume", async () => {
    const { run, resume, requests } = await stage({ script: ["no", "no", "no", "[1]"] });
    expect(await run({ outputSchema: { type: "array" } })).toMatchObject({
      status: "blocked",
      reason: "invalid_output",
    });
    expect(requests).toHaveLength(3);
    expect((await resume()).output).toEqual([1]);
  });
});
