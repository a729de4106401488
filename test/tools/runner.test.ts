import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { tool } from "ai";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { builtinTools, createRunner, fromAiSdkTools } from "../../src/index.ts";
import { scriptedProvider } from "../../src/testing/index.ts";
import { FILESYSTEM_SERVER, PNG, tempFolder } from "./helpers.ts";

const ALLOW = { tools: { approval: "allow" } };
const call = (name, args) => ({ calls: [{ name, args }] });

async function setUp({ script, config = {}, tools = builtinTools(), cwd = tempFolder() }) {
  const provider = await scriptedProvider({ script });
  const runner = await createRunner({ config: { ...provider.config, ...config }, tools, cwd, stateDir: tempFolder() });
  onTestFinished(() => runner.close().then(() => provider.close()));
  const results = () => provider.requests.at(-1).messages.filter(({ role }) => role === "tool");
  const approve = ({ sessionId, pending }) => runner.resume({ sessionId, approvals: { [pending[0].callId]: true } });
  return { runner, provider, cwd, approve, told: () => results().map(({ text }) => text) };
}

it("writes, edits and runs a script, in the order of one reply", async () => {
  const calls = [
    { name: "write", args: { path: "hi.sh", content: "echo hello" } },
    { name: "edit", args: { path: "hi.sh", oldText: "hello", newText: "goodbye" } },
    { name: "exec", args: { command: "sh hi.sh" } },
    { name: "read", args: { path: "hi.sh", lines: 3 } },
  ];
  const { runner, told } = await setUp({ script: [{ calls }, "Done."], config: ALLOW });
  expect(await runner.run({ prompt: "Go" })).toMatchObject({ status: "completed" });
  expect(told().slice(2)).toEqual(["goodbye\n", expect.stringContaining("lines: is not allowed")]);
});

it("runs a command only once it is approved", async () => {
  const { runner, cwd, approve } = await setUp({ script: [call("exec", { command: "echo once >> log" }), "Done."] });
  const paused = await runner.run({ prompt: "Go" });
  expect([paused.status, existsSync(`${cwd}/log`)]).toEqual(["paused", false]);
  expect(await approve(paused)).toMatchObject({ status: "completed" });
  expect(readFileSync(`${cwd}/log`, "utf8")).toBe("once\n");
});

it("lets a session page through its own long output, and no other session", async () => {
  let path = "";
  const script = ({ index, text }) => {
    path ||= /saved at (\S+)/.exec(text)?.[1] ?? "";
    const reading = call("read", { path, offset: 100_000, limit: 1 });
    return [call("exec", { command: "seq 200000" }), reading, "Done.", reading, "Done."][index];
  };
  const { runner, told } = await setUp({ script, config: ALLOW });
  await runner.run({ prompt: "Go" });
  expect(told()[1]).toMatch(/^100000\n/);
  await runner.run({ prompt: "Go" });
  expect(told()).toEqual([expect.stringContaining("outside the workspace")]);
});

it("stops a model that repeats a command, though each long output is saved under a new name", async () => {
  const { runner } = await setUp({ script: () => call("exec", { command: "seq 30000" }), config: ALLOW });
  expect(await runner.run({ prompt: "Go", limits: { maxSteps: 30 } })).toMatchObject({
    reason: expect.stringMatching(/_loop$/),
  });
});

it("tells the model that a command met the run's tool timeout", async () => {
  const script = [call("exec", { command: "sleep 100" }), "Done."];
  const { runner, told } = await setUp({ script, config: { ...ALLOW, timeouts: { toolMs: 500 } } });
  expect(await runner.run({ prompt: "Go" })).toMatchObject({ status: "completed" });
  expect(told()[0]).toContain("timed out");
});

it("uses an MCP server's trusted tools at once, and the others after approval", async () => {
  const cwd = tempFolder();
  writeFileSync(`${cwd}/dot.png`, Buffer.from(PNG, "base64"));
  const fs = { command: process.execPath, args: [FILESYSTEM_SERVER, cwd], trust: ["read_media_file"] };
  const script = [
    call("fs__read_media_file", { path: `${cwd}/dot.png` }),
    call("fs__write_file", { path: `${cwd}/seen.txt`, content: "a dot" }),
    "Done.",
  ];
  const mcpServers = { fs, gone: { command: `${cwd}/nothing` } };
  const { runner, provider, approve } = await setUp({ script, cwd, tools: [], config: { mcpServers } });
  const notices = [];
  const paused = await runner.run({
    prompt: "Go",
    onEvent: (event) => event.type === "notice" && notices.push(event.message),
  });
  expect(paused.pending).toMatchObject([{ tool: "fs__write_file" }]);
  expect(notices).toEqual([expect.stringContaining('"gone" did not start')]);
  expect(JSON.stringify(provider.requests[1].body)).toContain(PNG);
  expect(await approve(paused)).toMatchObject({ status: "completed" });
  expect(readFileSync(`${cwd}/seen.txt`, "utf8")).toBe("a dot");
});

it("runs an AI SDK tool under its own approval rule", async () => {
  const refund = tool({
    inputSchema: z.object({ amount: z.number(), currency: z.string().default("EUR") }),
    needsApproval: ({ amount }) => amount > 100,
    execute: async ({ amount, currency }) => `Refunded ${amount} ${currency}`,
  });
  const script = [call("refund", { amount: 5 }), call("refund", { amount: 500 }), "Done."];
  const { runner, told, approve } = await setUp({ script, tools: fromAiSdkTools({ refund }) });
  const paused = await runner.run({ prompt: "Go" });
  expect(paused.pending).toMatchObject([{ args: { amount: 500 } }]);
  await approve(paused);
  expect(told()).toEqual(["Refunded 5 EUR", "Refunded 500 EUR"]);
});
