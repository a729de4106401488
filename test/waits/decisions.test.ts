import { describe, expect, test } from "vitest";
import { z } from "zod";
import { agentTool } from "../../src/index.ts";
import { APIS, call, isSummary } from "../loop/stage.ts";
import { calling, DAY, desk, refund, resultsOf } from "./desk.ts";

const asksRefund = calling(["refund", { amount: 400 }, "c1"]);

async function waiting(script = asksRefund, options = {}, tool = {}) {
  const paid = [];
  const staged = await desk([refund(paid, tool)], script, options);
  const run = await staged.ask();
  return Object.assign(staged, {
    paid,
    run,
    decide: (decision) => staged.runner.runs.decide(run.runId, { c1: decision }),
  });
}

describe("a decision", () => {
  test("with changed arguments passes the guards, and is in the journal with its name and time", async () => {
    const hooks = {
      before_tool_call: ({ params }) => (params.amount > 500 ? { block: true, blockReason: "Too much." } : {}),
    };
    const { decide, outcome, run, paid, store, clock } = await waiting(asksRefund, { hooks });
    await decide({ approved: true, args: { amount: 900 }, by: "bo" });
    expect([(await outcome(run)).text, paid]).toEqual([expect.stringMatching(/900.*blocked. Too much/s), []]);
    const ended = (await store.read("s")).entries.find(({ type }) => type === "wait.end");
    expect(ended.outcome.decision).toMatchObject({ by: "bo", at: clock.now() });
  });

  test("is checked by a process that does not have the tool, and by the tool's own schema where it does", async () => {
    const parameters = z.object({ amount: z.number().refine((amount) => amount !== 13, "Unlucky.") });
    const { decide, another, run } = await waiting(asksRefund, {}, { parameters });
    const operator = await another({ agents: {} });
    await expect(operator.runs.decide(run.runId, { c1: { approved: true, args: {} } })).rejects.toThrow(/amount/);
    await expect(decide({ approved: true, args: { amount: 13 } })).rejects.toThrow(/Unlucky/);
    expect((await operator.runs.get(run.runId)).status).toBe("paused");
  });

  test("can be repeated but not changed, before and after the run has used it", async () => {
    const { decide, outcome, run, paid } = await waiting();
    await decide({ approved: true, by: "bo" });
    for (const _ of ["before", "after"]) {
      await expect(decide(false)).rejects.toThrow(/already been approved by bo/);
      await decide(true);
      await outcome(run);
    }
    expect(paid).toEqual([400]);
  });

  test("made in time stands, however late a worker finds it", async () => {
    const { runner, another, clock, run, paid } = await waiting(asksRefund, {
      config: { timeouts: { approvalMs: DAY } },
    });
    await runner.close();
    const web = await another();
    await web.runs.decide(run.runId, { c1: true });
    await clock.advance(2 * DAY);
    await web.work();
    await web.runs.get(run.runId, { waitMs: 1000 });
    expect(paid).toEqual([400]);
  });

  test.each([
    [{ c9: true }, /"c9" is not waiting.*c1/],
    [{ c1: "yes" }, /true or false/],
    [{ c1: { approved: true, arguments: {} } }, /args\?/],
    [{}, /at least one/],
  ])("given as %j is refused", async (given, message) => {
    const { runner, run } = await waiting();
    await expect(runner.runs.decide(run.runId, given)).rejects.toThrow(message);
  });

  test("may come from resume, from approve, or for a child's call", async () => {
    const paid = [];
    const script = (request) =>
      (request.tools.includes("clerk") ? calling(["clerk", { prompt: "Go." }, "p"]) : asksRefund)(request);
    const { runner } = await desk([refund(paid)], script);
    const changed = (amount) => ({ approved: true, args: { amount } });
    await runner.run({ agent: "desk", prompt: "Go.", approve: () => changed(1) });
    await runner.run({ agent: "desk", prompt: "Go.", sessionId: "a" });
    await expect(runner.resume({ sessionId: "a", approvals: { c1: changed("two") } })).rejects.toThrow(/amount/);
    await runner.resume({ sessionId: "a", approvals: { c1: changed(2) } });
    const tools = [agentTool({ name: "clerk", tools: [refund(paid)] })];
    await runner.run({ tools, prompt: "Go.", sessionId: "b" });
    await runner.resume({ tools, sessionId: "b", approvals: { "p/c1": changed(3) } });
    expect(paid).toEqual([1, 2, 3]);
  });
});

