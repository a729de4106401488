import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createRunner, defineAgent, memoryStore } from "../../src/index.ts";
import { call, faults } from "../loop/stage.ts";
import { folder } from "../store/samples.ts";
import { calling, DAY, desk, refund } from "../waits/desk.ts";

const echo = ({ messages }) => `re: ${messages.at(-1).text}`;
const asksRefund = (request) =>
  request.messages.at(-1).text === "Refund." ? call("refund", { amount: 4 }, "c1") : echo(request);

describe("a submitted run", () => {
  test("keeps its result in the journal alone", async () => {
    const { ask, outcome, store } = await desk([], echo);
    const first = await ask({ prompt: "A secret." });
    await ask({ prompt: "More." });
    expect(JSON.stringify(await (await store.inbox()).get(first.runId))).not.toContain("secret");
    expect(await outcome(first)).toEqual(first);
  });

  test("with a delay holds up no later message", async () => {
    const { submit, ask, outcome, clock } = await desk([], echo);
    const delayed = await submit({ prompt: "Later.", delayMs: DAY, mode: "interrupt" });
    expect([(await ask({ prompt: "Now." })).text, (await outcome(delayed)).status]).toEqual(["re: Now.", "queued"]);
    await clock.advance(DAY);
    expect((await outcome(delayed)).text).toBe("re: Later.");
  });

  test.each([
    [{ context: { when: new Date() } }, /`context`.*when is of the kind Date/],
    [{ context: [Number.NaN] }, /`context`.*NaN/],
    [{ agent: undefined, tools: [] }, /cannot keep `tools`/],
    [{ tools: [] }, /has that agent's tools/],
    [{ delayMs: -1 }, /delayMs/],
    [{ tenant: "" }, /`tenant`/],
    [{ whilePaused: "later" }, /replace, wait, answer/],
  ])("with %j is refused", async (options, message) => {
    const { submit, runner } = await desk([], echo);
    await expect(submit(options)).rejects.toThrow(message);
    expect(await runner.runs.list()).toEqual([]);
  });

  test("goes on through a reload and a close, and neither counts as a crash", async () => {
    const staged = await desk([], ({ index }) => (index < 8 ? faults.stall() : "Done."));
    const run = await staged.submit();
    for (let times = 0; times < 4; times++) {
      await staged.clock.advance(10);
      await staged.runner.reload();
      await staged.clock.advance(10);
      await staged.deploy();
    }
    expect((await staged.outcome(run)).text).toBe("Done.");
  });

  test("is given its time by a close that drains", async () => {
    const { submit, runner, another, clock } = await desk([], [{ text: "Done.", delayMs: 5000 }]);
    const { runId } = await submit();
    await clock.advance(10);
    await runner.close({ drainMs: 10_000 });
    expect((await (await another()).runs.get(runId)).text).toBe("Done.");
  });

  test("lays its own options over its agent's, whose schema checks the output", async () => {
    const outputSchema = z.object({ n: z.number().refine((n) => n > 1) });
    const agent = { system: "Be brief.", outputSchema, limits: { maxSteps: 1, maxTokens: 1e6 } };
    const { ask, requests, store } = await desk([], ['{"n":1}', '{"n":2}'], { agent });
    expect((await ask({ limits: { maxSteps: 2 } })).output).toEqual({ n: 2 });
    expect(requests[0].system).toMatch(/^Be brief/);
    expect((await store.read("s")).entries[0].request.limits).toEqual({ maxSteps: 2, maxTokens: 1e6 });
  });

  test("whose agent is missing after a decision keeps that decision", async () => {
    const paid = [];
    const { ask, runner, another } = await desk([refund(paid)], asksRefund);
    const { runId } = await ask({ prompt: "Refund." });
    await runner.close();
    const broken = await another({ agents: {} });
    await broken.runs.decide(runId, { c1: true });
    await broken.work();
    expect((await broken.runs.get(runId, { waitMs: 1000 })).reason).toBe("unknown_agent");
    await broken.close();
    const mended = await another();
    await mended.work();
    await mended.runs.resume(runId);
    expect([(await mended.runs.get(runId, { waitMs: 1000 })).status, paid]).toEqual(["completed", [4]]);
  });

  test("can have a steering message withdrawn, and takes a repeated one once", async () => {
    const { ask, outcome, runner, requests } = await desk([refund([])], asksRefund);
    const run = await ask({ prompt: "Refund." });
    const { messageId } = await runner.runs.steer(run.runId, "Forget it.");
    for (const _ of [1, 2]) await runner.runs.steer(run.runId, "Hurry.", { idempotencyKey: "k" });
    await runner.runs.abort(messageId);
    expect((await runner.runs.ofSession("s")).open).toMatchObject([{ status: "paused" }, { prompt: "Hurry." }]);
    await runner.runs.decideAll(run.runId, true);
    await outcome(run);
    expect(requests.at(-1).text.match(/Hurry|Forget/g)).toEqual(["Hurry"]);
  });

  test("takes a repeated steering message once, though the message that it names has since joined the run", async () => {
    const { ask, outcome, runner, requests } = await desk([refund([])], asksRefund);
    const run = await ask({ prompt: "Refund." });
    const { messageId } = await runner.runs.steer(run.runId, "Be kind.");
    const hurry = () => runner.runs.steer(messageId, "Hurry.", { idempotencyKey: "k" });
    const first = await hurry();
    await runner.runs.decideAll(run.runId, true);
    await outcome(run);
    expect((await hurry()).messageId).toBe(first.messageId);
    expect(requests.at(-1).text.match(/Be kind/g)).toHaveLength(1);
  });
});

describe("beside the runs that a caller awaits", () => {
  test("a message waits behind their pause too, and goes when it has ended", async () => {
    const { submit, outcome, runner, clock } = await desk([refund([])], asksRefund);
    await runner.run({ agent: "desk", sessionId: "s", prompt: "Refund." });
    const next = await submit({ prompt: "Next." });
    await clock.advance(DAY);
    expect((await outcome(next)).status).toBe("queued");
    await runner.resume({ sessionId: "s", approvals: { c1: true } });
    await clock.advance(DAY);
    expect((await outcome(next)).text).toBe("re: Next.");
  });

  test("a stored pause that resume has ended is listed no more", async () => {
    const { ask, submit, outcome, runner } = await desk([refund([])], asksRefund);
    const run = await ask({ prompt: "Refund." });
    const next = await submit({ prompt: "Next." });
    await runner.resume({ sessionId: "s", approvals: { c1: true } });
    expect(await runner.runs.list({ status: "paused" })).toEqual([]);
    expect([(await outcome(run)).status, (await outcome(next)).text]).toEqual(["completed", "re: Next."]);
  });

  test("a resume without the context that its run had is noticed", async () => {
    const { runner, events } = await desk([], calling(["refund", { amount: 4 }]));
    const tools = [refund([])];
    await runner.run({ sessionId: "s", prompt: "Go.", tools, context: { db() {} } });
    await runner.resume({ sessionId: "s", tools });
    expect(events.filter(({ type }) => type === "notice")).toMatchObject([
      { message: expect.stringMatching(/`context`/) },
    ]);
  });
});

describe("a tenant", () => {
  test("owns the sessions that it began, and their forks", async () => {
    const { ask, submit, runner } = await desk([], echo);
    await ask({ tenant: "acme" });
    await ask({ sessionId: "own" });
    await runner.sessions.fork("s", "copy");
    for (const [sessionId, tenant] of [
      ["s", "evil"],
      ["s", null],
      ["copy", "evil"],
      ["own", "acme"],
    ]) {
      await expect(submit({ sessionId, tenant })).rejects.toMatchObject({ kind: "not_found" });
    }
    await expect(runner.run({ sessionId: "s", prompt: "Hi.", tenant: "evil" })).rejects.toThrow(/no session/);
    await ask({ prompt: "From the operator." });
    expect(await runner.runs.list({ tenant: "acme" })).toHaveLength(2);
    expect((await runner.sessions.list({ tenant: null })).map(({ id }) => id)).toEqual(["own"]);
  });

  test("has callers who may be kept to their own runs", async () => {
    const { ask, outcome } = await desk([refund([])], asksRefund);
    const anns = await ask({ prompt: "Refund.", caller: "ann" });
    for (const whilePaused of ["replace", "answer"]) {
      expect((await ask({ caller: "bob", ownRunsOnly: true, whilePaused, mode: "interrupt" })).status).toBe("queued");
    }
    expect((await outcome(anns)).status).toBe("paused");
  });
});

describe("a store", () => {
  test("of files has one process for stored runs, and the next can try again", async () => {
    const stateDir = folder();
    const [first, second] = await Promise.all([1, 2].map(() => createRunner({ stateDir, env: {} })));
    await first.runs.list();
    await expect(second.runs.list()).rejects.toThrow(/PostgreSQL/);
    await first.close();
    expect(await second.runs.list()).toEqual([]);
    await second.close();
  });

  test("of one's own says that it cannot hold stored runs", async () => {
    const runner = await createRunner({ store: { ...memoryStore(), inbox: async () => ({}) }, env: {} });
    await expect(runner.work()).rejects.toThrow(/only `run` and `start`/);
    await runner.close();
  });
});

test("an agent is checked when it is defined", () => {
  expect(() => defineAgent({ sytem: "Hi." })).toThrow(/system/);
  expect(() => defineAgent({ mcp: "github" })).toThrow(/list/);
});
