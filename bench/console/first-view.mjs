// One view in a process of its own, which prints its answer and what it cost as JSON.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import pg from "pg";

const [place, sessionId, path, how] = process.argv.slice(2);
let [entries, bytes] = [0, 0];

// Counted below the store, so that nothing it reads is missed. `readFileSync` calls `readSync`, but not for text.
const { readSync, readFileSync } = fs;
fs.readSync = (...args) => {
  const count = readSync(...args);
  bytes += count;
  return count;
};
fs.readFileSync = (...args) => {
  const before = bytes;
  const content = readFileSync(...args);
  bytes = before + content.length;
  return content;
};
syncBuiltinESMExports();
const { query } = pg.Pool.prototype;
pg.Pool.prototype.query = async function (...args) {
  const result = await query.apply(this, args);
  for (const row of result.rows) for (const value of Object.values(row)) bytes += value?.length ?? 0;
  return result;
};

const { createHandler, keelson, scriptedTransport } = await import("./built.mjs");
const store = place.startsWith("postgres") ? await keelson.postgresStore(place) : keelson.fileStore(place);
async function read(id, options) {
  const stored = await store.read(id, options);
  entries += stored.entries.length;
  return stored;
}
const bookmarks = how === "tail" ? store.bookmarks : undefined;
const { config } = scriptedTransport({ script: [] });
const runner = await keelson.createRunner({ config, store: { ...store, read, bookmarks } });
// Not an admin, who is spared the look at whose session it is.
const handler = createHandler(runner, { authenticate: () => ({ name: "bench" }) });
await handler.start();
await handler(new Request("http://localhost/healthz"));

bytes = 0;
const startedAt = performance.now();
const response = await handler(new Request(`http://localhost/v1/sessions/${sessionId}${path}`));
const text = await response.text();
if (!response.ok) throw new Error(text);
console.log(JSON.stringify({ ms: performance.now() - startedAt, entries, bytes, text }));
await runner.close();
await store.close();