test("an external tool is approved before it is handed out, and its first result stands", async () => {
  const externalTools = [{ name: "sign", parameters: z.object({ page: z.number() }), needsApproval: true }];
  const { ask, outcome, runner } = await desk([], calling(["sign", { page: 9 }, "c1"]), { agent: { externalTools } });
  const run = await ask();
  await expect(runner.runs.answer(run.runId, { c1: "Early." })).rejects.toThrow(/not waiting for a result/);
  await runner.runs.decide(run.runId, { c1: { approved: true, args: { page: 2 } } });
  expect(await outcome(run)).toMatchObject({ reason: "external_tool", pending: [{ args: { page: 2 } }] });
  await runner.runs.answer(run.runId, { c1: { signed: true } });
  await expect(runner.runs.answer(run.runId, { c1: "No." })).rejects.toThrow(/another result/);
  expect((await outcome(run)).text).toMatch(/"page":2.*\{"signed":true\}/s);
});

describe("a message that is answered during a wait", () => {
  const chatty = (request) => {
    if (isSummary(request)) return "They chatted.";
    if (request.text.includes("refunded 400")) return "It is paid.";
    return request.index === 0
      ? call("refund", { amount: 400 }, "c1")
      : `Still waiting. ${"So it goes. ".repeat(request.index)}`;
  };

  test.each(APIS)("keeps the history valid on %s, through a compaction", async (api) => {
    const config = { compaction: { keepRecentTokens: 10 } };
    const { ask, outcome, run, runner, requests, paid } = await waiting(chatty, { api, config });
    for (const prompt of ["Any news?", "And now?"]) {
      expect(await ask({ prompt, whilePaused: "answer" })).toMatchObject({
        runId: run.runId,
        status: "paused",
        pending: run.pending,
      });
    }
    expect((await runner.sessions.compact("s")).method).toBe("summary");
    await ask({ prompt: "Hello?", whilePaused: "answer" });
    expect(requests.at(-1).text).toMatch(/refund\(\{"amount":400\}\): Still waiting for approval/);
    await runner.runs.decide(run.runId, { [run.pending[0].callId]: true });
    expect([(await outcome(run)).text, paid, requests.filter(({ rejected }) => rejected)]).toEqual([
      "It is paid.",
      [400],
      [],
    ]);
  });

  test.each(APIS)("tells the model on %s, once, when the call has moved on to another wait", async (api) => {
    const execute = async (_, { step, waitFor }) => waitFor(await step("transfer", () => "confirmed"));
    const { ask, decide, outcome, run, requests } = await waiting(chatty, { api }, { durable: true, execute });
    await ask({ prompt: "Any news?", whilePaused: "answer" });
    await decide({ approved: true, args: { amount: 25 } });
    expect((await outcome(run)).waits).toMatchObject([{ kind: "signal" }]);
    await ask({ prompt: "And now?", whilePaused: "answer" });
    await ask({ prompt: "Hello?", whilePaused: "answer" });
    const { text } = requests.at(-1);
    expect(text).toMatch(
      /It has not run.*Any news.*changed to \{"amount":25\}.*Still waiting for "confirmed". Steps that finished: transfer.*And now/s,
    );
    expect([text.match(/Steps that finished/g).length, requests.filter(({ rejected }) => rejected)]).toEqual([1, []]);
  });

  test("makes no second call when the model asks again", async () => {
    const script = (request) =>
      request.index < 2 ? call("refund", { amount: 400 }, `c${request.index + 1}`) : chatty(request);
    const { ask, decide, outcome, run, requests, paid } = await waiting(script);
    expect((await ask({ whilePaused: "answer" })).pending).toHaveLength(1);
    expect(resultsOf(requests.at(-1))[1]).toMatch(/not made a second time/);
    await decide(true);
    await outcome(run);
    expect(paid).toEqual([400]);
  });

  test("works for a run that its caller awaits, and a later replacement is told the truth", async () => {
    const { runner, requests } = await desk([refund([])], chatty);
    const say = (whilePaused) => runner.run({ agent: "desk", sessionId: "s", prompt: "Well?", whilePaused });
    const { runId } = await say();
    expect(await say("answer")).toMatchObject({ runId, status: "paused", text: expect.stringMatching(/^Still/) });
    expect((await say("replace")).status).toBe("completed");
    expect(requests.at(-1).text).toMatch(/was waiting, has ended with this error:\nNot run/);
    await expect(say("wait")).rejects.toThrow(/Only a submitted run/);
  });

  test("is followed from where it joined", async () => {
    const { submit, runner } = await waiting(chatty);
    const types = [];
    for await (const { type } of runner.runs.events((await submit({ whilePaused: "answer" })).runId)) types.push(type);
    expect(types.filter((type, at) => type !== types[at - 1])).toEqual([
      "run.start",
      "attempt.start",
      "text.delta",
      "attempt.end",
      "run.end",
    ]);
  });
});
