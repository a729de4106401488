// The real command, in its own process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { faults, type Script, scriptedProvider } from "../../src/testing/index.ts";
import { clientOf, folder, latch, textOf, until } from "./harness.ts";

const CLI = resolve(process.env.KEELSON_CLI ?? "dist/cli.js");
const append = (word: string) => ({ calls: [{ name: "exec", args: { command: `echo ${word} >> effects` } }] });

async function stage(script: Script, config: object = {}) {
  const dir = folder();
  const provider = await scriptedProvider({ script });
  onTestFinished(() => provider.close());
  writeFileSync(
    join(dir, "config.json"),
    JSON.stringify({ ...provider.config, tools: { approval: "allow" }, ...config }),
  );

  function launch(...flags: string[]) {
    const argv = [CLI, "serve", "--config", "config.json", "--state-dir", "state", ...flags];
    const child = spawn(process.execPath, argv, { cwd: dir, env: { PATH: process.env.PATH } });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) child[name].on("data", (chunk) => (output[name] += chunk));
    const exited = once(child, "close").then(([code]) => code);
    const kill = (signal: NodeJS.Signals = "SIGKILL") => {
      child.kill(signal);
      return exited;
    };
    onTestFinished(() => kill());
    return { child, output, exited, kill };
  }

  async function start() {
    const server = launch("--port", "0");
    await until(() => server.output.stdout.includes("\n") || server.child.exitCode !== null);
    expect(server.output.stdout, server.output.stderr).toMatch(/^listening on http:\/\/127\.0\.0\.1:\d+\n$/);
    const token = readFileSync(join(dir, "state/token"), "utf8").trim();
    return { ...server, ...clientOf(server.output.stdout.slice(13).trim(), token), token };
  }

  const effects = () => (existsSync(join(dir, "effects")) ? readFileSync(join(dir, "effects"), "utf8") : "");
  return { dir, provider, launch, start, effects };
}

test("after kill -9, running and queued runs go on in order, and keys and event ids still hold", async () => {
  const script = [append("a"), faults.stall("Half"), "A done.", append("b"), "B done.", append("c"), "C done."];
  const { start, effects } = await stage(script);
  const before = await start();
  const keyed = ["/v1/runs", { sessionId: "s", prompt: "b" }, { "idempotency-key": "k" }] as const;
  const a = await before.submit("a");
  const b = (await before.call(...keyed)).body.runId;
  const dropped = await before.submit("never");
  const c = await before.submit("c");
  await before.call(`/v1/runs/${dropped}/abort`, "");
  let lastId = 0;
  for await (const event of before.events(a)) {
    lastId = event.id;
    if (event.type === "text.delta") break;
  }
  await before.kill();

  const after = await start();
  await until(() => effects() === "a\nb\nc\n");
  const rest = await after.allEvents(a, lastId);
  expect(rest.slice(0, 2)).toMatchObject([
    { type: "attempt.discarded", reason: "crash", step: 2 },
    { type: "run.start", resumes: 1 },
  ]);
  expect(await after.allEvents(a)).toEqual(rest.slice(1));
  expect(rest[0].id).toBeGreaterThan(lastId);
  expect(textOf(rest)).toBe("A done.");
  expect((await after.call(...keyed)).body.runId).toBe(b);
  expect((await after.result(c)).text).toBe("C done.");
  await after.kill();

  const third = await start();
  expect(await third.allEvents(b)).toMatchObject([{ type: "run.end", result: { text: "B done." } }]);
  expect(effects()).toBe("a\nb\nc\n");
});

test("the built command describes its routes", async () => {
  const { call } = await (await stage([])).start();
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect((await call("/openapi.json")).body.info).toMatchObject({ version });
});

test("a pause outlives the process", async () => {
  const { start, effects } = await stage([append("a"), "Done."], { tools: { approval: "ask" } });
  const before = await start();
  const runId = await before.submit("Go.");
  expect((await before.result(runId)).status).toBe("paused");
  await before.kill();
  const after = await start();
  await after.call(`/v1/runs/${runId}/approvals`, { approved: true });
  expect([(await after.result(runId)).status, effects()]).toEqual(["completed", "a\n"]);
});

test("SIGTERM lets the running run end, refuses new ones, and keeps the queued one", async () => {
  const { opened, open } = latch();
  const { start, provider } = await stage(({ index }) => opened.then(() => `Answer ${index}.`));
  const before = await start();
  const events = before.allEvents(await before.submit("first"));
  const queued = await before.submit("second");
  await until(() => provider.requests.length === 1);
  const exited = before.kill("SIGTERM");
  await until(async () => (await before.call("/healthz")).status === 503);
  await expect(before.submit("third")).rejects.toThrow(/^503/);
  open();
  expect((await events).at(-1).result.text).toBe("Answer 0.");
  expect([await exited, provider.requests.length]).toEqual([0, 1]);
  expect((await (await start()).result(queued)).text).toBe("Answer 1.");
});

test("a run that outlasts the drain goes on at the next start", async () => {
  const { start, provider, effects } = await stage([append("a"), faults.stall(), "Done."], {
    gateway: { drainMs: 50 },
  });
  const before = await start();
  const runId = await before.submit("Go.");
  const stream = await before.send(`/v1/runs/${runId}/events`);
  await until(() => provider.requests.length === 2);
  expect(await before.kill("SIGTERM")).toBe(0);
  expect(await stream.text()).not.toContain("run.end");
  expect([(await (await start()).result(runId)).text, effects()]).toEqual(["Done.", "a\n"]);
});

test("the token is in a private file, and in no log or tool result", async () => {
  const peek = { calls: [{ name: "exec", args: { command: "cat state/token; env" } }] };
  const { start, dir, provider } = await stage([peek, "Done."]);
  const server = await start();
  await server.result(await server.submit("Go."));
  await server.kill("SIGTERM");
  const lines = server.output.stderr.trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ event: "gateway.ready", tokenIn: expect.stringMatching(/state.token$/) }),
  );
  expect(provider.requests[1]?.text).toContain("[redacted]");
  expect(server.output.stderr + provider.requests[1]?.text).not.toContain(server.token);
  expect(statSync(join(dir, "state/token")).mode & 0o777).toBe(0o600);
});

test("what cannot start says why", async () => {
  const { start, launch } = await stage([]);
  const { port } = new URL((await start()).url);
  const refusals: [string[], RegExp][] = [
    [["--port", port], /Another program has that port/],
    [["--port", "0"], /Another gateway is using/],
    [["--port", "http"], /--port must be a number/],
    [["--no-worker"], /needs --database/],
  ];
  for (const [flags, message] of refusals) {
    const { exited, output } = launch(...flags);
    expect(await exited).not.toBe(0);
    expect(output).toEqual({ stdout: "", stderr: expect.stringMatching(message) });
  }
});
