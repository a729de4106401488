import { existsSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { Capture } from "../../src/tools/builtins/capture.ts";
import { nodeLauncher, prepareCommand } from "../../src/tools/builtins/environment/command.ts";
import { builtinTools } from "../../src/tools/builtins/index.ts";
import { redactStream } from "../../src/tools/builtins/redact.ts";
import { endProcessGroup } from "../../src/tools/processes.ts";
import { callTool, isAlive, tempFolder, testHost, until, workspace } from "./helpers.ts";

async function joined(pieces) {
  let text = "";
  for await (const piece of pieces) text += piece;
  return text;
}

it.each([
  ["echo out; echo err >&2; echo dev > /dev/stderr", "out\nerr\ndev\n", undefined],
  ["printf half; exit 3", "half\n[Exit code 3]", true],
  ["true", "(no output)", undefined],
  ["cat; echo input is closed", "input is closed\n", undefined],
  ["cat <<'END'\n$HOME 'é' 😀\nEND", "$HOME 'é' 😀\n", undefined],
  ["printf '\\377ok'", "\ufffdok", undefined],
  ["kill -9 $$", "[Exit code 137]", true],
  ["kill -9 0", "[The command was ended by a signal.]", true],
  ["env | grep ^KEELSON_COMMAND", "KEELSON_COMMAND=1\n", undefined],
  ["yes | head -1", "y\n", undefined],
  ["--version", expect.stringContaining("not found"), true],
  ["echo \0", expect.stringContaining("null character"), true],
])("runs %j", async (command, text, isError) => {
  const result = await workspace().exec({ command });
  expect([result.text, result.isError]).toEqual([text, isError]);
});

it("works in the workspace that it was given, and says when that is missing", async () => {
  const cwd = tempFolder();
  expect((await callTool(builtinTools({ cwd })[0], { command: "pwd" })).text).toBe(`${cwd}\n`);
  expect((await workspace().exec({ command: "pwd" }, { cwd: `${cwd}/gone` })).text).toContain("is not a folder");
});

it("refuses a command that the system cannot pass on", async () => {
  expect((await workspace().exec({ command: `: ${"x".repeat(3e6)}` })).text).toContain("Put it in a file");
});

it("starts the command only after its process is stored", async () => {
  const { exec, at, host } = workspace();
  let ranEarly = true;
  host.trackProcess = async () => {
    await delay(200);
    ranEarly = existsSync(at("effect"));
  };
  await exec({ command: "touch effect" });
  expect([ranEarly, existsSync(at("effect"))]).toEqual([false, true]);
});

it.each(["fails", "is overtaken by an abort"])("runs nothing when storing the process %s", async (how) => {
  const { exec, at, host } = workspace();
  const stop = new AbortController();
  let pid = process.pid;
  host.trackProcess = async (identity) => {
    pid = identity.pid;
    if (how === "fails") throw new Error("disk full");
    stop.abort();
  };
  expect((await exec({ command: "touch effect" }, { signal: stop.signal })).isError).toBe(true);
  await until(() => !isAlive(pid));
  expect(existsSync(at("effect"))).toBe(false);
});

it("ends a command at its timeout", async () => {
  const result = await workspace().exec({ command: "sleep 100", timeoutMs: 50 });
  expect(result).toMatchObject({ isError: true, text: expect.stringMatching(/^\[The command timed out after 50 ms/) });
});

it("ends the whole tree on abort, and keeps the output so far", async () => {
  const { exec, at } = workspace();
  const stop = new AbortController();
  const daemon = process.platform === "linux" ? "(setsid sleep 100 & echo $! >> pids)" : "true";
  const command = `trap '' TERM; echo begun; sleep 100 & echo $! >> pids; ${daemon}; touch ready; wait; touch effect`;
  const result = exec({ command }, { signal: stop.signal });
  await until(() => existsSync(at("ready")));
  stop.abort();
  expect((await result).text).toMatch(/^begun\n\[The command was stopped/);
  expect(readFileSync(at("pids"), "utf8").trim().split("\n").filter(isAlive)).toEqual([]);
  expect(existsSync(at("effect"))).toBe(false);
});

it("returns while a background child holds the output open, and lets it go on printing", async () => {
  const { exec, at, host } = workspace();
  host.trackProcess = async (identity) => onTestFinished(() => endProcessGroup(identity));
  const command = "(until [ -e go ]; do sleep 0.05; done; seq 200000 && touch printed; sleep 100) & echo started";
  expect((await exec({ command })).text).toBe("started\n");
  await exec({ command: "touch go" });
  await until(() => existsSync(at("printed")));
});

it("keeps secrets from the command's environment and from its output", async () => {
  const { exec, host } = workspace();
  vi.stubEnv("SOME_KEY", "sk-very-secret");
  onTestFinished(() => vi.unstubAllEnvs());
  host.secrets.add("sk-very-secret");
  const command = 'echo "<$SOME_KEY$KEELSON_SCRIPT>"; printf sk-very; sleep 0.1; printf -- -secret';
  expect((await exec({ command })).text).toBe("<>\n[redacted]");
});

it("hides a secret wherever the pieces are cut", async () => {
  const { secrets } = testHost();
  for (const secret of ["sk-12345678", "postgres://user:pass@host/db"]) secrets.add(secret);
  const texts = fc.array(fc.constantFrom("sk-", "😀", " ", ...secrets.values)).map((parts) => parts.join(""));
  const property = fc.asyncProperty(texts, fc.integer({ min: 1, max: 40 }), async (text, size) => {
    const pieces = text.match(new RegExp(`.{1,${size}}`, "gu")) ?? [];
    expect(await joined(redactStream(pieces, secrets))).toBe(secrets.redact(text));
  });
  await fc.assert(property, { seed: 3 });
});

it("gives the head and tail of long output, and read pages through the rest", async () => {
  const { exec, read } = workspace();
  const { text, savedAs } = await exec({ command: "seq 300000; exit 1" });
  expect(text).toMatch(/^1\n2\n.*Truncated.*300000\n\[Exit code 1\]$/s);
  expect(text.length).toBeLessThanOrEqual(2000);
  expect((await read({ path: savedAs, offset: 150000, limit: 2 })).text).toMatch(/^150000\n150001\n\n/);
  expect((await read({ path: savedAs, offset: 300000 })).text).toBe("300000\n");
});

it("holds the command back while the store is slow, and survives its failure", async () => {
  const { exec, at, host } = workspace();
  let finishedEarly = true;
  const write = async () => {
    await delay(300);
    finishedEarly = existsSync(at("done"));
    throw new Error("disk full");
  };
  host.outputs = { create: async () => ({ path: "p", write, close: async () => {} }) };
  const result = await exec({ command: "yes | head -c 8000000; touch done; echo last" });
  expect(finishedEarly).toBe(false);
  expect(result.text).toMatch(/could not be saved: disk full.*last\n$/s);
});

it("saves only up to its cap, and still keeps the true tail", async () => {
  const host = testHost();
  const capture = new Capture("big", host, 700_000);
  for (const letter of "abcd") await capture.add(letter.repeat(600_000));
  const { text, savedAs } = await capture.finish(2000);
  expect(text).toMatch(/^aaa.*The first 700000 bytes are saved.*ddd$/s);
  expect(host.saved.get(savedAs).length).toBe(700_000);
});

it("runs a command under the launcher that Windows uses", async () => {
  const command = await prepareCommand("echo hi; exit 4", { cwd: tempFolder(), env: process.env }, nodeLauncher);
  onTestFinished(command.release);
  expect([await joined(command.run()), command.exitCode]).toEqual(["hi\n", 4]);
});
