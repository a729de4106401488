// Gateways and workers in one process, each with its own store and connections.
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { sql } from "../../scripts/postgres.mjs";
import { createRunner } from "../../src/runner/create.ts";
import { postgresStore } from "../../src/store/postgres/index.ts";
import { faults, scriptedProvider } from "../../src/testing/index.ts";
import { describeWithPostgres, networkTo } from "../store/with-postgres.ts";

const WAIT = { waitMs: 45_000 };
const until = (check) => vi.waitFor(check, { timeout: 45_000, interval: 20 });
const lastPrompt = ({ messages }) => messages.findLast(({ role }) => role === "user").text;

/** Calls `send` once for each prompt, then answers with the result. */
const sendThenAnswer = (request) => {
  const last = request.messages.at(-1);
  return last.role === "tool" ? last.text : { calls: [{ name: "send", args: { text: last.text } }] };
};

function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => (open = resolve));
  onTestFinished(() => open());
  return { opened, open };
}

describeWithPostgres("a cluster", (server) => {
  async function cluster(script, { tool = {}, keys } = {}) {
    const url = await server.createDatabase();
    const provider = await scriptedProvider({ script, keys });
    onTestFinished(() => provider.close());
    const sent = [];

    async function member(start, { through = url, leaseMs, outageMs, hold, beforeOpen } = {}) {
      const store = await postgresStore(through, { leaseMs, outageMs, connections: 4 });
      const { open } = store;
      store.open = async (...args) => Promise.resolve(beforeOpen?.()).then(() => open(...args));
      const execute = async ({ text }) => {
        sent.push(text);
        await hold;
        return `sent \0 ${text}`;
      };
      const tools = [{ name: "send", description: "Sends.", parameters: { type: "object" }, execute, ...tool }];
      const config = { ...provider.config, lanes: { main: 4 } };
      const runner = await createRunner({ config, tools, store, env: {} });
      onTestFinished(() => runner.close().then(() => store.close()));
      await start(runner);
      return { ...runner.runs, submit: runner.submit, drain: (drainMs) => runner.close({ drainMs }) };
    }

    return {
      url,
      provider,
      sent,
      worker: (options) => member((runner) => runner.work(), options),
      gateway: (options) => member((runner) => runner.runs.depth(), options),
    };
  }

  const submit = async (gateway, prompt, sessionId = "s") => (await gateway.submit({ sessionId, prompt })).runId;

  test("runs each session's jobs once and in order, whichever gateway took them", async () => {
    const { gateway, worker, sent, url } = await cluster(sendThenAnswer);
    const [one, two] = await Promise.all([gateway(), gateway(), worker(), worker()]);
    const prompts = (session) => [0, 1, 2, 3, 4].map((n) => `${session}${n}`);
    const runSession = async (session) => {
      const runIds = [];
      for (const [n, prompt] of prompts(session).entries()) {
        runIds.push(await submit(n % 2 ? one : two, prompt, session));
      }
      for (const runId of runIds) expect(await one.get(runId, WAIT)).toMatchObject({ status: "completed" });
      expect(sent.filter((text) => text.startsWith(session))).toEqual(prompts(session));
    };
    await Promise.all(["a", "b", "c"].map(runSession));
    await until(async () =>
      expect(await sql(url, "select from keelson.drains union all select from keelson_queue.jobs")).toEqual([]),
    );
  });

  test("streams a reply far larger than a notification to another gateway, at no cost in rows", async () => {
    const text = Array.from({ length: 4000 }, (_, n) => `é😀\0 ${n} `).join("");
    const { gateway, worker, url } = await cluster([text]);
    const [one, two] = await Promise.all([gateway(), gateway(), worker()]);
    const events = [];
    const heard = gate();
    await two.observe((event) => event.type === "run.end" && heard.open());
    const runId = await submit(one, "go");
    await heard.opened;
    for await (const event of two.events(runId, { signal: AbortSignal.timeout(45_000) })) events.push({ event });
    expect(events.map(({ event }) => (event.type === "text.delta" ? event.text : "")).join("")).toBe(text);
    expect(events.at(-1).event.result.text).toBe(text);
    expect((await sql(url, "select from keelson.entries")).length).toBeLessThan(10);
  });

  test("passes on approvals, steering and aborts from any gateway", async () => {
    const hold = gate();
    const script = (request) => (lastPrompt(request) === "and stop" ? faults.stall() : sendThenAnswer(request));
    const { gateway, worker, sent, provider } = await cluster(script, { tool: { needsApproval: true } });
    const [one, two] = await Promise.all([gateway(), gateway(), worker({ hold: hold.opened })]);
    const runId = await submit(one, "mail");
    expect([await two.get(runId, WAIT), sent]).toMatchObject([{ status: "paused" }, []]);
    await two.decideAll(runId, true);
    await until(() => expect(sent).toEqual(["mail"]));
    const { messageId } = await one.steer(runId, "and stop");
    hold.open();
    await until(() => expect(lastPrompt(provider.requests.at(-1))).toBe("and stop"));
    // The message has joined the run, unless the tool ended before its worker heard of it.
    const steered = await until(async () => {
      const run = await two.get(messageId);
      expect(run.status).toBe("running");
      return run.runId;
    });
    await two.abort(steered);
    expect(await one.get(steered, WAIT)).toMatchObject({ status: "aborted" });
  });

  test("benches a key for every worker", async () => {
    const keys = ["first-key-0001", "second-key-0002"];
    const isFirstKey = ({ key }) => key === provider.requests[0].key;
    const { gateway, worker, provider } = await cluster(
      (request) => (request.index === 0 || isFirstKey(request) ? faults.auth() : "ok"),
      { keys },
    );
    const [service, first] = await Promise.all([gateway(), worker()]);
    await service.get(await submit(service, "go"), WAIT);
    await Promise.all([first.drain(0), worker()]);
    for (const session of ["a", "b", "c", "d"]) await service.get(await submit(service, "go", session), WAIT);
    expect(provider.requests.map(isFirstKey)).toEqual([true, false, false, false, false, false]);
  });

  test("does not start a tool again just because it outlasts the lease", async () => {
    const hold = gate();
    const { gateway, worker, sent } = await cluster(sendThenAnswer, { tool: { replaySafe: true } });
    const options = { leaseMs: 6_000, hold: hold.opened };
    const [service] = await Promise.all([gateway(), worker(options), worker(options)]);
    const runId = await submit(service, "slow");
    await until(() => expect(sent).toHaveLength(1));
    await delay(8_000);
    hold.open();
    expect([await service.get(runId, WAIT), sent]).toMatchObject([{ status: "completed" }, ["slow"]]);
  });

  test.each(["dies", "is cut off", "is drained"])(
    "moves the run of a worker that %s, and repeats no call",
    async (fate) => {
      const hold = gate();
      const { gateway, worker, sent, url } = await cluster(sendThenAnswer);
      const network = await networkTo(url);
      const doomed = { through: network.url, leaseMs: 4_000, outageMs: 0, hold: hold.opened };
      const [service, first] = await Promise.all([gateway(), worker(doomed)]);
      const runIds = [await submit(service, "one"), await submit(service, "two")];
      await until(() => expect(sent).toEqual(["one"]));
      await worker();
      if (fate === "dies") network.die();
      if (fate === "is cut off") network.isCut = true;
      if (fate === "is drained") await Promise.all([first.drain(0), delay(200).then(hold.open)]);
      expect(await service.get(runIds[0], WAIT)).toMatchObject({ status: "completed" });
      expect(await service.get(runIds[1], WAIT)).toMatchObject({ text: "sent \0 two" });
      network.mend();
      hold.open();
      await first.drain(0);
      expect(sent).toEqual(["one", "two"]);
    },
  );

  test("shuts out a worker that stalled between taking a job and opening its session", async () => {
    const [stalled, stall] = [gate(), gate()];
    const { gateway, worker, sent, url } = await cluster(sendThenAnswer);
    const network = await networkTo(url);
    const beforeOpen = () => Promise.all([stalled.open(), stall.opened]);
    const [service, first] = await Promise.all([
      gateway(),
      worker({ through: network.url, leaseMs: 4_000, beforeOpen }),
    ]);
    await submit(service, "one");
    await stalled.opened;
    network.isCut = true;
    await worker();
    await service.get(await submit(service, "two"), WAIT);
    network.mend();
    await until(async () => expect(await sql(url, "select from keelson.leases")).toHaveLength(2));
    stall.open();
    await first.drain(45_000);
    expect(sent).toEqual(["one", "two"]);
  });

  test("starts no tool and accepts no job while the database is away, then goes on", async () => {
    const [asked, answer] = [gate(), gate()];
    const script = (request) => Promise.all([asked.open(), answer.opened]).then(() => sendThenAnswer(request));
    const { gateway, worker, sent } = await cluster(script);
    const [service] = await Promise.all([gateway(), worker({ outageMs: 200 })]);
    const runId = await submit(service, "mail");
    await asked.opened;
    await server.stop("immediate");
    answer.open();
    await expect(submit(service, "more")).rejects.toMatchObject({ code: "store" });
    await delay(1_000);
    const sentMeanwhile = [...sent];
    await server.start();
    expect(await service.get(runId, WAIT)).toMatchObject({ status: "completed" });
    expect([sentMeanwhile, sent]).toEqual([[], ["mail"]]);
  });
});
