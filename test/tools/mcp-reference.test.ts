// Against the official reference server, and servers made with the official SDK.

import { once } from "node:events";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, it, onTestFinished } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { systemClock } from "../../src/core/clock.ts";
import { createRunner } from "../../src/index.ts";
import { SharedTools } from "../../src/runner/tools/shared-tools.ts";
import { memoryStore, scriptedProvider, scriptedTransport } from "../../src/testing/index.ts";
import { tempFolder, until } from "./helpers.ts";
import { beside, connect, EVERYTHING, listen, node, startEverything } from "./mcp-helpers.ts";
import { shop } from "./mcp-shop.mjs";

const SLOW = "e__trigger-long-running-operation";

async function startShop() {
  const state = { log: [], isDown: false };
  const handler = createMcpHandler(() => shop(state), { legacy: "reject" });
  state.unlock = () => {
    state.isUnlocked = true;
    return handler.notify.toolsChanged();
  };
  const url = await listen((request) => (state.isDown ? new Response("", { status: 503 }) : handler.fetch(request)));
  return { state, url };
}

async function runnerWith(mcpServers, script) {
  const provider = await scriptedProvider({ script });
  const config = { ...provider.config, system: "Be brief.", mcpServers };
  const runner = await createRunner({ config, store: memoryStore(), env: { KEELSON_STATE_DIR: tempFolder() } });
  onTestFinished(() => runner.close().then(() => provider.close()));
  return { runner, provider };
}

