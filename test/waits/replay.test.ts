// A durable tool must take the same path each time that it is run from the top.
import { describe, expect, test } from "vitest";
import { call, faults, isSummary } from "../loop/stage.ts";
import { DAY, desk, durable, refund } from "./desk.ts";

describe("a race that a signal won stays won when its timer fires later", () => {
  test.each([
    ["a `then`", ({ waitFor }) => waitFor("paid").then((paid) => paid)],
    ["a step", ({ step, waitFor }) => step("ask", () => 1).then(() => waitFor("paid"))],
    ["another wait", ({ waitFor }) => waitFor("asked").then(() => waitFor("paid"))],
  ])("with %s on the signal's side", async (_, payment) => {
    const log = [];
    const tool = durable(async (_, context) => {
      const { step, sleep, waitFor } = context;
      const paid = await Promise.race([payment(context), sleep("deadline", DAY)]);
      await step(paid ? "ship" : "cancel", () => log.push(paid ? "ship" : "cancel"));
      return step("close", () => log.push("close")).then(() => waitFor("delivered"));
    });
    const { ask, outcome, runner, clock } = await desk([tool]);
    const run = await ask();
    const send = (name) => runner.signal({ sessionId: "s", name, payload: name }).then(() => outcome(run));
    await send("asked");
    await send("paid");
    await clock.advance(2 * DAY);
    expect([(await send("delivered")).text, log]).toEqual(["delivered", ["ship", "close"]]);
  });
});

test.each([
  ["step", ({ step }) => step("inner", () => 1)],
  ["sleep", ({ sleep }) => sleep("inner", DAY)],
  ["waitFor", ({ waitFor }) => waitFor("inner")],
])("`%s` inside a step is refused, since a replay would skip it", async (_, inner) => {
  const tool = durable((_, context) => context.step("outer", () => Promise.resolve().then(() => inner(context))));
  const { ask } = await desk([tool]);
  expect((await ask()).text).toMatch(/"inner" is inside the step "outer"/);
});

test("a new call cannot take the id of one that waits, although a compaction has dropped that from the history", async () => {
  const effects = [];
  const script = (request) => {
    const { text } = request.messages.at(-1);
    if (isSummary(request)) return "A refund was asked for, and the customer has chatted since.";
    if (text === "Go.") return call("refund", { amount: 4 }, "c1");
    return text === "Look it up." ? call("look", {}, "c1") : `re: ${text.slice(0, 200)}`;
  };
  const { ask, runner, outcome } = await desk([refund(effects), { name: "look", execute: () => "found" }], script, {
    window: 8000,
  });
  const run = await ask();
  // More is said than the window holds.
  for (let i = 0; i < 24; i++) await ask({ prompt: "Any news? ".repeat(300), whilePaused: "answer" });
  const answered = await ask({ prompt: "Look it up.", whilePaused: "answer" });
  expect(answered).toMatchObject({ status: "paused", text: "re: found" });
  await runner.runs.decide(run.runId, { c1: true });
  expect([(await outcome(run)).status, effects]).toEqual(["completed", [4]]);
});

test("what a tool does to its context reaches neither the store nor the next start", async () => {
  const meddle = (_, { context }) => new Promise(() => Object.assign(context, { self: context }));
  const { submit, outcome, clock, deploy, store } = await desk([{ name: "job", replaySafe: true, execute: meddle }]);
  const run = await submit({ context: { user: "ann" } });
  await clock.advance(10);
  expect((await (await store.inbox()).get(run.runId)).input.context).toEqual({ user: "ann" });
  await deploy([{ name: "job", replaySafe: true, execute: (_, { context }) => context }]);
  expect((await outcome(run)).text).toBe('{"user":"ann"}');
});

test.each([
  ["an outage", faults.overloaded(), "Any news?"],
  ["moderation", faults.contentPolicy(), "You rude word!"],
])("a message that %s leaves unanswered does not end the wait", async (_, fault, prompt) => {
  const effects = [];
  let isFailing = true;
  const script = ({ index, text }) => {
    if (index === 0) return call("refund", { amount: 4 }, "c1");
    return isFailing || text.includes("rude") ? fault : `waiting: ${text.includes("Still waiting")}`;
  };
  const { ask, outcome, runner, clock } = await desk([refund(effects)], script);
  const run = await ask();
  await ask({ prompt, whilePaused: "answer" });
  await clock.advance(DAY);
  const message = expect.stringContaining("has no answer");
  expect(await outcome(run)).toMatchObject({ status: "paused", text: "", pending: [{ callId: "c1" }], message });

  isFailing = false;
  expect((await ask({ prompt: "Hello?", whilePaused: "answer" })).text).toBe("waiting: true");
  await runner.runs.decide(run.runId, { c1: true });
  expect([(await outcome(run)).status, effects]).toEqual(["completed", [4]]);
});
