import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createSessionState } from "../../src/loop/state/state.ts";

export const usage = { input: 10, output: 5, cacheRead: 0, cacheWrite: 0 };

export const said = (text, at = 1) => ({
  type: "message",
  at,
  message: { role: "user", content: [{ type: "text", text }] },
});
export const started = (title, at = 1) => ({
  type: "run.start",
  at,
  runId: "r",
  request: {},
  totals: { title, runs: 1, usage },
});
export const ended = (title, at = 2, outcome = { status: "completed" }) => ({
  type: "run.end",
  at,
  result: {
    runId: "r",
    sessionId: "s",
    text: "",
    model: "m",
    steps: 1,
    durationMs: 1,
    usage,
    recoveries: [],
    ...outcome,
  },
  totals: { title, runs: 1, usage },
});
export const checkpoint = (n) => ({
  type: "checkpoint",
  at: 1,
  state: { ...createSessionState(), compactionCount: n },
});
export const cooldown = (failures) => ({
  kind: "cooldown",
  provider: "p",
  reason: "auth",
  failures,
  since: 1,
  until: 2,
});

export async function write(store, id, entries, options = {}) {
  const journal = await store.open(id, options);
  await journal.append(entries).finally(() => journal.close());
}

export async function reopen(store, id, options = {}) {
  const journal = await store.open(id, options);
  await journal.close();
  return journal.takeEntries();
}

export function folder() {
  const dir = mkdtempSync(join(tmpdir(), "keelson-store-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function closing(store) {
  onTestFinished(() => store.close());
  return store;
}