it.each([
  ["stdio", async () => node(EVERYTHING)],
  ["streamable HTTP", async () => ({ url: (await startEverything("streamableHttp")).url })],
  ["SSE, found by itself", async () => ({ url: (await startEverything("sse")).url })],
])("gets tools, instructions, resources and progress over %s", async (_name, start) => {
  const { call, instructions, notices, names } = await connect({ e: await start() });
  expect(notices).toEqual([expect.stringMatching(/simulate-research-query.*only as an MCP task/)]);
  expect(names).not.toContain("e__trigger-elicitation-request");
  expect(instructions).toMatch(/^The MCP server "e" says.*\n> # Everything/);
  expect(JSON.parse((await call("e__get-structured-content", { location: "Chicago" })).text)).toHaveProperty(
    "humidity",
  );

  const listed = (await call("e__list_resources")).text.split("\n").map((line) => JSON.parse(line));
  expect((await call("e__read_resource", { uri: listed[0].uri })).text).toContain("# Everything Server");
  const uri = listed.find((item) => item.uriTemplate?.includes("blob")).uriTemplate.replace(/\{.*\}/, "2");
  expect((await call("e__read_resource", { uri })).text).toContain("Resource 2");
  expect((await call("e__read_resource", { uri: "demo://none" })).isError).toBe(true);

  const reports = [];
  await call(SLOW, { duration: 0.4, steps: 4 }, { progress: (report) => reports.push(report) });
  expect(reports[0]).toMatchObject({ done: 1, total: 4 });
});

it("ends a call whose SSE stream breaks", async () => {
  const { url, child } = await startEverything("sse");
  const { call } = await connect({ e: { type: "sse", url } });
  const result = await call(SLOW, { duration: 100, steps: 1000 }, { progress: () => child.kill("SIGKILL") });
  expect(result.text).toContain("outcome is unknown");
});

it.each([
  ["stdio", async () => node(beside("mcp-shop.mjs"), "--stdio")],
  ["HTTP", async () => ({ url: (await startShop()).url })],
])("uses a server that speaks only 2026-07-28, over %s", async (_name, start) => {
  const { call, notices } = await connect({ s: await start() });
  expect([notices, (await call("s__stock", { region: "north" })).text]).toEqual([[], "3 in north"]);
});

describe("in a run", () => {
  it("adds the instructions to the system prompt, and offers a tool that appears midway", async () => {
    const { url } = await startShop();
    const script = ({ index, tools, text }) => {
      if (text.includes("All is well.")) return "All is well.";
      const name = tools.includes("s__audit") ? "s__audit" : index ? "s__stock" : "s__unlock";
      return { calls: [{ name, args: name === "s__stock" ? { region: `r${index}` } : {} }] };
    };
    const { runner, provider } = await runnerWith({ s: { url, trust: true } }, script);
    expect(await runner.run({ prompt: "Go", limits: { maxSteps: 50 } })).toMatchObject({ text: "All is well." });
    expect(provider.requests[0].system).toMatch(/^Be brief\.\n.*\n> Prices are in euros\.$/s);
  });

  it("calls no model while a required server is down, also after it was up", async () => {
    const { url, state } = await startShop();
    const { runner, provider } = await runnerWith({ s: { url, required: true } }, () => "Done.");
    for (const isDown of [true, false, true, false]) {
      state.isDown = isDown;
      const ending = await runner.run({ prompt: "Go" }).catch((error) => error);
      expect(ending).toMatchObject(
        isDown ? { code: "config", message: expect.stringContaining('"s" did not start') } : { text: "Done." },
      );
    }
    expect(provider.requests).toHaveLength(2);
  });

  it("starts and offers only the servers that are named", async () => {
    const { url } = await startShop();
    const mcpServers = { s: { url, include: ["stock"] }, other: { command: "never-started", required: true } };
    const shared = new SharedTools([], await resolveConfig({ mcpServers }, {}), systemClock, { HOME: tempFolder() });
    onTestFinished(() => shared.close());
    const toolboxOf = (names) => shared.toolboxFor({}, false, new AbortController().signal, expect.fail, names);
    const { specs, instructions } = await toolboxOf(["s"]);
    expect([specs.map(({ name }) => name), instructions]).toEqual([["s__stock"], expect.stringContaining("euros")]);
    await expect(toolboxOf(["othre"])).rejects.toThrow(/no MCP server "othre".*"other"/);
  });
});

describe("a server's questions", () => {
  /** Keeps finished steps as JSON, and abandons a call at a question that has no answer yet. */
  function replayed() {
    const [steps, answers, asked] = [new Map(), [], new EventTarget()];
    const waitsOf = () => {
      let next = 0;
      return {
        async step(name, work) {
          if (!steps.has(name)) steps.set(name, JSON.stringify(await work()));
          return JSON.parse(steps.get(name));
        },
        ask(_name, question) {
          if (next < answers.length) return Promise.resolve(answers[next++]);
          asked.dispatchEvent(Object.assign(new Event("question"), { question }));
          return new Promise(() => {});
        },
      };
    };
    const play = (calling) => Promise.race([calling, once(asked, "question").then(([{ question }]) => question)]);
    return { waitsOf, answers, play };
  }

  it("go on from stored state on a new connection, and repeat no round", async () => {
    const [{ url, state }, { waitsOf, answers, play }] = [await startShop(), replayed()];
    const refund = async () => play((await connect({ s: { url } }, { waitsOf })).call("s__refund"));
    expect(await refund()).toMatchObject({ server: "s", message: "How much?" });
    answers.push({ action: "accept", content: { amount: "much" } });
    expect((await refund()).problem).toContain("amount: must be of type");
    answers.push({ action: "accept", content: { amount: 5 } });
    expect([(await refund()).text, (await refund()).text]).toEqual(["Paid.", expect.stringMatching(/Do not repeat/)]);
    expect(state.log).toEqual(["opened", "paid 5"]);
  });

  it("pause a stored run, which another process goes on with", async () => {
    const { url, state } = await startShop();
    const script = ({ messages }) =>
      messages.find(({ role }) => role === "tool")?.text ?? { calls: [{ name: "s__refund" }] };
    const transport = scriptedTransport({ script });
    const options = {
      config: { ...transport.config, mcpServers: { s: { url, trust: true } } },
      transport,
      store: memoryStore(),
      env: {},
    };
    const first = await createRunner(options);
    await first.work();
    const { runId, sessionId } = await first.submit({ prompt: "Refund." });
    const [{ name, details }] = (await first.runs.get(runId, { waitMs: 50_000 })).waits;
    expect(details).toMatchObject({ server: "s", message: "How much?" });
    await first.close();

    const second = await createRunner(options);
    await second.work();
    await second.signal({ sessionId, name, payload: { action: "accept", content: { amount: 5 } } });
    expect([(await second.runs.get(runId, { waitMs: 50_000 })).text, state.log]).toEqual([
      "Paid.",
      ["opened", "paid 5"],
    ]);
    await second.close();
  });

  it("are refused when nobody can answer", async () => {
    const { url, state } = await startShop();
    expect((await (await connect({ s: { url } })).call("s__refund")).isError).toBe(true);
    expect(state.log).toEqual(["opened"]);
  });

  it("from an older server are answered on the open request, which is never sent again", async () => {
    const { waitsOf, answers, play } = replayed();
    const { url } = await startEverything("streamableHttp");
    const [here, elsewhere] = [await connect({ e: { url } }, { waitsOf }), await connect({ e: { url } }, { waitsOf })];
    const [name, suspended] = ["e__trigger-elicitation-request", new AbortController()];
    expect(await play(here.call(name, {}, { signal: suspended.signal }))).toHaveProperty("requestedSchema");
    suspended.abort();
    answers.push({ action: "accept", content: { name: "Ada" } });
    expect((await play(elsewhere.call(name))).text).toContain("outcome is unknown");
    expect((await play(here.call(name))).text).toContain("Name: Ada");
  });

  it("from an older server are put to nobody when two calls are running", async () => {
    const waitsOf = () => ({ step: (_name, work) => work(), ask: () => expect.fail("It was asked.") });
    const { call } = await connect({ e: node(EVERYTHING) }, { waitsOf });
    let isRunning = false;
    void call(SLOW, { duration: 100, steps: 1000 }, { progress: () => (isRunning = true) });
    await until(() => isRunning);
    expect((await call("e__trigger-elicitation-request")).text).toContain("cannot tell which call");
  });
});
