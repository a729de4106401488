import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { confine } from "../../src/tools/builtins/sandbox/seatbelt.ts";
import { procTable } from "../../src/tools/process-table.ts";
import { tempFolder, until } from "./helpers.ts";
import { exec, fill, hasSandbox, withCalls } from "./setup.ts";

const SANDBOX = { sandbox: true };

function repository(files = {}) {
  const cwd = fill(tempFolder(), files);
  execFileSync("git", ["init", "-q", cwd]);
  return cwd;
}

function stubEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

async function listening(...address) {
  const server = createServer((socket) => socket.destroy()).listen(...address);
  await once(server, "listening");
  onTestFinished(() => server.close());
  return server;
}

describe.skipIf(!hasSandbox)("the sandbox", () => {
  it("lets a job search, edit, test and commit with no question", async () => {
    const cwd = repository({ "sum.sh": "echo $((1 - 2))" });
    const calls = [
      ["grep", { pattern: "1 - 2" }],
      ["edit", { path: "sum.sh", oldText: "-", newText: "+" }],
      exec("sh sum.sh > $TMPDIR/result; git add . && git -c user.name=a -c user.email=a@example.com commit -qm Add"),
      exec("cat $TMPDIR/result; git status --short; echo to stderr > /dev/stderr"),
    ];
    const { run, told } = await withCalls(calls, SANDBOX, { cwd });
    expect((await run()).status).toBe("completed");
    expect(told().slice(2)).toEqual(["(no output)", "3\nto stderr\n"]);
  });

  it("writes only in the workspace and the folders that are added, and tells the model why", async () => {
    const [outside, added, cwd] = [tempFolder(), tempFolder(), tempFolder()];
    symlinkSync(outside, `${cwd}/link`);
    const calls = [`touch ${outside}/a link/b ${added}/c`, "touch /usr/keelson-test"].map(exec);
    const { run, told } = await withCalls(calls, { sandbox: { writable: [added] } }, { cwd });
    await run();
    expect([readdirSync(outside), readdirSync(added)]).toEqual([[], ["c"]]);
    expect(told()).toEqual(Array(2).fill(expect.stringContaining(`can write only in ${cwd}, ${added}`)));
  });

  it("keeps git's hooks and config as they are", async () => {
    const cwd = repository();
    execFileSync("git", ["init", "-q", `${cwd}/vendor/lib`]);
    const commands = [
      ...["echo x > .git/hooks/pre-commit", "git config core.pager x", "mv .git old", "mv .git/hooks .git/old"],
      ...["echo ../evil > .git/commondir", "echo x > vendor/lib/.git/hooks/pre-commit", "mv vendor old"],
    ];
    const writes = [".git/hooks/pre-commit", ".git/config", ".git/commondir", "new/.git"].map((path) => [
      "write",
      { path, content: "x" },
    ]);
    const { run, told, file } = await withCalls([...commands.map(exec), ...writes], SANDBOX, { cwd });
    const config = file(".git/config");
    await run();
    const names = [".git/config", ".git/hooks/pre-commit", ".git/commondir", "old", "vendor/lib/.git/hooks/pre-commit"];
    expect(names.map(file)).toEqual([config, undefined, undefined, undefined, undefined]);
    expect(told()).toEqual(Array(11).fill(expect.stringContaining("sandbox")));
  });

  it("guards a repository that has lost its HEAD, and lets no subfolder get a .git of its own", async () => {
    const cwd = repository({ "app/keep": "" });
    const top = await withCalls(["mv .git/HEAD .git/kept", "echo x > .git/hooks/pre-commit"].map(exec), SANDBOX, {
      cwd,
    });
    const below = await withCalls([exec("git init -q")], SANDBOX, { cwd: `${cwd}/app` });
    await top.run();
    await below.run();
    expect([top.file(".git/hooks/pre-commit"), readdirSync(below.cwd)]).toEqual([undefined, ["keep"]]);
  });

  it("hides the state and the credentials from every tool, also inside the workspace", async () => {
    const cwd = fill(tempFolder(), { ".ssh/id": "hunter2", ".netrc": "hunter2", "a/state/x": "hunter2" });
    stubEnv("HOME", cwd);
    const calls = [
      ...["mv a b", "cat .ssh/id .netrc */state/x", "ln .netrc hard; cat hard", "grep -r hunter ."].map(exec),
      ["read", { path: ".netrc" }],
      ["grep", { pattern: "hunter" }],
      ["write", { path: ".ssh/authorized_keys", content: "x" }],
    ];
    const { run, told, file } = await withCalls(calls, SANDBOX, { cwd, stateDir: `${cwd}/a/state` });
    expect((await run()).status).toBe("completed");
    expect(told().join()).not.toContain("hunter2");
    expect(file(".ssh/authorized_keys")).toBeUndefined();
  });

  it("has no network unless that is allowed", async () => {
    const { port } = (await listening(0, "127.0.0.1")).address();
    const connect = [exec(`echo > /dev/tcp/127.0.0.1/${port}`)];
    const [closed, open] = [
      await withCalls(connect, SANDBOX),
      await withCalls(connect, { sandbox: { network: true } }),
    ];
    await Promise.all([closed.run(), open.run()]);
    expect([closed.told(), open.told()]).toEqual([
      [expect.stringContaining("sandbox with no network")],
      ["(no output)"],
    ]);
  });

  it("covers the sockets of programs outside", async () => {
    const path = `${tempFolder("/var/tmp")}/service.sock`;
    await listening(path);
    const { run, told } = await withCalls([exec(`test -S ${path} || echo covered`)], SANDBOX);
    await run();
    expect(told()).toEqual(["covered\n"]);
  });

  it("still asks by a rule, still denies, and stays on after a resume", async () => {
    const outside = tempFolder();
    const { run, open } = await withCalls([exec(`touch ${outside}/a`)], {
      ...SANDBOX,
      rules: { ask: ["exec(touch *)"] },
    });
    const { sessionId, pending } = await run();
    await (await open({})).resume({ sessionId, approvals: { [pending[0].callId]: true } });
    const denied = await withCalls([exec("touch a")], { ...SANDBOX, approval: "deny" });
    await denied.run();
    expect([readdirSync(outside), denied.file("a")]).toEqual([[], undefined]);
  });

  it("ends all that a command started", async () => {
    const mark = `99${process.pid}`;
    const sleepers = () => procTable.list().filter(({ pid }) => commandOf(pid) === `sleep\0${mark}\0`);
    const commandOf = (pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, "utf8");
      } catch {
        return "";
      }
    };
    const { run } = await withCalls([exec(`trap '' TERM; (env -i setsid sleep ${mark} &); sleep ${mark}`)], SANDBOX);
    const stop = new AbortController();
    const running = run({ signal: stop.signal });
    await until(() => sleepers().length === 2);
    stop.abort();
    await running;
    await until(() => sleepers().length === 0);
  });
});

