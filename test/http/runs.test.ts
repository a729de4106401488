import { mkdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createRunner } from "../../src/runner/create.ts";
import { faults, type ScriptedRequest, scriptedTransport } from "../../src/testing/index.ts";
import { calls, folder, latch, PIXEL, serve, textOf, until } from "../gateway/harness.ts";

const lastSaid = (request: ScriptedRequest) => request.messages.at(-1)?.text ?? "";

/** Echoes the last message. The first request waits for `open`. */
async function busy(setup = {}) {
  const { opened, open } = latch();
  const gateway = await serve(async (request) => {
    if (request.index === 0) await opened;
    return `re: ${lastSaid(request)}`;
  }, setup);
  const first = await gateway.submit("first");
  await until(() => gateway.provider.requests.length === 1);
  return { ...gateway, first, open };
}

describe("a run", () => {
  test("is accepted, recovers, runs its tool and gives its result", async () => {
    const { call, result, effects, provider } = await serve([faults.overloaded(), calls("note", "a"), "Done."]);
    const { status, body } = await call("/v1/runs", { prompt: "Go.", images: [PIXEL] });
    expect(status).toBe(202);
    const recoveries = [{ reason: "overloaded" }];
    expect(await result(body.runId)).toMatchObject({ ...body, status: "completed", text: "Done.", recoveries });
    expect(effects).toEqual(["note a"]);
    expect(provider.requests[0]?.messages[0]?.images).toBe(1);
  });

  test("waits behind its session's earlier runs, and says so", async () => {
    const { submit, call, result, first, open } = await busy();
    const second = await submit("second");
    expect((await call(`/v1/runs/${first}?waitMs=20`)).body).toMatchObject({ runId: first, status: "running" });
    expect((await call(`/v1/runs/${second}`)).body).toMatchObject({ runId: second, status: "queued" });
    open();
    expect((await result(second)).text).toBe("re: second");
  });

  test("that stopped is resumed under the same id", async () => {
    const { submit, call, result, effects, allEvents } = await serve([
      calls("note", "a"),
      faults.badRequest(),
      "Done.",
    ]);
    const runId = await submit("Go.");
    const before = await allEvents(runId);
    expect(before.at(-1).result.status).toBe("blocked");
    expect((await call("/v1/sessions/s/resume", {})).body).toMatchObject({ runId, status: "queued" });
    expect(textOf(await allEvents(runId, before.at(-1).id))).toBe("Done.");
    expect([(await result(runId)).status, effects]).toEqual(["completed", ["note a"]]);
    expect((await call("/v1/sessions/s/resume", {})).status).toBe(409);
  });

  test("whose journal cannot be written waits, says why, and goes on when that is mended", async () => {
    const stateDir = folder();
    const inTheWay = join(stateDir, "sessions/s.jsonl");
    mkdirSync(inTheWay, { recursive: true });
    const { submit, events, result } = await serve(["Done."], { stateDir });
    const runId = await submit("Go.");
    expect((await events(runId).next()).value).toMatchObject({
      message: expect.stringMatching(/waiting for its store/),
    });
    rmdirSync(inTheWay);
    expect((await result(runId)).text).toBe("Done.");
  });

  test("is not run again when something else used its session while the gateway was down", async () => {
    const stateDir = folder();
    const before = await serve([calls("note", "a"), faults.stall()], { stateDir });
    const runId = await before.submit("Go.");
    await until(() => before.provider.requests.length === 2);
    await before.stop();

    const transport = scriptedTransport({ script: ["Hello."] });
    const other = await createRunner({ config: transport.config, transport, stateDir, env: {} });
    await other.run({ sessionId: "s", prompt: "Something else." });
    await other.close();

    const after = await serve([], { stateDir });
    expect(await after.result(runId)).toMatchObject({ status: "aborted", reason: "interrupted", steps: 1 });
    expect(after.provider.requests).toEqual([]);
  });
});

describe("an idempotency key", () => {
  test("is one run, however many requests race", async () => {
    const { call, result, provider } = await serve(["Once."]);
    const send = (body: object) => call("/v1/runs", body, { "idempotency-key": "k" });
    const answers = await Promise.all(Array.from({ length: 20 }, () => send({ prompt: "Go.", thinking: "off" })));
    expect(new Set(answers.map(({ status, body }) => `${status} ${body.runId} ${body.sessionId}`)).size).toBe(1);
    await result(answers[0]?.body.runId);
    expect((await send({ thinking: "off", prompt: "Go." })).body).toEqual(answers[0]?.body);
    expect((await send({ prompt: "Stop." })).status).toBe(409);
    expect((await send({ prompt: "Go.", thinking: "off", sessionId: "other" })).status).toBe(409);
    expect(provider.requests).toHaveLength(1);
  });

  test("finds its run even when the queue is full", async () => {
    const { call } = await busy({ config: { gateway: { maxQueuedRuns: 5 } } });
    const send = (key: number) => call("/v1/runs", { sessionId: "s", prompt: "x" }, { "idempotency-key": `${key}` });
    const answers = await Promise.all(Array.from({ length: 12 }, (_, key) => send(key)));
    expect(answers.map(({ status }) => status).sort()).toEqual([...Array(4).fill(202), ...Array(8).fill(429)]);
    expect(answers.find(({ status }) => status === 429)?.headers.get("retry-after")).toBe("1");
    expect((await send(answers.findIndex(({ status }) => status === 202))).status).toBe(202);
  });
});

