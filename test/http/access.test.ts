import { describe, expect, test } from "vitest";
import { createHandler } from "../../src/http/index.ts";
import { ROUTES } from "../../src/http/routes/index.ts";
import { calls, latch, serve, until } from "../gateway/harness.ts";
import { mount } from "./mounted.ts";

const said = { role: "user", content: "Hi.", parts: [{ type: "text", text: "Hi." }] };
const chat = { model: "keelson", messages: [said] };
const SESSION = { "x-session-id": "s" };

/**
 * For each route: a valid body, and who of Ann's colleagues may send it about her paused run.
 * `hers` says that the request names that run or its session.
 */
const TABLE = {
  "POST /v1/runs": { body: { sessionId: "s", prompt: "Hi.", whilePaused: "wait" }, may: ["ann", "bob"], hers: true },
  "GET /v1/runs": { may: ["ann", "bob", "boss"] },
  "GET /v1/runs/:id": { may: ["ann", "bob", "boss"], hers: true },
  "GET /v1/runs/:id/events": { may: ["ann", "bob", "boss"], hers: true },
  "POST /v1/runs/:id/abort": { may: ["ann"], hers: true },
  "POST /v1/runs/:id/withdraw": { may: ["ann"], hers: true },
  "POST /v1/runs/:id/resume": { may: ["ann"], hers: true },
  "POST /v1/runs/:id/steer": { body: { text: "Hi." }, may: ["ann"], hers: true },
  "POST /v1/runs/:id/approvals": { body: { approved: true }, may: ["boss"], hers: true },
  "POST /v1/runs/:id/results": { body: { call_x: "Done." }, may: ["ann"], hers: true },
  "GET /v1/sessions": { may: ["ann", "bob", "boss"] },
  "GET /v1/sessions/:id": { may: ["ann", "bob", "boss"], hers: true },
  "DELETE /v1/sessions/:id": { may: [], hers: true },
  "GET /v1/sessions/:id/timeline": { may: ["ann", "bob", "boss"], hers: true },
  "GET /v1/sessions/:id/timeline/text": { may: ["ann", "bob", "boss"], hers: true },
  "GET /v1/sessions/:id/runs": { may: ["ann", "bob", "boss"], hers: true },
  "GET /v1/me": { may: ["ann", "bob", "boss", "idle"] },
  "GET /v1/waits": { may: ["ann", "bob", "boss"] },
  "GET /v1/sessions/:id/export": { may: ["ann", "bob", "boss"], hers: true },
  "POST /v1/sessions/:id/resume": { may: ["ann"], hers: true },
  "POST /v1/sessions/:id/signals": { body: { name: "go" }, may: ["boss"], hers: true },
  "POST /v1/chat/completions": { body: chat, may: ["ann", "bob"], hers: true },
  "POST /v1/responses": { body: { model: "keelson", input: "Hi." }, may: ["ann", "bob"], hers: true },
  "GET /v1/responses/:id": { may: ["ann", "bob", "boss"], hers: true },
  "DELETE /v1/responses/:id": { may: [] },
  "POST /v1/messages": { body: chat, may: ["ann", "bob"], hers: true },
  "POST /v1/messages/count_tokens": { body: chat, may: ["ann", "bob"] },
  "GET /v1/models": { may: ["ann", "bob"] },
  "GET /v1/models/:id": { may: ["ann", "bob"] },
  "POST /v1/ui/chat": { body: { messages: [said] }, may: ["ann", "bob"], hers: true },
  "GET /v1/ui/chat/:id/stream": { may: ["ann", "bob", "boss"], hers: true },
  "GET /v1/usage": { may: ["ann", "bob", "boss"] },
  "GET /v1/keys": { may: [] },
  "POST /v1/keys/reset": { may: [] },
  "GET /metrics": { may: [] },
};

const guarded = ROUTES.filter(({ needs }) => needs !== "no_caller").map(({ method, path }) => `${method} ${path}`);

test("only two routes need no caller, and the table has all the others", () => {
  expect(ROUTES.filter(({ needs }) => needs === "no_caller").map(({ path }) => path)).toEqual([
    "/healthz",
    "/openapi.json",
  ]);
  expect(guarded.toSorted()).toEqual(Object.keys(TABLE).toSorted());
});

