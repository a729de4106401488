// What the first view in a process reads of a long session that nobody has viewed, on real stores.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sql } from "../../scripts/postgres.mjs";
import { BOOKMARK_ENTRIES } from "../../src/loop/state/session.ts";
import { createRunner } from "../../src/runner/create.ts";
import { fileStore } from "../../src/store/file/index.ts";
import { postgresStore } from "../../src/store/postgres/index.ts";
import { scriptedTransport } from "../../src/testing/index.ts";
import { defineTool } from "../../src/tools/define.ts";
import { closing, folder, said, write } from "./samples.ts";
import { describeWithPostgres } from "./with-postgres.ts";

/** The bytes that came from files and from the database, whoever asked for them. */
const meter = vi.hoisted(() => ({
  bytes: 0,
  on(fs) {
    const metered =
      (read, sizeOf) =>
      (...args) => {
        const got = read(...args);
        meter.bytes += sizeOf(got);
        return got;
      };
    return {
      ...fs,
      readSync: metered(fs.readSync, Number),
      readFileSync: metered(fs.readFileSync, (got) => got.length),
    };
  },
}));
vi.mock("node:fs", async (original) => meter.on(await original()));
vi.mock("../../src/core/node.ts", async (original) => {
  const node = await original();
  return { ...node, fs: meter.on(node.fs) };
});

const SHAPES = { "one long run": { runs: 1, steps: 2_150 }, "many runs": { runs: 700, steps: 2 } };
const FIRST_VIEWS = ["?limit=100", "", "/timeline?limit=100", "/timeline", "/runs"];

async function runSession(store, { runs, steps }) {
  let asked = 0;
  const transport = scriptedTransport({
    contextWindow: 20_000,
    cost: { input: 1, output: 2 },
    script({ tools, toolChoice }) {
      transport.requests.length = 0;
      if (tools.length === 0 || toolChoice === "none") return "A summary.";
      return ++asked % steps === 0 ? "Done." : { calls: [{ name: "look", args: { n: asked } }] };
    },
  });
  const execute = ({ n }) => (n % 100 === 1 ? Promise.reject(new Error("Not there.")) : `Line ${n}. `.repeat(50));
  const tools = [defineTool({ name: "look", description: "Looks.", parameters: { type: "object" }, execute })];
  const runner = await createRunner({ config: transport.config, transport, store, tools, env: {} });
  for (let run = 0; run < runs; run++) {
    const result = await runner.run({ sessionId: "s", prompt: "Look.", tenant: "acme", limits: { maxSteps: null } });
    expect(result.status, result.message).toBe("completed");
  }
  await runner.close();
}

/** Asks as a new process would: with a new store, and modules that remember nothing. */
async function firstView(open, path, wrap = (store) => store) {
  vi.resetModules();
  const [{ createHandler }, keelson] = await Promise.all([
    import("../../src/http/index.ts"),
    import("../../src/index.ts"),
  ]);
  const store = await open(keelson);
  let entries = 0;
  async function read(id, options) {
    const stored = await store.read(id, options);
    entries += stored?.entries.length ?? 0;
    return stored;
  }
  const { config } = scriptedTransport({ script: [] });
  const runner = await keelson.createRunner({
    config,
    store: wrap({ ...store, read, bookmarks: store.bookmarks }),
    env: {},
  });
  const handler = createHandler(runner, { authenticate: () => ({ name: "ann", tenant: "acme" }) });
  await handler.start();
  meter.bytes = 0;
  const response = await handler(new Request(`http://localhost/v1/sessions/s${path}`));
  const seen = { body: await response.json(), entries, bytes: meter.bytes };
  expect(response.status).toBe(200);
  await runner.close();
  await store.close();
  return seen;
}

/** With the methods and options of the first release. */
const released = ({ open, read, list, delete: remove, health, notes, inbox, close }) => ({
  ...{ open, list, delete: remove, health, notes, inbox, close },
  read: (id, { live } = {}) => read(id, { live }),
});

function firstViews(place) {
  test.each(Object.keys(SHAPES))(
    "the first view of %s reads its tail, and is that of the whole",
    async (shape) => {
      const { open, journalBytes, remains } = await place();
      const store = closing(await open({ fileStore, postgresStore }));
      await runSession(store, SHAPES[shape]);
      const { length } = (await store.read("s")).entries;
      expect(length).toBeGreaterThan(2 * BOOKMARK_ENTRIES);
      await store.close();

      for (const path of FIRST_VIEWS) {
        const [tail, whole] = [await firstView(open, path), await firstView(open, path, released)];
        expect(tail.body, path).toEqual(whole.body);
        // Beside the tail, the start and the end of the last run are read to learn whose it is.
        expect(tail.entries, path).toBeLessThan((length % BOOKMARK_ENTRIES) + 5);
        expect(tail.bytes, path).toBeGreaterThan(0);
        expect(tail.bytes, path).toBeLessThan((await journalBytes()) / 3);
        expect(whole.bytes, path).toBeGreaterThan((await journalBytes()) / 2);
      }
      for (const path of ["?offset=0", "/timeline?offset=0&search=line"]) {
        expect((await firstView(open, path)).body, path).toEqual((await firstView(open, path, released)).body);
      }

      expect(await remains()).toBe(1);
      await closing(await open({ fileStore, postgresStore })).delete("s");
      expect(await remains()).toBe(0);
    },
    300_000,
  );
}

