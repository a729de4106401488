import { describe, expect, test } from "vitest";
import { defineTool, memoryStore, toolOutput } from "../../src/index.ts";
import { call, isSummary, PIXEL, stage } from "./stage.ts";

const never = () => new Promise(() => {});
const fail = () => {
  throw new Error("closed");
};
const results = (request) => request.messages.filter(({ role }) => role === "tool").map(({ text }) => text);
const standard = (validate) => ({ "~standard": { validate, jsonSchema: { input: () => ({ type: "object" }) } } });

describe("a call that had started when its process ended", () => {
  /** Starts `pay` as `before` defines it, and resumes under `after`. */
  async function deploy(before, after, options = {}) {
    let paid = 0;
    const pay = (fields, then) => defineTool({ name: "pay", execute: () => then(++paid), ...fields });
    const { runner, run, another, requests } = await stage({
      script: [call("pay"), "Done."],
      tools: [pay(before, () => new Promise(() => void runner.close()))],
    });
    await run();
    await (await another({ tools: [pay(after, () => "receipt")], ...options })).resume({ sessionId: "s" });
    return { paid, told: results(requests.at(-1))[0] };
  }
  const safe = { replaySafe: true };
  const unknown = { paid: 1, told: expect.stringContaining("Outcome unknown") };

  test("is repeated only if that was safe then and is safe now", async () => {
    expect(await deploy(safe, safe)).toEqual({ paid: 2, told: "receipt" });
    expect(await deploy({}, safe)).toEqual(unknown);
    expect(await deploy(safe, {})).toEqual(unknown);
  });

  test.each([
    ["its schema has changed", { parameters: { type: "object", required: ["currency"] } }, {}],
    ["its guard throws", {}, { hooks: { before_tool_call: fail } }],
    ["its guard blocks it", {}, { hooks: { before_tool_call: () => ({ block: true }) } }],
    ["its approval is denied", { needsApproval: true }, { approve: () => false }],
  ])("has an unknown outcome when %s", async (_, fields, { approve, ...options }) => {
    const parameters = { ...safe, ...fields };
    if (!approve) return expect(await deploy(safe, parameters, options)).toEqual(unknown);
    const provider = { api: "openai-chat", baseUrl: "http://127.0.0.1:9/v1", keys: ["main-secret-key-1"] };
    const config = { model: "main/one", providers: { main: provider }, tools: { approval: "deny" } };
    expect(await deploy(safe, parameters, { config })).toEqual(unknown);
  });
});

describe("a schema that never answers", () => {
  const tools = [defineTool({ name: "look", parameters: standard(never), execute: fail })];
  const script = [call("look"), "Done."];

  test("gets a tool's time, and lets nothing through", async () => {
    const { run, requests } = await stage({ script, tools });
    expect(await run({ timeouts: { toolMs: 500 } })).toMatchObject({ status: "completed", durationMs: 500 });
    expect(results(requests[1])[0]).toContain("did not answer within 500 ms");
  });

  test("gives way to the time limit and to close()", async () => {
    const { run, resume, runner, wait } = await stage({ script, tools });
    expect(await run({ limits: { maxDurationMs: 900 } })).toMatchObject({ reason: "budget", durationMs: 900 });
    const resumed = resume({ limits: { maxDurationMs: null } });
    await wait(10);
    await runner.close();
    expect(await resumed).toMatchObject({ status: "aborted", durationMs: 910 });
  });
});

test("a schema's promise from another library is waited for", async () => {
  // biome-ignore lint/suspicious/noThenProperty: a promise that is no Promise
  const parameters = standard(() => ({ then: (resolve) => resolve({ issues: [{ message: "too dear" }] }) }));
  const tools = [defineTool({ name: "buy", parameters, execute: () => "bought" })];
  const { run, requests } = await stage({ script: [call("buy"), "Done."], tools });
  await run();
  expect(results(requests[1])[0]).toContain("too dear");
});