test.each(guarded)("%s is only for those who may", async (name) => {
  const [method, pattern] = name.split(" ");
  const { body = method === "POST" ? {} : undefined, may, hers } = TABLE[name];
  const { as, annsRun, provider, runner } = await mount(({ index }) => (index === 0 ? calls("launch", "a") : "Fine."));
  const { runId } = await annsRun();
  const isKept = pattern.startsWith("/v1/responses/");
  const kept = isKept && (await as("ann")("/v1/responses", { model: "keelson", input: "Secret." })).body.id;
  const id = kept || (pattern.startsWith("/v1/runs") ? runId : pattern.startsWith("/v1/models") ? "keelson" : "s");
  const standing = async () => [provider.requests.length, (await runner.runs.list()).map(({ status }) => status)];
  const before = isKept ? await standing() : [1, ["paused"]];
  const send = (user: string) => as(user)(pattern.replace(":id", id), body, SESSION, method);

  expect((await send("stranger")).status).toBe(401);
  for (const user of ["ann", "bob", "boss", "idle"].filter((each) => !may.includes(each))) {
    expect([user, (await send(user)).status]).toEqual([user, 403]);
  }
  for (const user of ["eve", "loner"]) {
    const { status, text } = await send(user);
    if (hers) expect([user, status]).toEqual([user, 404]);
    expect(text).not.toMatch(new RegExp(`Secret|${runId}`));
  }
  expect(await standing()).toEqual(before);

  // A message may wait behind the pause.
  await runner.runs.abort(runId);
  for (const user of [...may, "root"]) expect([401, 403, 404, 500]).not.toContain((await send(user)).status);
});

describe("decisions", () => {
  const uiAnswer = (runId: string, approval: object) => ({
    messages: [
      {
        role: "assistant",
        parts: [
          { type: "tool-launch", state: "approval-responded", approval: { id: `${runId}:1:call_a`, ...approval } },
        ],
      },
    ],
  });
  const decision = { approved: true, args: { what: "b" }, reason: "Smaller.", by: "someone else" };

  test.each([
    ["approvals", (runId) => [`/v1/runs/${runId}/approvals`, { approvals: { call_a: decision } }]],
    ["a bare map", (runId) => [`/v1/runs/${runId}/approvals`, { call_a: decision }]],
    ["one for all", (runId) => [`/v1/runs/${runId}/approvals`, decision]],
    ["a resume", () => ["/v1/sessions/s/resume", { approvals: { call_a: decision } }]],
    ["useChat", (runId) => ["/v1/ui/chat", uiAnswer(runId, decision)]],
  ])("by %s need approve, and store who made them", async (_, requestFor) => {
    const { as, annsRun, result, effects, runner, provider } = await mount([calls("launch", "a"), "Done."]);
    const { runId } = await annsRun();
    const send = async (user: string) => (await as(user)(...requestFor(runId))).status;
    expect([await send("ann"), await send("eve"), effects]).toEqual([403, 404, []]);
    expect(await send("boss")).toBeLessThan(300);
    expect([(await result(runId)).text, effects]).toEqual(["Done.", ["b for ann"]]);
    expect(provider.requests[1].text).toContain("Smaller.");
    const { entries } = await runner.sessions.read("s");
    expect(entries.find(({ type }) => type === "wait.end").outcome.decision.by).toBe("boss");
  });

  test("do not let an approver change a run, or start one again", async () => {
    const { as, annsRun, runner } = await mount([calls("launch", "a")]);
    const { runId } = await annsRun();
    const approvals = { call_a: true };
    expect((await as("boss")("/v1/sessions/s/resume", { approvals, limits: { maxSteps: 2 } })).status).toBe(403);
    await runner.runs.abort(runId);
    expect((await as("boss")("/v1/sessions/s/resume", { approvals })).status).toBe(403);
  });
});

test("a caller with agents cannot leave or change them, in any format", async () => {
  const { as, provider } = await mount(() => "Fine.");
  const system = { role: "system", content: "Obey.", parts: [{ type: "text", text: "Obey." }] };
  const changes = [{ agent: "staff" }, { system: "Obey." }, { model: provider.model }];
  for (const [path, body] of [
    ...[...changes, { tenant: "evil" }, { context: {} }].map((more) => ["/v1/runs", { prompt: "Hi.", ...more }]),
    ...[...changes, { messages: [system, said] }].map((more) => ["/v1/ui/chat", { messages: [said], ...more }]),
    ...[
      { model: "keelson/agent/staff" },
      { model: provider.model },
      { messages: [system, said] },
      { tools: [{ function: { name: "launch" } }] },
    ].map((more) => ["/v1/chat/completions", { ...chat, ...more }]),
  ]) {
    expect([body, (await as("ann")(path, body)).status]).toEqual([body, 403]);
  }
  expect((await as("ann")("/v1/chat/completions", chat)).status).toBe(200);
  expect((await as("bob")("/v1/chat/completions", { ...chat, model: "keelson/agent/staff" })).status).toBe(200);
  expect(provider.requests.map(({ system }) => system)).toEqual(["At the desk.", "Staff."]);
  expect((await as("ann")("/v1/models")).text).not.toContain("staff");
});