describe("on files", () => {
  firstViews(() => {
    const dir = folder();
    return {
      open: (keelson) => keelson.fileStore(dir),
      journalBytes: () => statSync(join(dir, "sessions", "s.jsonl")).size,
      remains: () => readdirSync(join(dir, "bookmarks")).length,
    };
  });

  async function seeded(text = "Old") {
    const dir = folder();
    const seed = async (count, words = text) => {
      const runner = await createRunner({ config: scriptedTransport({ script: [] }).config, stateDir: dir, env: {} });
      const messages = Array.from({ length: count }, (_, n) => ({ role: "user", content: `${words} ${n}` }));
      await runner.sessions.seed("s", messages, { tenant: "acme" });
      await runner.close();
    };
    const view = () => firstView((keelson) => keelson.fileStore(dir), "?limit=1");
    return { dir, seed, view, bookmark: join(dir, "bookmarks", "s", "view.bin") };
  }

  test("a store that wraps this one gets none unless it asks, since it may hide its entries", async () => {
    const dir = folder();
    const { config } = scriptedTransport({ script: [] });
    const runner = await createRunner({ config, store: closing({ ...fileStore(dir) }), env: {} });
    await runner.sessions.seed("s", Array(BOOKMARK_ENTRIES).fill({ role: "user", content: "Private." }));
    await runner.close();
    expect(readdirSync(dir)).toEqual(["sessions"]);
  });

  test("a damaged bookmark, and one of another journal, is passed over", async () => {
    const [one, other] = [await seeded("One"), await seeded("Another")];
    await one.seed(BOOKMARK_ENTRIES);
    await other.seed(BOOKMARK_ENTRIES);
    const { body, entries } = await one.view();
    expect(entries).toBeLessThan(5);
    const bytes = readFileSync(one.bookmark, "latin1");
    const spoilt = [
      bytes.replace("One 1999", "Two 1999"),
      bytes.slice(0, 100),
      "",
      readFileSync(other.bookmark, "latin1"),
    ];
    for (const each of spoilt) {
      writeFileSync(one.bookmark, each, "latin1");
      const seen = await one.view();
      expect([seen.body, seen.entries >= BOOKMARK_ENTRIES]).toEqual([body, true]);
    }
  });

  test("a journal from before bookmarks is read whole, and gets one as it grows", async () => {
    const { dir, seed, view, bookmark } = await seeded();
    await seed(1);
    await write(
      closing(fileStore(dir)),
      "s",
      Array.from({ length: BOOKMARK_ENTRIES + 500 }, () => said("Old")),
    );
    expect([(await view()).body.total, existsSync(bookmark)]).toEqual([BOOKMARK_ENTRIES + 501, false]);
    await seed(BOOKMARK_ENTRIES - 500);
    const { body, entries } = await view();
    expect([body.total, entries < 5]).toEqual([2 * BOOKMARK_ENTRIES + 1, true]);
  });

  test("a bookmark that cannot be written does not disturb the session", async () => {
    const { dir, seed, view, bookmark } = await seeded();
    mkdirSync(bookmark, { recursive: true });
    await seed(BOOKMARK_ENTRIES);
    expect((await view()).body.total).toBe(BOOKMARK_ENTRIES);
    expect(await closing(fileStore(dir)).delete("s")).toBe(true);
  });
});

describeWithPostgres("on PostgreSQL", (server) => {
  firstViews(async () => {
    const url = await server.createDatabase();
    const { default: pg } = await import("pg");
    const { query } = pg.Pool.prototype;
    const metered = vi.spyOn(pg.Pool.prototype, "query").mockImplementation(async function (...args) {
      const result = await query.apply(this, args);
      for (const row of result.rows ?? []) for (const value of Object.values(row)) meter.bytes += value?.length ?? 0;
      return result;
    });
    onTestFinished(() => metered.mockRestore());
    const number = async (text) => Number(Object.values((await sql(url, text))[0])[0]);
    return {
      open: (keelson) => keelson.postgresStore(url),
      journalBytes: () => number("select sum(length(line)) from keelson.entries"),
      remains: () => number("select count(*) from keelson.bookmarks"),
    };
  });
});