describe("the event stream", () => {
  test("picks up where a client left it, and the run never notices", async () => {
    const text = "word ".repeat(40).trim();
    const { submit, events, allEvents, send } = await serve([{ text, gapMs: 5 }]);
    const runId = await submit("Go.");
    const seen = [];
    for await (const event of events(runId)) if (seen.push(event) === 4) break;
    seen.push(...(await allEvents(runId, seen.at(-1).id)));
    expect(seen).toEqual(await allEvents(runId));
    expect(textOf(seen)).toBe(text);
    expect(seen.map(({ id }) => id)).toEqual(seen.map((_, index) => index + 1));
    const again = await send(`/v1/runs/${runId}/events`, undefined, { "last-event-id": `${seen.length}` });
    expect(again.status).toBe(204);
  });

  test("of a queued run waits for it", async () => {
    const { submit, allEvents, open } = await busy();
    const events = allEvents(await submit("second"));
    open();
    expect(textOf(await events)).toBe("re: second");
  });
});

describe("abort", () => {
  test("stops a running run and lets the next one go", async () => {
    const { submit, call, result, first } = await busy();
    const second = await submit("second");
    await call(`/v1/runs/${first}/abort`, "");
    expect((await result(first)).status).toBe("aborted");
    expect((await result(second)).status).toBe("completed");
    expect((await call(`/v1/runs/${second}/abort`, "")).body.status).toBe("completed");
  });

  test("takes a queued run out, with the messages that were meant for it", async () => {
    const { submit, call, result, allEvents, provider, open } = await busy();
    const second = await submit("second");
    await call(`/v1/runs/${second}/steer`, { text: "for the second" });
    expect((await call(`/v1/runs/${second}/abort`, "")).body.status).toBe("aborted");
    expect(await allEvents(second)).toMatchObject([{ type: "run.end", result: { status: "aborted" } }]);
    open();
    await result(await submit("third"));
    expect(provider.requests.map(lastSaid)).toEqual(["first", "third"]);
  });

  test("reaches a run that waits for its lane with a steer on its way", async () => {
    const { submit, call, result } = await busy({ config: { lanes: { main: 1 } } });
    const waiting = await submit("second", { sessionId: "other" });
    await call(`/v1/runs/${waiting}/steer`, { text: "and this" });
    await call(`/v1/runs/${waiting}/abort`, "");
    expect((await result(waiting)).status).toBe("aborted");
  });

  test("ends a paused run, in its journal too", async () => {
    const { submit, call, result, effects } = await serve([calls("launch", "a")]);
    const runId = await submit("Go.");
    await result(runId);
    await call(`/v1/runs/${runId}/abort`, "");
    expect((await result(runId)).status).toBe("aborted");
    expect((await call("/v1/sessions")).body.sessions).toMatchObject([{ status: "aborted" }]);
    expect((await call(`/v1/runs/${runId}/approvals`, { approved: true })).status).toBe(409);
    expect(effects).toEqual([]);
  });
});

