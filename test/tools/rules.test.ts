import { symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { builtinTools, createRunner, defineTool } from "../../src/index.ts";
import { tempFolder } from "./helpers.ts";
import { exec, fill, withCalls } from "./setup.ts";

const write = (path) => ["write", { path, content: "new" }];
const offered = ({ requests }) => requests[0].body.tools.map((tool) => tool.function.name);

it.each([
  ["src/a/b.txt", "completed"],
  ["src/../top.txt", "paused"],
  ["src/out/x", "paused"],
  ["src/.git/config", "paused"],
  ["SRC/x", "paused"],
])("allows a write to %s only by its real path", async (path, status) => {
  const cwd = fill(tempFolder(), { "src/keep": "", "other/keep": "" });
  symlinkSync("../other", `${cwd}/src/out`);
  const { run } = await withCalls([write(path)], { rules: { allow: ["write(./src/**)"] } }, { cwd });
  expect((await run()).status).toBe(status);
});

it("keeps a denied file from every tool, by every name, whatever is allowed", async () => {
  const cwd = fill(tempFolder(), { "app/.env.local": "PASS=hunter2", "vault/key": "PASS=hunter2", open: "PASS=none" });
  symlinkSync("app/.env.local", `${cwd}/notes`);
  const calls = [
    ...["notes", "app/.ENV.local", "vault/key"].map((path) => ["read", { path }]),
    ["edit", { path: "notes", oldText: "PASS=hunter", newText: "" }],
    ["grep", { pattern: "PASS", path: "notes" }],
    exec("cat notes"),
    exec("cat app/.env*"),
    ["grep", { pattern: "PASS" }],
    ["glob", { pattern: "*" }],
  ];
  const rules = { allow: ["*"], deny: ["read(.env*)", `read(${cwd}/vault)`] };
  const { run, told } = await withCalls(calls, { approval: "allow", rules }, { cwd });
  await run();
  expect(told()).toEqual([
    ...Array(7).fill(expect.stringMatching(/The rule read\(.*\) forbids it/)),
    "open:1: PASS=none",
    "open",
  ]);
});

it("asks by a rule even when approval is allow, and says which", async () => {
  const cwd = fill(tempFolder(), { "a.key": "x" });
  const settings = { approval: "allow", rules: { allow: ["read"], ask: ["read(*.key)"] } };
  const { run, told } = await withCalls(
    [
      ["grep", { pattern: "x" }],
      ["read", { path: "a.key" }],
    ],
    settings,
    { cwd },
  );
  expect((await run()).pending).toMatchObject([
    { tool: "read", description: "The rule read(*.key) asks for approval." },
  ]);
  expect(told()[0]).toContain("not searched: a.key");
});

it("offers only the tools that could be allowed, and rules any tool by its name", async () => {
  const tools = [
    ...builtinTools(),
    ...["crm__get", "crm__drop"].map((name) => defineTool({ name, needsApproval: true, execute: () => name })),
  ];
  const rules = { allow: ["exec(echo *)", "crm__*"], deny: ["glob", "*drop"] };
  const calls = [exec("echo hi"), exec("ls"), write("a"), ["crm__get", {}], ["crm__drop", {}]];
  const { run, told, provider } = await withCalls(calls, { approval: "deny", rules }, { tools });
  await run();
  expect(offered(provider)).toEqual(["exec", "read", "grep", "crm__get"]);
  const denied = expect.stringContaining("was denied");
  expect(told()).toEqual(["hi\n", denied, denied, "crm__get", expect.stringContaining("*drop forbids")]);
});

it("keeps a run's rules on a resume, and lets a new denial beat an approval", async () => {
  const { run, open, file } = await withCalls([exec("touch a"), exec("touch b"), exec("touch c")], {
    rules: { deny: ["exec(touch b)"] },
  });
  const { sessionId, pending } = await run();
  const later = await open({ approval: "allow", rules: { deny: ["exec(touch a)"] } });
  await later.resume({ sessionId, approvals: { [pending[0].callId]: true } });
  expect(["a", "b", "c"].map(file)).toEqual([undefined, undefined, ""]);
});

it("lets no caller set a run's guards", async () => {
  const { run } = await withCalls([exec("touch a")], {});
  await expect(run({ guards: { rules: { allow: ["*"] } } })).rejects.toThrow(/guards/);
});

it("refuses a change that cannot work before asking, unless an earlier call may make it work", async () => {
  const edit = { name: "edit", args: { path: "a", oldText: "new", newText: "newer" } };
  const { run, told } = await withCalls([[edit.name, edit.args], write("../outside"), write(".")], {});
  expect((await run()).status).toBe("completed");
  expect(told()).toEqual(
    ["does not exist", "outside the workspace", "is a folder"].map((words) => expect.stringContaining(words)),
  );

  const together = await withCalls([], {}, { script: [{ calls: [{ name: "write", args: write("a")[1] }, edit] }] });
  expect((await together.run()).pending.map(({ tool }) => tool)).toEqual(["write", "edit"]);
});

it("refuses a call whose check throws", async () => {
  const check = () => Promise.reject(new Error("No such order."));
  const { run, told } = await withCalls(
    [["refund", {}]],
    {},
    { tools: [defineTool({ name: "refund", check, execute: () => "paid" })] },
  );
  await run();
  expect(told()).toEqual([expect.stringContaining("No such order.")]);
});

it("lets a program's own tool replace a built-in of its name", async () => {
  const tools = [
    defineTool({ name: "glob", execute: () => "first" }),
    ...builtinTools(),
    defineTool({ name: "grep", execute: () => "last" }),
  ];
  const { run, told } = await withCalls(
    [
      ["glob", {}],
      ["grep", {}],
    ],
    {},
    { tools },
  );
  await run();
  expect(told()).toEqual(["first", "last"]);
});

it.each(["exce(git push*)", "exec(", "exec()", "npm test"])("refuses the rule %j", async (rule) => {
  await expect(createRunner({ config: { tools: { rules: { deny: [rule] } } } })).rejects.toThrow(
    /tools\.rules\.deny\[0\].*exec\(npm test/,
  );
});

it("runs the tools in an environment of the program's own", async () => {
  const files = new Map([["/remote/a.txt", Buffer.from("one")]]);
  const environment = {
    isolated: true,
    run: async (command, { cwd, onOutput }) => onOutput(`${command} in ${cwd}`).then(() => ({ exitCode: 0 })),
    stat: async (path) => ({
      realPath: path,
      size: files.get(path)?.length ?? 0,
      kind: path === "/remote" ? "folder" : files.has(path) ? "file" : "missing",
    }),
    read: async (path, at, length) => files.get(path).subarray(at, at + length),
    write: async (path, bytes) => void files.set(path, bytes),
    list: async () => [...files.keys()].map((path) => ({ name: path.slice(8), kind: "file" })),
  };
  const calls = [
    exec("ls"),
    ["edit", { path: "a.txt", oldText: "one", newText: "new" }],
    write("b.txt"),
    ["grep", { pattern: "new" }],
  ];
  const { run, told } = await withCalls(calls, {}, { tools: builtinTools({ cwd: "/remote", environment }) });
  await run();
  expect([told()[0], told()[3]]).toEqual(["ls in /remote", "a.txt:1: new\nb.txt:1: new"]);
});