describe.each([
  ["a getter that throws", () => Object.defineProperty({}, "message", { get: fail, enumerable: true })],
  [
    "an Error whose message throws",
    () => Object.defineProperty(new Error(), "message", { get: fail, enumerable: true }),
  ],
  ["a Proxy whose traps throw", () => new Proxy({}, { has: fail, getPrototypeOf: fail, ownKeys: fail })],
  ["a Proxy that has everything", () => new Proxy({}, { has: () => true })],
  ["a nested getter", () => ({ requireApproval: Object.defineProperty({}, "title", { get: fail, enumerable: true }) })],
])("%s", (_, make) => {
  test.each(["returned", "thrown"])("%s by a tool or a hook does not stop the run", async (how) => {
    const give = () => (how === "thrown" ? Promise.reject(make()) : make());
    const script = [call("odd"), "Done."];
    const tools = [defineTool({ name: "odd", execute: give })];
    const hooks = { before_tool_call: give, before_prompt_build: give, before_agent_finalize: give, llm_input: give };
    for (const options of [{}, { hooks }]) {
      expect(await (await stage({ script, tools, ...options })).run()).toMatchObject({ status: "completed" });
    }
  });
});

test("32 calls run at once, and one that waits for a place has not started", async () => {
  let [running, most] = [0, 0];
  const execute = async ({ n }) => {
    most = Math.max(most, ++running);
    await wait(n === 0 ? 1_000 : 10);
    running--;
  };
  const calls = Array.from({ length: 100 }, (_, n) => ({ name: "slow", args: { n } }));
  const script = (request) => (request.index % 2 === 0 && request.index < 3 ? { calls } : "Done.");
  const { run, wait, requests, runner } = await stage({ script, tools: [defineTool({ name: "slow", execute })] });
  expect(await run()).toMatchObject({ status: "completed", durationMs: 1_000 });
  expect(most).toBe(32);

  const second = runner.start({ sessionId: "t", prompt: "Again." });
  await wait(5);
  second.abort();
  await second.result;
  await run({ sessionId: "t" });
  expect(results(requests.at(-1)).filter((text) => text.startsWith("Not run"))).toHaveLength(68);
});

describe("growth", () => {
  async function journalBytes(work) {
    const store = memoryStore();
    let bytes = 0;
    const open = store.open.bind(store);
    store.open = async (...args) => {
      const journal = await open(...args);
      const append = journal.append.bind(journal);
      journal.append = (entries) => {
        bytes += JSON.stringify(entries).length;
        return append(entries);
      };
      return journal;
    };
    await work(store);
    return bytes;
  }

  test("the journal grows in step with a run on a flaky provider, and no recovery is lost", async () => {
    const perStep = async (steps) =>
      (await journalBytes(async (store) => {
        let attempts = 0;
        const script = (request) => {
          if (isSummary(request)) return "A summary.";
          if (++attempts % 2) return { fault: "http", status: 503, body: "Overloaded", headers: {} };
          return attempts / 2 < steps ? { text: "word ".repeat(250), ...call("work", { step: attempts }) } : "Done.";
        };
        const { run, resume } = await stage({ script, store, window: 4_000 });
        await run({ limits: { maxSteps: steps - 1 } });
        expect((await resume({ limits: { maxSteps: null } })).recoveries).toHaveLength(steps);
      })) / steps;
    expect(await perStep(300)).toBeLessThan(1.2 * (await perStep(40)));
  });

  test("a session of many short runs opens from a checkpoint, whole", async () => {
    const { run, store, requests } = await stage({ script: () => "Hello." });
    for (let n = 0; n < 150; n++) await run({ prompt: `Hi ${n}` });
    expect((await store.read("s", { live: true })).entries.length).toBeLessThan(300);
    expect(requests.at(-1).messages).toHaveLength(299);
  });

  test("old images leave the request, but not those of the prompt", async () => {
    const image = { mimeType: "image/png", data: PIXEL.split(",")[1] };
    const shot = defineTool({ name: "shot", execute: ({ n }) => toolOutput({ text: `${n}`, images: [image] }) });
    const script = ({ index }) => (index < 40 ? call("shot", { n: index }) : "Done.");
    const { run, requests } = await stage({ script, tools: [shot] });
    await run({ images: Array(10).fill(PIXEL) });
    const counts = requests.map(({ body }) => JSON.stringify(body).split(image.data).length - 1);
    expect([Math.min(...counts.slice(10)), Math.max(...counts)]).toEqual([10 + 3 + 1, 10 + 8 + 1]);
  });
});
