import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Validator } from "@cfworker/json-schema";
import { expect, onTestFinished, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { calls, folder, serve, TOKEN, until } from "../gateway/harness.ts";

test("sessions are searched and paged, whatever their ids hold", async () => {
  const { submit, result, call } = await serve(() => "Done.");
  const odd = "team/ü 100% ?#";
  for (const sessionId of ["one", "two", odd]) await result(await submit(`About ${sessionId}`, { sessionId }));
  const page = (await call("/v1/sessions?limit=2")).body;
  const rest = (await call(`/v1/sessions?limit=2&offset=${page.nextOffset}`)).body;
  expect([...page.sessions, ...rest.sessions].map(({ id }) => id).sort()).toEqual(["one", odd, "two"]);
  expect(rest.nextOffset).toBeUndefined();
  expect((await call("/v1/sessions?search=ABOUT%20TW")).body.sessions).toMatchObject([{ id: "two" }]);
  expect((await call(`/v1/sessions/${encodeURIComponent(odd)}`)).body).toMatchObject({ id: odd, status: "completed" });
});

test("a session shows its current run, its last messages and its timeline", async () => {
  const { submit, result, call } = await serve([faults.overloaded(), calls("note", "a"), calls("launch", "b")]);
  const runId = await submit("Go.");
  await result(runId);
  expect((await call("/v1/sessions/s?limit=2")).body).toMatchObject({
    status: "paused",
    currentRunId: runId,
    openRuns: [{ pending: [{ callId: "call_b" }] }],
    runs: [{ runId, prompt: "Go.", steps: 2 }],
    messages: [{ role: "toolResult" }, { role: "assistant" }],
    offset: 2,
    total: 4,
  });
  const timeline = (await call(`/v1/sessions/s/timeline?runId=${runId}&offset=0&limit=2`)).body;
  expect(timeline.items).toMatchObject([{ kind: "message" }, { kind: "failure" }]);
  expect(timeline.context).toMatchObject([{ step: 1, window: 200_000 }, { step: 2 }]);
});

test("a benched key shows by fingerprint, until it is reset", async () => {
  const keys = ["sk-first-key-0001", "sk-second-key-0002"];
  const { submit, result, call } = await serve([faults.auth(), "Done."], { keys });
  await result(await submit("Go."));
  const { body } = await call("/v1/keys");
  expect(body.records).toMatchObject([{ kind: "cooldown", key: body.keys[0].key }]);
  expect(JSON.stringify(body)).not.toContain("sk-");
  expect((await call("/v1/keys/reset", "")).body).toEqual({ reset: 1 });
  expect((await call("/v1/keys")).body.records).toEqual([]);
});

test("metrics count a run once, across its pause; the log has no prompt and no key", async () => {
  const usage = { input: 100, output: 10 };
  const script = [
    faults.overloaded(),
    { ...calls("launch", "a"), usage },
    { text: "Done.", usage },
    faults.badRequest("Cannot read: the private plan"),
  ];
  const setup = { keys: ["sk-a-private-key"], cost: { input: 1000, output: 0 } };
  const { submit, result, call, send, logged } = await serve(script, setup);
  const runId = await submit("the private plan");
  await result(runId);
  await call(`/v1/runs/${runId}/approvals`, { approved: true });
  await result(runId);
  await result(await submit("the private plan, again"));

  const metrics = await (await send("/metrics")).text();
  expect(metrics).toContain('keelson_runs_total{status="completed",reason="none"} 1\n');
  expect(metrics).toContain('keelson_runs_total{status="blocked",reason="bad_request"} 1\n');
  expect(metrics).toMatch(/keelson_recoveries_total\{reason="overloaded",.*\} 1\n/);
  expect(metrics).toMatch(/keelson_tokens_total\{.*kind="input"\} 200\n/);
  expect(metrics).toMatch(/keelson_cost_usd_total\{.*\} 0.2\n/);
  expect(metrics).toContain("keelson_queue_depth 0\n");
  expect(metrics).toContain("keelson_run_duration_seconds_count 2\n");
  expect(logged.map((line) => JSON.parse(line).event)).toEqual(
    expect.arrayContaining(["request", "recovery", "run.end"]),
  );
  expect(logged.join("")).not.toMatch(new RegExp(`private|${TOKEN}`));
});

test("the OpenAPI document agrees with the gateway about which runs are valid", async () => {
  const { call } = await serve(() => "Done.");
  const { paths } = (await call("/openapi.json")).body;
  const validator = new Validator(paths["/v1/runs"].post.requestBody.content["application/json"].schema, "2020-12");
  const bodies = [
    { prompt: "x" },
    { prompt: "x", limits: { maxSteps: 3 } },
    {},
    { prompt: 1 },
    { prompt: "x", cwd: "/" },
  ];
  for (const body of bodies) expect(validator.validate(body).valid).toBe((await call("/v1/runs", body)).status === 202);
});

test("retention removes old sessions and their runs", async () => {
  const stateDir = folder();
  const before = await serve(["Done."], { stateDir });
  const runId = await before.submit("Go.");
  await before.result(runId);
  await before.stop();

  const keeping = await serve([], { stateDir, config: { gateway: { retentionDays: 1 } } });
  expect((await keeping.call(`/v1/runs/${runId}`)).status).toBe(200);
  await keeping.stop();
  const { call } = await serve([], { stateDir, config: { gateway: { retentionDays: 1e-9 } } });
  await until(async () => (await call(`/v1/runs/${runId}`)).status === 404);
  expect((await call("/v1/sessions")).body.sessions).toEqual([]);
});

test("the webhook is signed, and called again after a failure and a restart", async () => {
  const heard: { headers: IncomingHttpHeaders; body: string }[] = [];
  const receiver = createServer(async (request, response) => {
    heard.push({ headers: request.headers, body: await text(request) });
    response.writeHead(heard.length === 1 ? 500 : 200).end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void receiver.close().closeAllConnections());
  const webhook = {
    url: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/hook/`,
    secret: "a-shared-secret",
  };
  const setup = { stateDir: folder(), config: { gateway: { webhook } } };

  const before = await serve([calls("launch", "a")], setup);
  const runId = await before.submit("Go.");
  await until(() => heard.length > 0);
  await before.stop();
  const { call } = await serve(["Done."], setup);
  await until(() => heard.length === 2);
  await call(`/v1/runs/${runId}/approvals`, { approved: true });
  await until(() => heard.length === 3);

  const paused = { type: "approval.needed", data: { runId, pending: [{ tool: "launch" }] } };
  const ended = { type: "run.end", data: { runId, text: "Done." } };
  expect(heard.map(({ body }) => JSON.parse(body))).toMatchObject([paused, paused, ended]);
  expect(new Set(heard.map(({ headers }) => headers["webhook-id"])).size).toBe(2);
  for (const { headers, body } of heard) {
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
    expect(headers["webhook-signature"]).toBe(
      `v1,${createHmac("sha256", webhook.secret).update(signed).digest("base64")}`,
    );
  }
});

test("the webhook asks for an approval once, however many messages come during the wait", async () => {
  const heard = new Map<string, string>();
  const receiver = createServer(async (request, response) => {
    heard.set(String(request.headers["webhook-id"]), JSON.parse(await text(request)).type);
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void receiver.close().closeAllConnections());
  const webhook = { url: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`, secret: "a-shared-secret" };
  const script = [calls("launch", "a"), "It is still waiting.", calls("launch", "b")];
  const { call } = await serve(script, { config: { gateway: { webhook } } });
  const { runId } = (await call("/v1/runs", { sessionId: "s", prompt: "Go." })).body;
  await until(() => heard.size === 1);
  await call("/v1/runs", { sessionId: "s", prompt: "Any news?", whilePaused: "answer" });
  await until(() => heard.size === 2);
  await call(`/v1/runs/${runId}/approvals`, { approved: true });
  await until(() => heard.size === 3);
  expect([...heard.values()]).toEqual(["approval.needed", "run.waiting", "approval.needed"]);
});
