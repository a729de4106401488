// The inbox and the journal, when something other than the gateway works on a session.
import { expect, test, vi } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { calls, latch, serve, until } from "../gateway/harness.ts";

async function paused(...rest: Extract<Parameters<typeof serve>[0], readonly unknown[]>) {
  const gateway = await serve([calls("launch", "a"), ...rest]);
  const runId = await gateway.submit("Go.");
  await gateway.result(runId);
  const approveElsewhere = () => gateway.runner.resume({ sessionId: "s", approvals: { call_a: true } });
  const approve = (body: object) => gateway.call(`/v1/runs/${runId}/approvals`, body);
  return { ...gateway, runId, approveElsewhere, approve };
}

test("a pause that was answered elsewhere is over", async () => {
  const { approveElsewhere, call, runId, approve } = await paused("Done.");
  await approveElsewhere();
  expect((await call("/v1/sessions/s")).body.openRuns).toEqual([]);
  expect((await call(`/v1/runs/${runId}`)).body).toMatchObject({ status: "completed", text: "Done." });
  expect((await approve({ approved: false })).status).toBe(409);
});

test.each(["gateway", "library"])("it keeps that result when the %s has started another run", async (next) => {
  const { approveElsewhere, submit, result, runId, runner } = await paused("Done.", "Next.");
  await approveElsewhere();
  await (next === "gateway" ? result(await submit("More.")) : runner.run({ sessionId: "s", prompt: "More." }));
  expect(await result(runId)).toMatchObject({ status: "completed", text: "Done." });
});

test("a run that paused again elsewhere shows its new calls, which can be approved", async () => {
  const { approveElsewhere, result, runId, approve, effects } = await paused(calls("launch", "b"), "Done.");
  await approveElsewhere();
  expect((await result(runId)).pending).toMatchObject([{ callId: "call_b" }]);
  expect((await approve({ callId: "call_b", approve: true })).status).toBe(202);
  expect([(await result(runId)).text, effects]).toEqual(["Done.", ["launch a", "launch b"]]);
});

test("a deleted session takes its pause with it", async () => {
  const { runner, call, approve, result, runId } = await paused();
  await runner.sessions.delete("s");
  expect([(await approve({ approved: true })).status, (await call("/v1/sessions/s")).status]).toEqual([409, 404]);
  expect(await result(runId)).not.toHaveProperty("pending");
});

test("a steer ends with the paused run that a new one replaces", async () => {
  const { call, submit, result, runId, provider } = await paused("Fine.");
  await call(`/v1/runs/${runId}/steer`, { text: "Older." });
  await result(await submit("Newer."));
  await result(await submit("Newest."));
  expect(provider.requests.filter(({ text }) => text.includes("Older."))).toEqual([]);
});

test("a steer that its run could not take runs with that run's options", async () => {
  const { opened, open } = latch();
  let isEnding = false;
  const agent_end = () => {
    isEnding = true;
    return opened;
  };
  const { call, submit, provider, runner } = await serve(() => "Done.");
  await runner.reload({ hooks: { agent_end } });
  const runId = await submit("Go.", { system: "Strict." });
  await until(() => isEnding);
  expect((await call(`/v1/runs/${runId}/steer`, { text: "Late." })).status).toBe(202);
  open();
  await until(() => provider.requests.length === 2);
  expect(provider.requests[1]?.system).toBe("Strict.");
});

test("going on with a session reads only its live part", async () => {
  const { runner, approve, result, runId, call, send } = await paused(faults.badRequest(), "Done.", "One.", "Two.");
  const read = vi.spyOn(runner.store, "read");
  await approve({ approved: true });
  await result(runId);
  await call("/v1/sessions/s/resume", {});
  expect((await result(runId)).text).toBe("Done.");
  const message = { role: "user", content: "Hi.", parts: [{ type: "text", text: "Hi." }] };
  await call("/v1/chat/completions", { model: "keelson", messages: [message] }, { "x-session-id": "s" });
  expect(await (await send("/v1/ui/chat", { id: "s", messages: [message, message] })).text()).toContain("Two.");
  expect(read.mock.calls.filter(([, options]) => !options?.live && !options?.totalsFrom)).toEqual([]);
});

test("a long session's history is read once, and then only what was added", async () => {
  const { runner, call, submit, result } = await serve(() => "Fine.");
  const roles = ["user", "assistant"] as const;
  const turns = Array.from({ length: 150 }, () => roles.map((role) => ({ role, content: "Words. ".repeat(40) })));
  await runner.sessions.seed("s", turns.flat());
  await result(await submit("Go."));
  await runner.sessions.compact("s");
  const read = vi.spyOn(runner.store, "read");
  expect((await call("/v1/sessions/s")).body.total).toBe(302);
  expect((await call("/v1/sessions/s/timeline")).status).toBe(200);
  await result(await submit("More."));
  expect((await call("/v1/sessions/s")).body.total).toBe(304);
  const readings = await Promise.all(read.mock.results.map(({ value }) => value));
  expect(readings.filter(({ entries }) => entries.length > 300)).toHaveLength(1);
  await runner.sessions.delete("s");
  expect((await call("/v1/sessions/s")).status).toBe(404);
});