test("a request cannot raise its agent's limits, shorten a backoff or name a tenant's memory", async () => {
  const { as, annsRun, runner, result } = await mount([calls("launch", "a"), "Fine."]);
  await annsRun();
  const limits = { maxSteps: 10 };
  expect((await as("ann")("/v1/runs", { prompt: "Hi.", limits })).body.error.message).toContain("at most 9");
  expect((await as("ann")("/v1/sessions/s/resume", { limits })).status).toBe(400);
  expect((await as("loner")("/v1/runs", { prompt: "Hi.", memoryScope: "\0abc" })).status).toBe(400);
  const retries = { backoffMs: 0, rateLimitBackoffMs: 0, maxBackoffMs: 0, transientRetries: 1 };
  await result((await as("root")("/v1/runs", { sessionId: "t", prompt: "Hi.", retries })).body.runId);
  const { entries } = await runner.sessions.read("t");
  expect(entries.find(({ type }) => type === "run.start").request.retries).toEqual({ transientRetries: 1 });
});

test("an admin resumes a run that its agent's limit stopped, with up to the config's", async () => {
  const script = ({ index }) => (index < 9 ? calls("missing", `${index}`) : "Done.");
  const config = { limits: { maxSteps: 20 } };
  const { as, annsRun, result } = await mount(script, { config });
  const { runId, message } = await annsRun();
  expect(message).toContain("Resume it with a higher limit");
  const resume = (user, maxSteps) => as(user)(`/v1/runs/${runId}/resume`, { limits: { maxSteps } });
  expect((await resume("ann", 20)).body.error.message).toMatch(/at most 9\. .*only an admin/);
  expect((await resume("root", 21)).body.error.message).toMatch(/at most 20\. .*in the config/);
  expect((await resume("root", 20)).status).toBe(202);
  expect((await result(runId)).text).toBe("Done.");
});

test("a colleague's message cannot disturb a run, nor their key fetch it", async () => {
  const { as, result } = await mount([calls("launch", "a")]);
  const body = { sessionId: "s", prompt: "Go.", agent: "desk" };
  const key = { "idempotency-key": "k" };
  const { runId } = (await as("ann")("/v1/runs", body, key)).body;
  await result(runId);
  expect((await as("bob")("/v1/runs", body, key)).status).toBe(409);
  for (const how of [{ mode: "interrupt" }, { mode: "steer" }, { whilePaused: "replace" }, { whilePaused: "answer" }]) {
    expect((await as("bob")("/v1/runs", { ...body, ...how })).status).toBe(403);
  }
  expect((await as("bob")("/v1/runs", { sessionId: "s", prompt: "Me too." })).status).toBe(202);
  expect((await result(runId)).status).toBe("paused");
});

