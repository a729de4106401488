import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { expect, test } from "vitest";
import { createHandler } from "../../src/http/index.ts";
import { createRunner, memoryStore } from "../../src/index.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";
import { setUp, until } from "./harness.ts";

const PLUGIN = `export default { agents: { desk: { tools: [{
  name: "refund", durable: true, needsApproval: true,
  parameters: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
  execute: async ({ amount }, { waitFor }) => "paid " + amount + " by " + (await waitFor("bank")).ref,
}] } } };`;

const script = ({ messages }) =>
  messages.find(({ role }) => role === "tool")?.text ?? {
    calls: [{ name: "refund", id: "c1", args: { amount: 400 } }],
  };

/** With a database the commands go to it, and otherwise to the gateway. */
async function operate(database) {
  const { home, env, start, configure, keelson, json } = await setUp(script);
  writeFileSync(join(home, "desk.mjs"), PLUGIN);
  configure({ plugins: ["./desk.mjs"] });
  Object.assign(env, { KEELSON_TOKEN: "a-token-for-tests" }, database && { KEELSON_DATABASE_URL: database });
  const gateway = start(["serve", "--port", "0"]);
  const [url] = await until(() => gateway.stdout.match(/http\S+/));
  const submit = async () => {
    const init = { method: "POST", headers: { authorization: `Bearer ${env.KEELSON_TOKEN}` } };
    const body = JSON.stringify({ agent: "desk", prompt: "Refund.", tenant: "acme" });
    return (await (await fetch(`${url}/v1/runs`, { ...init, body })).json()).runId;
  };
  const settled = (runId) =>
    fetch(`${url}/v1/runs/${runId}?waitMs=40000`, { headers: { authorization: `Bearer ${env.KEELSON_TOKEN}` } });
  const where = database ? [] : ["--url", url];
  const runs = (...args) => keelson(["runs", ...args, ...where]);
  const [kept, denied, dropped] = [await submit(), await submit(), await submit()];
  await Promise.all([kept, denied, dropped].map(settled));

  expect((await runs("list", "--status", "paused")).stdout).toMatch(
    new RegExp(`${kept} .* desk +acme +paused.*approval refund`),
  );
  expect((await runs("show", kept)).stdout).toMatch(/c1 waits for approval refund\n.*"amount": 400/s);
  expect(await runs("approve", kept, "--args", '{"amount":"all"}')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/amount/),
  });
  expect((await runs("signal", kept, "bnak")).stderr).toMatch(/not waiting for "bnak" now/);
  await runs("approve", kept, "c1", "--args", '{"amount":25}');
  await settled(kept);
  expect(await runs("signal", kept, "bank", "--payload", '{"ref":"wire"}')).toMatchObject({ code: 0, stderr: "" });
  await runs("deny", denied, "--reason", "Too much.");
  expect((await json(["runs", "abort", dropped, ...where])).runId).toBe(dropped);
  await until(async () => (await (await settled(kept)).json()).status === "completed");
  const results = await Promise.all([kept, denied, dropped].map(async (runId) => (await settled(runId)).json()));
  expect(results).toMatchObject([
    { text: expect.stringMatching(/paid 25 by wire/) },
    { text: expect.stringMatching(/Too much/) },
    { status: "aborted" },
  ]);
  if (!database) expect((await keelson(["runs"])).stderr).toMatch(/Another gateway is using/);
}

test("an operator acts on waiting runs through a gateway", () => operate(), 120_000);

describeWithPostgres("an operator", (server) => {
  test("acts on waiting runs in a database", async () => operate(await server.createDatabase()), 120_000);
});

test("an application that refuses the token is answered with the cure", async () => {
  const runner = await createRunner({ config: { model: "ollama/m" }, env: {}, store: memoryStore() });
  const handler = createHandler(runner, { basePath: "/api", authenticate: () => undefined });
  const server = createServer(getRequestListener(handler)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { keelson } = await setUp();
  const { stderr } = await keelson(["runs", "--url", `http://127.0.0.1:${server.address().port}/api`]);
  server.close();
  await runner.close();
  expect(stderr).toMatch(/not signed in. Set KEELSON_TOKEN/);
});

test("what cannot work says why", async () => {
  const { keelson } = await setUp();
  for (const [args, message] of [
    [["shw"], /show/],
    [["approve"], /Name the run/],
    [["show", "nothing"], /no such run/],
    [["signal", "r", "paid", "--payload", "{ok"], /--payload must be JSON/],
    [["--url", "http://127.0.0.1:9"], /cannot be reached/],
  ]) {
    expect((await keelson(["runs", ...args])).stderr).toMatch(message);
  }
});
