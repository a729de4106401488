// What `run` takes from the folder that it works in, and from the sessions that ran there.
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { shellWord } from "../../src/cli/terminal/format.ts";
import { fill, hasSandbox } from "../tools/setup.ts";
import { CLI, exec, setUp, until } from "./harness.ts";

const read = (path) => ({ calls: [{ name: "read", args: { path } }] });

it("adds AGENTS.md files and skills from the root down, and lets read open a skill above the folder", async () => {
  const script = [read("../.agents/skills/ship/steps.md"), read("../README.md"), "Done", "Done"];
  const { keelson, cwd, home, provider } = await setUp(script);
  execFileSync("git", ["init", "-q", cwd]);
  fill(home, { "AGENTS.md": "Above the repository.", "private.md": "Not for the model." });
  fill(cwd, {
    "AGENTS.md": Buffer.from("\ufeffUse tabs.\r\n", "utf16le"),
    "README.md": "",
    "app/web/AGENTS.md": "No globals.",
    ".agents/skills/ship/SKILL.md": "---\r\nname: ship\r\ndescription: >\r\n  How to\r\n  release\r\n---\r\nThe body.",
    ".agents/skills/ship/steps.md": "Tag it.",
    "app/.agents/skills/lint/SKILL.md": "---\ndescription: Use when: style\n---",
  });
  symlinkSync(`${home}/private.md`, `${cwd}/app/AGENTS.md`);
  const { stderr } = await keelson(["run", "--system", "Be brief.", "x"], { cwd: `${cwd}/app` });
  expect(stderr).toContain("app/AGENTS.md: it is not a Markdown file of this repository");
  const { system, messages } = provider.requests.at(-1);
  expect(system).toBe(`Be brief.

Instructions from ../AGENTS.md:

Use tabs.

Skills. When one fits the job, read its file first.
- ship (../.agents/skills/ship/SKILL.md): How to release
- lint (.agents/skills/lint/SKILL.md): Use when: style`);
  const told = messages.flatMap(({ role, text }) => (role === "tool" ? text : []));
  expect(told).toEqual(["Tag it.", expect.stringContaining("outside the workspace")]);
  await keelson(["run", "--no-context-files", "x"]);
  expect(provider.requests.at(-1).text).not.toMatch(/tabs|Skills/);
});

it("continues this folder's latest session, and says when a session is from another", async () => {
  const { keelson, home, cwd, provider } = await setUp(() => "Noted");
  const other = { cwd: `${home}/other` };
  mkdirSync(other.cwd);
  expect(await keelson(["run", "-c", "x"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("No session has run in"),
  });
  await keelson(["run", "here"]);
  await keelson(["run", "-s", "far", "there"], other);
  expect((await keelson(["resume"])).stderr).toContain(`its own folder, ${other.cwd}`);
  await keelson(["chat", "--continue"], { input: "/nothing\n/tmp is full\n" });
  expect(provider.requests.at(-1).messages.map(({ text }) => text)).toEqual(["here", "Noted", "/tmp is full"]);
  expect((await keelson(["run", "-q", "-s", "far", "x"])).stderr).toContain(
    `another folder, ${other.cwd}. This run is in ${cwd}`,
  );
});

it("says which guards a continued session has lost", async () => {
  const { keelson } = await setUp(() => "Noted");
  expect((await keelson(["run", "--deny", "exec", "x"])).stderr).toContain("Did you mean --forbid?");
  await keelson(["run", "--forbid", "read(.env*)", "--forbid", "write", "first"]);
  const { stderr } = await keelson(["run", "-c", "--forbid", "write", "second"]);
  expect(stderr).toContain("To keep them, add: --forbid 'read(.env*)'\n");
  expect((await keelson(["run", "-c", "--forbid", "write", "third"])).stderr).not.toContain("To keep them");
  expect((await keelson(["sessions", "list", "--search", "third"])).stderr).toContain("No session has those words");
});

it("resumes with the plugins and the rules that the run was started with", async () => {
  const { keelson, home, file } = await setUp([...["a", "b", "c", "d"].map((name) => exec(`touch ${name}`)), "Done"]);
  fill(home, {
    "guard.mjs":
      "export default { hooks: { before_tool_call: ({ params }) => ({ block: /d$/.test(params.command) }) } }",
  });
  const guards = ["--plugin", `${home}/guard.mjs`, "--allow", "exec(touch a)", "--forbid", "exec(touch c)"];
  expect([(await keelson(["run", ...guards, "x"])).code, file("a")]).toEqual([3, ""]);
  expect([(await keelson(["resume", "--yes"])).code, ...["b", "c", "d"].map(file)]).toEqual([
    0,
    "",
    undefined,
    undefined,
  ]);
});

it("shows a change that waits as a plain diff, and tells the model why it is denied", async () => {
  const write = { name: "write", args: { path: "a", content: "new\n" }, id: "w" };
  const { keelson, cwd, file, lastMessage } = await setUp([{ calls: [write] }, "Done"]);
  fill(cwd, { a: "old\n" });
  expect((await keelson(["run", "x"])).stderr).toContain("  path: a\n  @@ -1,1 +1,1 @@\n  -old\n  +new\n");
  await keelson(["resume", "--deny", "w", "--reason", "Call it b."]);
  expect([file("a"), lastMessage().text]).toEqual(["old\n", expect.stringContaining("Call it b.")]);
});

it("refuses a bad rule, and a sandbox that cannot start, before any request", async () => {
  const { keelson, provider, home } = await setUp(() => "OK");
  expect(await keelson(["run", "--allow", "npm test", "x"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("exec(npm test*)"),
  });
  if (process.platform !== "linux") return;
  const bare = { env: { PATH: home } };
  expect(await keelson(["run", "--sandbox", "x"], bare)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("install bubblewrap"),
  });
  expect(provider.requests).toEqual([]);
  expect((await keelson(["doctor"], bare)).stdout).toMatch(/warn {2}sandbox: .*install bubblewrap/);
});

it("says that input beside a prompt is not sent, and leaves a script's own lines alone", async () => {
  const { keelson, provider } = await setUp(() => ({ text: "OK", delayMs: 50 }));
  expect((await keelson(["run", "-q", "x"], { input: "a log" })).stderr).toContain('add "-"');
  expect((await keelson(["run", "-q", "x"], { input: "" })).stderr).not.toContain("Stdin");
  const loop = `printf 'a\\nb\\n' | while read job; do ${[process.execPath, CLI].map(shellWord).join(" ")} run -q "$job"; done`;
  expect((await keelson(["-c", loop], { program: ["sh"] })).stderr).toContain('add "-"');
  expect(provider.requests.map(({ messages }) => messages[0].text)).toEqual(["x", "x", "a", "b"]);
});

it.runIf(hasSandbox)("after a kill, a resume ends the sandboxed command and is sandboxed itself", async () => {
  const holdLock = "(env -i setsid flock lock sh -c 'touch held; exec sleep 100' &); sleep 100";
  const { start, keelson, file } = await setUp([
    exec(holdLock),
    exec("flock -n lock touch free; touch ../out"),
    "Done",
  ]);
  const run = start(["run", "--sandbox", "x"]);
  await until(() => file("held") === "");
  run.child.kill("SIGKILL");
  await run.done;
  expect([(await keelson(["resume"])).code, file("free"), file("../out")]).toEqual([0, "", undefined]);
});