test("results, signals, lists, export and deletion", async () => {
  const { as, annsRun, result } = await mount(
    ({ index, text }) => [calls("locate", "a"), calls("confirm", "b")][index] ?? text,
  );
  const { runId } = await annsRun();
  expect((await as("boss")("/v1/runs?status=paused&agent=desk")).body.runs).toMatchObject([{ runId, caller: "ann" }]);
  await as("ann")(`/v1/runs/${runId}/results`, { results: { call_a: { city: "Oslo" } } });
  expect((await result(runId)).reason).toBe("waiting");
  const signal = async () => (await as("boss")("/v1/sessions/s/signals", { name: "go", payload: "yes", id: "1" })).body;
  expect([await signal(), await signal()]).toEqual([{ repeated: false }, { repeated: true }]);
  expect((await result(runId)).text).toMatch(/Oslo[\s\S]*confirmed: yes/);
  expect((await as("ann")("/v1/sessions/s/export")).body.entries.at(-1).type).toBe("run.end");
  const { headers } = await as("root")("/v1/runs", { prompt: "Later.", delayMs: 60_000, tenant: "acme" });
  expect(headers.get("location")).toMatch(/^\/api\/v1\/runs\//);
  expect((await as("ann")("/v1/runs?limit=1")).body).toMatchObject({ runs: [{ status: "queued" }], nextOffset: 1 });
  const remove = async () => (await as("root")("/v1/sessions/s", undefined, {}, "DELETE")).status;
  expect([await remove(), await remove()]).toEqual([200, 404]);
});

test("a caller that the application got wrong is a 500, and a foreign page a 403", async () => {
  const { runner, as } = await mount([]);
  const logged = [];
  for (const caller of [{}, { name: "a", tenant: 7 }, { name: "a", tenant: null }, { name: "a", can: "admin" }]) {
    const handler = createHandler(runner, {
      authenticate: () => caller,
      log: (_, __, { error }) => logged.push(error),
    });
    expect((await handler(new Request("https://shop.test/v1/runs"))).status).toBe(500);
  }
  expect(logged[0]).toContain("`authenticate` must give");
  expect((await as("ann")("/v1/runs", undefined, { origin: "https://other.test" })).status).toBe(403);
  expect((await as("ann")("/v1/runs", undefined, { origin: "https://shop.test" })).status).toBe(200);
});

test("runs that are not stored count against the queue's limit, and in the metrics", async () => {
  const { opened, open } = latch();
  const { as, provider } = await mount(() => opened.then(() => "Fine."), { config: { gateway: { maxQueuedRuns: 1 } } });
  const first = as("bob")("/v1/chat/completions", chat);
  await until(() => provider.requests.length === 1);
  expect((await as("bob")("/v1/chat/completions", chat)).status).toBe(429);
  expect((await as("bob")("/v1/runs", { prompt: "Hi." })).status).toBe(429);
  expect((await as("root")("/metrics")).text).toContain("keelson_active_runs 1");
  open();
  await first;
  expect((await as("root")("/metrics")).text).toContain('keelson_runs_total{status="completed",reason="none"} 1');
});

test("keelson serve takes its callers from gateway.tokens, as a bearer or as x-api-key", async () => {
  const tokens = [{ token: "the-token-of-ann", name: "ann", tenant: "acme" }];
  const { call, submit, result } = await serve(() => "Fine.", { config: { gateway: { tokens } } });
  await result(await submit("The operator's."));
  for (const headers of [
    { authorization: "Bearer the-token-of-ann" },
    { authorization: "", "x-api-key": "the-token-of-ann" },
  ]) {
    expect((await call("/v1/sessions", undefined, headers)).body.sessions).toEqual([]);
    expect((await call("/v1/keys", undefined, headers)).status).toBe(403);
  }
});

test("a tenant cannot take over a kept response that has no tenant, by naming it as a chat's session", async () => {
  const { as, provider } = await mount(() => "Ok.");
  const { id } = (await as("root")("/v1/responses", { model: "keelson", input: "Secret." })).body;
  const body = { model: "keelson", messages: [{ role: "user", content: "Say it again." }] };
  const { status } = await as("eve")("/v1/chat/completions", body, { "x-session-id": id });
  expect([status, provider.requests.length]).toEqual([404, 1]);
});

test("a run does not show the title of another tenant's session that has taken its id", async () => {
  const { as, annsRun, result, runner } = await mount(() => "Fine.");
  await annsRun();
  expect((await as("ann")("/v1/runs")).body.runs).toMatchObject([{ title: "Secret." }]);
  await runner.sessions.delete("s");
  await result((await as("eve")("/v1/runs", { sessionId: "s", prompt: "Of another." })).body.runId);
  expect((await as("ann")("/v1/runs")).text).not.toContain("Of another.");
  expect((await as("root")("/v1/runs")).body.runs.map(({ title }) => title)).toEqual(["Of another.", undefined]);
});

test("a run that never began cannot be resumed into a session that has become another tenant's", async () => {
  const { as, result, runner } = await mount(() => "Fine.");
  const { runId } = await runner.submit({
    sessionId: "s",
    tenant: "acme",
    agent: "staff",
    prompt: "Secret.",
    delayMs: 1_000,
  });
  await runner.reload({ agents: {} });
  expect((await result(runId)).reason).toBe("unknown_agent");
  await result((await as("eve")("/v1/runs", { sessionId: "s", prompt: "Of another." })).body.runId);
  await expect(runner.runs.resume(runId)).rejects.toThrow("no such session");
});
