// What the file store costs as it grows.
//   npm run bench:store
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const cli = resolve(dirname(fileURLToPath(import.meta.url)), "..", process.env.KEELSON_CLI ?? "dist/cli.js");
const built = (name) => import(pathToFileURL(join(dirname(cli), name)));
const [{ createRunner, fileStore }, { scriptedProvider }] = await Promise.all(["index.js", "testing.js"].map(built));
const dir = mkdtempSync(join(tmpdir(), "keelson-bench-"));
const rows = {};

async function measure(name, work) {
  const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpuBefore);
  rows[name] = { ms: Math.round(performance.now() - startedAt), "CPU ms": Math.round((user + system) / 1000) };
}

/** The entries of a real run, and of a real compaction. */
async function samples() {
  const provider = await scriptedProvider({ script: () => "word ".repeat(400) });
  const store = fileStore(join(dir, "sample"));
  const runner = await createRunner({ config: { ...provider.config, compaction: { keepRecentTokens: 600 } }, store });
  await runner.run({ sessionId: "s", prompt: "Say something." });
  const { entries: run } = await store.read("s");
  for (let n = 0; n < 5; n++) await runner.run({ sessionId: "s", prompt: "Say more." });
  await runner.sessions.compact("s");
  const fromCheckpoint = (await store.open("s", {})).takeEntries();
  await Promise.all([runner.close(), store.close(), provider.close()]);
  if (fromCheckpoint[0].type !== "checkpoint") throw new Error("The sample session was not compacted.");
  return { run, fromCheckpoint };
}

const { run, fromCheckpoint } = await samples();
const store = fileStore(dir);

async function writeSessions(prefix, count) {
  const journals = await Promise.all(Array.from({ length: count }, (_, n) => store.open(`${prefix}${n}`, {})));
  await Promise.all(
    journals.map(async (journal) => {
      for (const entry of run) await journal.append([entry]);
      await journal.close();
    }),
  );
}

for (const count of [500, 4_500, 5_000]) {
  await measure(`${count} sessions at once: open, ${run.length} appends, close`, () =>
    writeSessions(`${count}-`, count),
  );
}
await measure("list those 10,000 sessions", async () => {
  if ((await fileStore(dir).list()).length !== 10_000) throw new Error("Some sessions are missing.");
});

const long = await store.open("long", {});
do await long.append(Array.from({ length: 200 }, () => run).flat());
while (statSync(join(dir, "sessions/long.jsonl")).size < 100e6);
await long.append([...fromCheckpoint, ...run]);
await long.close();
await measure("open a 100 MB journal", async () => (await store.open("long", {})).close());
await measure("read all of it", () => store.read("long"));

console.table(rows);
rmSync(dir, { recursive: true });
