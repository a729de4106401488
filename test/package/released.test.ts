// What has been released must keep working. Add to these lists and fixtures; never change or remove anything in them.
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as policy from "@keelson/policy";
import { describe, expect, onTestFinished, test } from "vitest";
import * as keelson from "../../src/index.ts";
import * as testing from "../../src/testing/index.ts";

const names = (object) => Object.keys(object);
/** A later release may add names, and takes none away. */
const having = (released) => expect.arrayContaining(released.split(" "));
const built = (entry) => import(join(import.meta.dirname, "../../dist", entry));

describe("the public API", () => {
  test("keelson", async () => {
    expect(names(await built("index.js"))).toEqual(
      having(
        "KeelsonError agentTool builtinTools configJsonSchema createRunner defineTool fileStore fromAiSdkTools memoryStore postgresStore toolOutput",
      ),
    );
    const runner = await keelson.createRunner({ env: {}, store: keelson.memoryStore() });
    expect(names(runner)).toEqual(having("close keys reload resume run sessions settings start startResume store"));
    expect(names(runner.sessions)).toEqual(having("compact delete fork list read seed"));
    expect(names(runner.keys)).toEqual(having("report reset"));
    expect(names(runner.start({ prompt: "Go." }))).toEqual(having("abort events result runId sessionId steer"));
    await runner.close();
  });

  test("keelson/testing", async () => {
    expect(names(await built("testing.js"))).toEqual(
      having("faults memoryStore scriptedProvider scriptedTransport virtualClock"),
    );
    expect(names(testing.faults)).toEqual(
      having(
        "auth badRequest billing contentPolicy cut http keepAlives modelNotFound overflow overloaded rateLimit reset serverError stall streamError",
      ),
    );
  });

  test("keelson/policy is the policy package, which its API map pins", async () => {
    expect(names(await built("policy.js"))).toEqual(expect.arrayContaining(names(policy)));
  });
});

describe("a state folder of format 1", () => {
  const fixture = join(import.meta.dirname, "../fixtures/format-1");

  async function open(script) {
    const stateDir = mkdtempSync(join(tmpdir(), "keelson-format-1-"));
    cpSync(fixture, stateDir, { recursive: true });
    const ran = [];
    const tool = (name) =>
      keelson.defineTool({ name, parameters: { type: "object" }, execute: () => `${ran.push(name)}` });
    const transport = testing.scriptedTransport({ api: "anthropic", script });
    const config = { ...transport.config, memory: { enabled: true } };
    const runner = await keelson.createRunner({
      config,
      transport,
      stateDir,
      env: {},
      tools: [tool("ship"), tool("refund")],
    });
    onTestFinished(async () => {
      await runner.close();
      rmSync(stateDir, { recursive: true });
    });
    return { runner, ran, requests: transport.requests, stateDir };
  }

  test("is listed and read whole", async () => {
    const { runner } = await open([]);
    const sessions = await runner.sessions.list();
    expect(sessions.map(({ status }) => status).sort()).toEqual(["completed", "paused"]);
    expect(sessions.find(({ id }) => id === "shop")).toMatchObject({
      title: "Hello, 你好",
      runs: 2,
      reason: "approval",
    });

    const { messages, entries } = await runner.sessions.read("shop");
    const lines = readFileSync(join(fixture, "sessions/shop.jsonl"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(entries).toEqual(lines.filter(({ type }) => type !== "session" && type !== "checkpoint"));
    expect(messages.map(({ role }) => role[0]).join("")).toBe("uauuatatauaua");
    expect((await runner.keys.report()).records).toMatchObject([{ reason: "auth" }, { kind: "lessons" }]);
    expect(await runner.store.notes.read("default", 100)).toBe("The shop closes on Sundays.");
  });

  test("resumes from its checkpoint with nothing repeated, and is only added to", async () => {
    const { runner, ran, requests, stateDir } = await open(["Done."]);
    const result = await runner.resume({ sessionId: "shop", approvals: { c4: true } });
    expect(result).toMatchObject({ status: "completed", text: "Done.", steps: 2 });
    expect(ran).toEqual(["refund"]);
    expect(requests[0].text).toMatch(/Sundays.*There are 3 orders.*Count the orders.*all in stock.*Shipped 1/s);
    const journal = (folder) => readFileSync(join(folder, "sessions/shop.jsonl"), "utf8");
    expect(journal(stateDir).startsWith(journal(fixture))).toBe(true);
  });
});
