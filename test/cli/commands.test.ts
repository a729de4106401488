import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { CLI, exec, KEY, ROOT, setUp, until } from "./harness.ts";

describe("sessions", () => {
  it("lists, shows, exports and deletes, with no config", async () => {
    const script = [faults.rateLimit({ retryAfterMs: 20 }), exec("echo hi"), "Done"];
    const { keelson, json, env } = await setUp(script);
    await keelson(["run", "-y", "-s", "../s", "Say hi"]);
    env.KEELSON_CONFIG = "absent.json";

    expect((await keelson(["sessions", "list"])).stdout).toMatch(/\n\.\.\/s +completed .* Say hi\n$/);
    const story = (await keelson(["sessions", "show", "../s"])).stdout;
    expect(story).toMatch(
      /prompt +Say hi.*failed .*rate_limit \(429\).*→ wait.*step 1.*exec echo hi.*step 2.*completed/s,
    );
    const lines = (await keelson(["sessions", "export", "../s"])).stdout.trimEnd().split("\n").map(JSON.parse);
    expect([lines[0], lines.at(-1)]).toMatchObject([{ format: 1, id: "../s" }, { type: "run.end" }]);
    expect((await keelson(["sessions", "delete", "../s"])).code).toBe(0);
    expect(await json(["sessions", "list"])).toEqual({ sessions: [] });
  });

  it("compacts on request, and the next run sees the summary", async () => {
    const script = ({ tools, toolChoice }) =>
      tools.includes("exec") && toolChoice !== "none" ? "word ".repeat(3000) : "THE SUMMARY";
    const { keelson, json, provider } = await setUp(script, { config: { compaction: { keepRecentTokens: 100 } } });
    await keelson(["chat", "-s", "s"], { input: "one\r\n\r\ntwo\r\nthree" });
    expect(provider.requests.map(({ messages }) => messages.at(-1).text)).toEqual(["one", "two", "three"]);
    const report = await json(["sessions", "compact", "s"]);
    expect(report.method).toBe("summary");
    expect(report.tokensAfter).toBeLessThan(report.tokensBefore);
    await keelson(["run", "-s", "s", "four"]);
    expect(provider.requests.at(-1).text).toContain("THE SUMMARY");
  });
});

it("leaves the history as it was when a compaction is interrupted", async () => {
  const script = ["word ".repeat(3000), "word ".repeat(3000), faults.stall()];
  const { keelson, start, provider } = await setUp(script, { config: { compaction: { keepRecentTokens: 100 } } });
  await keelson(["chat", "-s", "s"], { input: "one\ntwo" });
  const compaction = start(["sessions", "compact", "s"]);
  await until(() => provider.requests.length === 3);
  compaction.child.kill("SIGINT");
  expect(await compaction.done).toMatchObject({ code: 130, stdout: "", stderr: expect.stringMatching(/^Interrupted/) });
  expect((await keelson(["sessions", "export", "s"])).stdout).not.toContain('"type":"compaction"');
});

describe("keys and doctor", () => {
  const keys = [`${KEY}-dead`, `${KEY}-good`];
  const script = ({ key }) => (key === keys[0] ? faults.http(401, `Incorrect API key: ${key}`) : "OK");

  it("shows a benched key by its fingerprint, until it is reset", async () => {
    const { keelson, json } = await setUp(script, { keys });
    await keelson(["run", "x"]);
    const { stdout } = await keelson(["keys"]);
    expect(stdout).toMatch(/scripted +\S+ +cooling for .*auth.*\nscripted +\S+ +ready/);
    expect(stdout).not.toContain(KEY);
    expect(await json(["keys", "reset"])).toEqual({ reset: 1 });
    expect((await keelson(["keys"])).stdout).not.toContain("cooling");
  });

  it("tries each key, and leaves nothing behind", async () => {
    const { keelson, json, provider } = await setUp(script, { keys });
    const { code, stdout } = await keelson(["doctor"]);
    expect([code, provider.requests.length]).toEqual([1, 2]);
    expect(stdout).toMatch(/FAIL +scripted\/model, key 1: auth: .*Replace the key\.\nok +scripted\/model, key 2/);
    expect(stdout).not.toContain(KEY);
    expect([await json(["sessions"]), (await json(["keys"])).records]).toEqual([{ sessions: [] }, []]);
  });

  it("passes a sound setup, and fails a server that is down or a plugin that is missing", async () => {
    const { keelson, json, provider, configure } = await setUp(() => "OK");
    expect((await keelson(["doctor"])).code).toBe(0);
    await provider.close();
    configure({ plugins: ["./absent.mjs"] });
    const failed = (await json(["doctor"])).checks.filter(({ level }) => level === "fail");
    expect(failed).toMatchObject([{ detail: expect.stringMatching(/no such file/) }, { reason: "timeout" }]);
  });
});

describe("demo", () => {
  it("is what npm start runs when there is no key, and cleans up after itself", async () => {
    const { keelson, home } = await setUp();
    const env = { KEELSON_CLI: CLI, TMPDIR: join(home, "tmp") };
    mkdirSync(env.TMPDIR);
    const { code, stderr } = await keelson(["a job"], {
      program: [process.execPath, join(ROOT, "scripts/start.mjs")],
      env,
    });
    expect(stderr).toMatch(
      /No API key.*has not been run.*Demo: the model is a script.*holds 1001, 1002, 1003: no side/s,
    );
    expect([code, readdirSync(env.TMPDIR), existsSync(join(home, "state/sessions"))]).toEqual([0, [], false]);
  });

  it("is not what npm start runs when there is one", async () => {
    const { keelson } = await setUp(["Done"]);
    const options = { program: [process.execPath, join(ROOT, "scripts/start.mjs")], env: { KEELSON_CLI: CLI } };
    expect(await keelson(["a job"], options)).toMatchObject({ code: 0, stdout: "Done\n" });
  });

  it("meets each fault that it names, and serves that run", async () => {
    const { start, json, env } = await setUp();
    const demo = start(["demo", "--serve", "--state-dir", env.KEELSON_STATE_DIR]);
    const [, url, token] = await until(() => /(http:\S+)\/#token=([^\s&]+)/.exec(demo.stderr));
    const response = await fetch(`${url}/v1/sessions`, { headers: { authorization: `Bearer ${token}` } });
    const [{ id }] = (await json(["sessions"])).sessions;
    expect(await response.text()).toContain(id);
    demo.child.kill("SIGINT");
    expect((await demo.done).code).toBe(0);

    const [{ items, status }] = (await json(["sessions", "show", id])).runs;
    const met = items.flatMap((item) => item.failure?.reason ?? item.after ?? []);
    expect([status, ...new Set(met)]).toEqual([
      "completed",
      ...["auth", "rate_limit", "timeout", "overloaded", "context_overflow", "crash"],
    ]);
  });
});