it.runIf(process.platform === "linux")("does not start where there is no sandbox, and gives the cure", async () => {
  stubEnv("PATH", tempFolder());
  await expect(withCalls([], SANDBOX)).rejects.toMatchObject({
    code: "config",
    message: expect.stringContaining("apt install bubblewrap"),
  });
});

it("gives macOS a profile of the layout, and the command as it was written", async () => {
  const [root, temporary] = [tempFolder(), tempFolder()];
  const layout = { root, writable: [root], readOnly: [`${root}/.git/config`], hidden: [`${root}/key`], network: false };
  const { script } = await confine(`echo 'a!b' "$TMPDIR"`, layout, temporary);
  // A stand-in for sandbox-exec, which keeps the profile and runs the rest.
  fill(root, { "stand-in": `printf %s "$2" > ${root}/profile; shift 2; exec "$@"` });
  const command = script.replace("/usr/bin/sandbox-exec", `sh ${root}/stand-in`);
  expect(execFileSync("bash", ["-c", command], { encoding: "utf8" })).toBe(`a!b ${temporary}\n`);
  const profile = readFileSync(`${root}/profile`, "utf8").replace(/\s+/g, " ");
  expect(profile).toContain(`(deny file-read* (subpath "${root}/key")`);
  expect(profile).toContain(`(deny file-write* (subpath "${root}/.git/config")`);
  expect(profile).not.toContain("(allow network*)");
});
