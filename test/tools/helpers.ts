import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import { textOf } from "../../src/core/messages.ts";
import { Secrets } from "../../src/core/secrets.ts";
import { builtinTools } from "../../src/tools/builtins/index.ts";
import { describeTool } from "../../src/tools/define.ts";
import { normalizeOutput } from "../../src/tools/output.ts";
import { systemTable } from "../../src/tools/process-table.ts";

export function tempFolder(parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(join(parent, "keelson-tools-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A host whose saved outputs are in `saved`, by path. */
export function testHost(changes = {}) {
  const saved = new Map();
  const outputs = {
    async create(name) {
      const [path, chunks] = [`output://${name}`, []];
      const write = async (bytes) => void chunks.push(bytes);
      return { path, write, close: async () => void saved.set(path, Buffer.concat(chunks)) };
    },
    async open(path) {
      const bytes = saved.get(path);
      const read = async (at, length) => bytes.subarray(at, at + length);
      return bytes && { size: bytes.length, read, close: async () => {} };
    },
  };
  return { maxResultChars: 2000, outputs, saved, secrets: new Secrets(), trackProcess: async () => {}, ...changes };
}

/** Validates and runs one call, as the loop does. */
export async function callTool(tool, args, changes = {}) {
  const checked = await describeTool(tool).schema.validate(args);
  if (!checked.ok) return { text: checked.problem, isError: true };
  const ids = { sessionId: "s", runId: "r", callId: "c", idempotencyKey: crypto.randomUUID() };
  const context = { ...ids, signal: new AbortController().signal, cwd: tmpdir(), host: testHost(), ...changes };
  try {
    const output = normalizeOutput(await tool.execute(checked.value, context));
    return { ...output, text: textOf(output.content) };
  } catch (error) {
    return { text: error.message, isError: true };
  }
}

/** The built-in tools as functions, in a new folder. */
export function workspace(hostChanges = {}) {
  const [cwd, host] = [tempFolder(), testHost(hostChanges)];
  const calls = builtinTools().map((tool) => [
    tool.name,
    (args, changes = {}) => callTool(tool, args, { cwd, host, ...changes }),
  ]);
  return { cwd, host, at: (path) => join(cwd, path), ...Object.fromEntries(calls) };
}

export const isAlive = (pid) => systemTable().find(Number(pid))?.isZombie === false;

export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 });

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
export const TEST_SERVER = beside("mcp-server.mjs");
export const FILESYSTEM_SERVER = beside("../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
