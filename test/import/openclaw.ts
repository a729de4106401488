// Builds OpenClaw folders in the shapes that version 2026.6.11 writes.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Secrets } from "../../src/core/secrets.ts";
import { importOpenClaw } from "../../src/import/openclaw/index.ts";
import { fold } from "../../src/loop/state/fold.ts";
import { fileStore } from "../../src/store/file/index.ts";

export const AGENT = "agents/main/agent";
export const SESSIONS = "agents/main/sessions";

export const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url));

const text = (words) => [{ type: "text", text: words }];
const message = (fields) => ({ type: "message", message: fields });
const usage = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0, cost: { total: 0 } };

export const user = (words) => message({ role: "user", content: text(words) });
export const answer = (words, more = {}) =>
  message({ role: "assistant", content: text(words), usage, stopReason: "stop", ...more });
export const call = (id, command, more = {}) =>
  answer("", {
    stopReason: "toolUse",
    content: [
      { type: "thinking", thinking: "Next step.", thinkingSignature: "reasoning_content" },
      { type: "toolCall", id, name: "exec", arguments: { command } },
    ],
    ...more,
  });
export const result = (id, words = "(no output)", more = {}) =>
  message({ role: "toolResult", toolCallId: id, toolName: "exec", content: text(words), isError: false, ...more });

/** The records get the ids e1, e2…, and each follows the one before unless it names a parent. */
export function transcript(records, header = {}) {
  const timestamp = (second) => new Date(Date.UTC(2026, 6, 1, 9, 0, second)).toISOString();
  const linked = records.map((record, index) => ({
    id: `e${index + 1}`,
    parentId: index === 0 ? null : `e${index}`,
    timestamp: timestamp(index + 1),
    ...record,
  }));
  const lines = [
    { type: "session", version: 3, id: "s1", timestamp: timestamp(0), cwd: tmpdir(), ...header },
    ...linked,
  ];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** `files` holds text, bytes, or values to write as JSON. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }
}

export function scratch() {
  const home = mkdtempSync(join(tmpdir(), "keelson-import-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

export async function imported(files, env = {}) {
  const home = scratch();
  const from = join(home, ".openclaw");
  writeFiles(from, { "openclaw.json": {}, ...files });
  const [configFile, stateDir] = [join(home, "keelson.json"), join(home, "state")];
  const store = fileStore(stateDir);
  onTestFinished(() => store.close());
  const again = () => importOpenClaw({ from, configFile, store, stateDir, env, secrets: new Secrets() });
  const report = await again();
  return {
    from,
    stateDir,
    store,
    report,
    again,
    config: JSON.parse(readFileSync(configFile, "utf8")),
    notCarried: report.notCarried.map(({ what }) => what),
    stateOf: async (id = "s1") => fold((await store.read(id)).entries),
  };
}
