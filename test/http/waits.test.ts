import { expect, test, vi } from "vitest";
import { agentTool } from "../../src/index.ts";
import { mount } from "./mounted.ts";

const launch = { calls: [{ name: "launch", args: { what: "a" }, id: "call_a" }] };
const inLibrary = { sessionId: "s", agent: "desk", tenant: "acme", prompt: "Go." };

test.each([false, true])("an approver decides for a run that has no job (a message waits: %s)", async (hasMessage) => {
  const { as, runner, effects } = await mount(({ index }) => (index === 0 ? launch : "Done."));
  await runner.run(inLibrary);
  if (hasMessage) await as("ann")("/v1/runs", { sessionId: "s", prompt: "Next." });
  const decide = async (user) => (await as(user)("/v1/sessions/s/resume", { approvals: { call_a: true } })).status;
  expect([await decide("bob"), await decide("eve"), await decide("boss")]).toEqual([403, 404, 202]);
  await vi.waitUntil(() => effects.length === 1, { timeout: 20_000 });
});

test("a paused run that has no job is listed from its journal's tail", async () => {
  const { as, runner } = await mount([launch]);
  const { runId } = await runner.run(inLibrary);
  const overview = vi.spyOn(runner.sessions, "overview");
  expect((await as("boss")("/v1/waits")).body.runs).toMatchObject([
    { runId, agent: "desk", isStored: false, pending: [{ callId: "call_a" }] },
  ]);
  expect(overview).not.toHaveBeenCalled();
});

test("paused children take up no room on a page of waits", async () => {
  const delegate = { calls: [1, 2, 3].map((part) => ({ name: "clerk", args: { prompt: `Part ${part}.` } })) };
  const { as, runner } = await mount(({ tools }) => (tools.includes("clerk") ? delegate : launch));
  await runner.run({ ...inLibrary, sessionId: "older" });
  const clerk = agentTool({ name: "clerk", description: "Helps.", tools: runner.agents.desk.tools });
  await runner.run({ sessionId: "parent", tenant: "acme", prompt: "Go.", tools: [clerk] });
  expect(await runner.sessions.list({ paused: true })).toHaveLength(5);
  const { runs, nextOffset } = (await as("boss")("/v1/waits?limit=2")).body;
  expect([runs.map(({ sessionId }) => sessionId), nextOffset]).toEqual([["older", "parent"], undefined]);

  // As a custom store that was written before `topLevel` lists them.
  const { list } = runner.sessions;
  vi.spyOn(runner.sessions, "list").mockImplementation(({ topLevel, ...options }) => list(options));
  expect((await as("boss")("/v1/waits")).body.runs.map(({ sessionId }) => sessionId)).toEqual(["older", "parent"]);
});

test("a wait keeps its age and its run's place when another wait of that run ends", async () => {
  const two = { calls: ["a", "b"].map((what) => ({ name: "launch", args: { what }, id: `call_${what}` })) };
  const { as, runner, annsRun, result } = await mount([two, launch, launch]);
  const listed = async () => (await as("boss")("/v1/waits")).body.runs;
  const { runId } = await annsRun();
  const [{ since }] = await listed();
  await vi.waitUntil(() => Date.now() > since);
  await runner.run({ ...inLibrary, sessionId: "later" });

  await runner.runs.decide(runId, { call_a: false });
  await result(runId);
  expect(await listed()).toMatchObject([
    { runId, since, waits: [{ callId: "call_b", since }] },
    { sessionId: "later" },
  ]);

  await runner.runs.decide(runId, { call_b: false });
  await result(runId);
  expect((await listed()).find((run) => run.runId === runId).since).toBeGreaterThan(since);
});