describe("a message for a busy session", () => {
  const steered = (gateway: Awaited<ReturnType<typeof busy>>) =>
    until(async () => (await gateway.runner.store.read("s"))?.entries.some(({ type }) => type === "steer"));

  test("steers the run", async () => {
    const gateway = await busy();
    const { call, result, first, open } = gateway;
    expect((await call(`/v1/runs/${first}/steer`, { text: "also this" })).status).toBe(202);
    open();
    expect((await result(first)).text).toBe("re: also this");
    expect((await call(`/v1/runs/${first}/steer`, { message: "late" })).status).toBe(409);
  });

  test("can be withdrawn until the run takes it, and a late withdrawal stops nothing", async () => {
    const { runner, result, first, open } = await busy();
    const [unwanted, wanted] = [await runner.runs.steer(first, "oops"), await runner.runs.steer(first, "also this")];
    for (const _ of [1, 2]) expect((await runner.runs.withdraw(unwanted.messageId)).status).toBe("aborted");
    await expect(runner.runs.withdraw(first)).rejects.toThrow(/too late/);
    open();
    expect(await result(first)).toMatchObject({ status: "completed", text: "re: also this" });
    await expect(runner.runs.withdraw(wanted.messageId)).rejects.toThrow(/too late/);
    expect(JSON.stringify(await runner.store.read("s"))).not.toContain("oops");
  });

  test("that has not reached the model goes with an abort", async () => {
    const gateway = await busy();
    const { runner, result, submit, first, open } = gateway;
    await submit("in the journal", { mode: "steer" });
    await steered(gateway);
    await runner.runs.steer(first, "in the inbox");
    await runner.runs.abort(first);
    open();
    await result(await submit("next"));
    expect(JSON.stringify((await runner.sessions.read("s")).messages)).not.toMatch(/in the (journal|inbox)/);
  });

  test("in the mode steer joins the run, and shares its events and its result", async () => {
    const gateway = await busy();
    const joined = await gateway.submit("also this", { mode: "steer" });
    const events = gateway.allEvents(joined);
    await steered(gateway);
    gateway.open();
    expect((await events).at(-1).result).toMatchObject({ runId: gateway.first, text: "re: also this" });
    expect(await gateway.result(joined)).toEqual(await gateway.result(gateway.first));
  });

  test("in the mode collect shares one turn with its neighbours", async () => {
    const { submit, result, provider, open } = await busy();
    await submit("a", { mode: "collect" });
    const b = await submit("b", { mode: "collect" });
    const c = await submit("c");
    open();
    expect((await result(b)).text).toBe("re: a\n\nb");
    await result(c);
    expect(provider.requests).toHaveLength(3);
  });

  test("in the mode interrupt stops everything ahead of it", async () => {
    const { submit, result, first } = await busy();
    const second = await submit("second");
    expect((await result(await submit("now", { mode: "interrupt" }))).text).toMatch(/now$/);
    for (const runId of [first, second]) {
      expect(await result(runId)).toMatchObject({ status: "aborted", reason: "interrupted" });
    }
  });

  test("is refused when too many wait", async () => {
    const { submit } = await busy({ config: { queue: { maxPerSession: 2 } } });
    await submit("a");
    await submit("b");
    await expect(submit("c")).rejects.toThrow(/^429 .*queue.maxPerSession/);
    await submit("d", { sessionId: "another" });
  });
});

describe("approval", () => {
  test.each([
    [{ approvals: { call_a: true } }, ["launch a"]],
    [{ approvals: [{ callId: "call_a", approved: true }] }, ["launch a"]],
    [{ callId: "call_a", approved: true }, ["launch a"]],
    [{ call_a: true }, ["launch a"]],
    [{ approved: true }, ["launch a"]],
    [{ approvals: { call_a: false } }, []],
  ])("is given as %j, the moment it is asked for", async (decision, expected) => {
    const { submit, call, events, allEvents, effects } = await serve([calls("launch", "a"), "Done."]);
    const runId = await submit("Go.");
    for await (const event of events(runId)) {
      if (event.type !== "approval.needed") continue;
      expect((await call(`/v1/runs/${runId}/approvals`, decision)).status).toBe(202);
      break;
    }
    const ends = (await allEvents(runId)).filter(({ type }) => type === "run.end");
    expect(ends).toMatchObject([{ result: { runId, status: "completed" } }]);
    expect(effects).toEqual(expected);
  });

  test("of two calls may come in two racing requests, each sent twice", async () => {
    const { submit, call, result, effects } = await serve([calls("launch", "a", "b"), "Done."]);
    const runId = await submit("Go.");
    expect((await result(runId)).pending).toHaveLength(2);
    const approve = (callId: string) => call(`/v1/runs/${runId}/approvals`, { callId, approved: true });
    expect((await approve("call_z")).body.error.message).toMatch(/These are: call_a, call_b/);
    await Promise.all(["call_a", "call_b", "call_a", "call_b"].map(approve));
    expect((await result(runId)).status).toBe("completed");
    expect(effects).toEqual(["launch a", "launch b"]);
  });

  test("holds back a steer, which the run takes when it goes on", async () => {
    const { submit, call, result, provider } = await serve((request) =>
      request.index ? "Done." : calls("launch", "a"),
    );
    const runId = await submit("Go.");
    await result(runId);
    await call(`/v1/runs/${runId}/steer`, { text: "Be careful." });
    expect((await call(`/v1/runs/${runId}/approvals`, { approved: true })).status).toBe(202);
    expect((await result(runId)).status).toBe("completed");
    expect(provider.requests.at(-1)?.text).toContain("Be careful.");
  });

  test("is superseded by a new run", async () => {
    const { submit, call, result, effects } = await serve([calls("launch", "a"), "Fine."]);
    const paused = await submit("Go.");
    await result(paused);
    await result(await submit("Never mind."));
    expect(await result(paused)).toMatchObject({ status: "aborted", message: expect.stringMatching(/not run/) });
    expect((await call(`/v1/runs/${paused}/approvals`, { approved: true })).status).toBe(409);
    expect(effects).toEqual([]);
  });

  test("that expires counts as denied, and the run goes on by itself", async () => {
    const config = { timeouts: { approvalMs: 300 } };
    const { submit, call, effects } = await serve([calls("launch", "a"), "Not done."], { config });
    const runId = await submit("Go.");
    await until(async () => (await call(`/v1/runs/${runId}`)).body.status === "completed");
    expect(effects).toEqual([]);
  });
});
