import { describe, expect, test, vi } from "vitest";
import { sql } from "../../scripts/postgres.mjs";
import { fileStore } from "../../src/store/file/index.ts";
import { copyNotes, copySession } from "../../src/store/postgres/copy.ts";
import { backendOf, postgresStore } from "../../src/store/postgres/index.ts";
import { inboxContract, job, order } from "./inbox-contract.ts";
import { checkpoint, closing, folder, reopen, said, started, write } from "./samples.ts";
import { storeContract } from "./store-contract.ts";
import { describeWithPostgres, networkTo } from "./with-postgres.ts";

const open = async (url, options) => closing(await postgresStore(url, options));

describeWithPostgres("the PostgreSQL store", (server) => {
  async function pair() {
    const url = await server.createDatabase();
    return Promise.all([open(url), open(url)]);
  }

  /** `far` reaches the database through `network`. */
  async function farAndNear(options) {
    const url = await server.createDatabase();
    const network = await networkTo(url);
    return { url, network, far: await open(network.url, options), near: await open(url) };
  }

  storeContract(pair);
  describe("inbox", () => inboxContract(async () => (await open(await server.createDatabase())).inbox()));

  test("keeps an inbox's limit and its keys when two processes race", async () => {
    const inboxes = await Promise.all((await pair()).map((store) => store.inbox()));
    const admit = (waiting) => expect(waiting.length).toBeLessThan(5);
    await Promise.allSettled(Array.from({ length: 16 }, (_, n) => inboxes[n % 2].add(job(`r${n}`), admit)));
    expect(await order(inboxes[0])).toHaveLength(5);
    const same = await Promise.all([0, 1, 2, 3].map((n) => inboxes[n % 2].add(job("key", { sessionId: `s${n}` }))));
    expect(same.filter((earlier) => earlier === undefined)).toHaveLength(1);
  });

  test("is migrated once when many start together, and refuses a newer schema", async () => {
    const url = await server.createDatabase();
    await Promise.all(Array.from({ length: 8 }, () => open(url)));
    await sql(url, "insert into keelson.migrations select max(version) + 1 from keelson.migrations");
    await expect(postgresStore(url)).rejects.toThrow(/Upgrade Keelson/);
  });

  test("says what is wrong with a URL, without showing it", async () => {
    const host = `127.0.0.1:${server.port}`;
    for (const [url, cure] of [
      [`postgres://keelson:hunter2secret@${host}/postgres`, /user and password/],
      [`postgres://keelson:hunter2secret#@${host}/postgres`, /percent-encoded/],
      [`mysql://keelson:hunter2secret@${host}/postgres`, /must look like/],
      [`${server.url}_absent`, /Create the database/],
    ]) {
      const error = await postgresStore(url).catch((error) => error);
      expect(error.message).toMatch(cure);
      expect(JSON.stringify([error.message, error.cause])).not.toContain("hunter2secret");
    }
    await open(` "${await server.createDatabase()}"\n`);
  });

  test("stores an append once when its answer is lost", async () => {
    const { network, far, near } = await farAndNear();
    const journal = await far.open("s", {});
    network.loseAnswerTo = "only once";
    await journal.append([said("only once")]);
    await journal.append([said("next")]);
    expect(network.loseAnswerTo).toBeUndefined();
    expect((await near.read("s")).entries).toEqual([said("only once"), said("next")]);
  });

  test("rides out a restart of the server, and fails an append when it stays away", async () => {
    const url = await server.createDatabase();
    const patient = await (await open(url)).open("a", {});
    const hasty = await (await open(url, { outageMs: 0 })).open("b", {});
    await server.stop("immediate");
    const appended = patient.append([said("kept")]);
    await expect(hasty.append([said("lost")])).rejects.toThrow(/cannot be reached/);
    await hasty.close();
    await server.start();
    await appended;
    patient.assertHeld();
    expect(await reopen(await open(url), "b")).toEqual([]);
    expect((await (await open(url)).read("a")).entries).toEqual([said("kept")]);
  });

  test("holds an append while the database is full, for a writer that waits", async () => {
    const url = await server.createDatabase();
    const journal = await (await open(url)).open("a", {});
    const full = `create function full_disk() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
      create trigger full_disk before insert on keelson.entries execute function full_disk()`;
    await sql(url, full);
    await journal.append([said("kept")], async (_, tries) => {
      if (tries === 3) await sql(url, "drop trigger full_disk on keelson.entries");
      return true;
    });
    expect((await (await open(url)).read("a")).entries).toEqual([said("kept")]);
  });

  test("frees the sessions of a process that dies, long before its lease would expire", async () => {
    const { network, far, near } = await farAndNear({ leaseMs: 600_000 });
    await (await far.open("s", {})).append([started("t")]);
    network.die();
    await vi.waitFor(async () => expect(await near.list()).toMatchObject([{ status: "crashed" }]), 30_000);
    expect(await reopen(near, "s")).toEqual([started("t")]);
  });

  test("shuts out a holder that was cut off, even from a session that it had pinned", async () => {
    const { network, far, near } = await farAndNear({ leaseMs: 3_000 });
    const { leases } = backendOf(far);
    const journal = await far.open("s", {});
    await journal.append([said("before")]);
    leases.pin("pinned", await leases.current());
    network.isCut = true;
    await write(near, "s", [said("successor")]);
    expect(() => journal.assertHeld()).toThrow(/lost its lease/);
    network.mend();
    await expect(journal.append([said("stale")])).rejects.toThrow(/lost its lease/);
    await journal.close();
    expect(await reopen(far, "s")).toEqual([said("before"), said("successor")]);
    await expect(far.open("pinned", {})).rejects.toThrow(/lost its lease/);
  });

  test("refuses a write with an old epoch, whatever the writer believes", async () => {
    const { url, far, near } = await farAndNear();
    const journal = await far.open("s", {});
    await journal.append([said("before")]);
    await sql(url, "update keelson.sessions set lease = null");
    await near.open("s", {});
    journal.assertHeld();
    await expect(journal.append([said("stale")])).rejects.toThrow(/lost its lease/);
    expect((await near.read("s")).entries).toEqual([said("before")]);
  });

  test("takes a copy of a file store, then only what is new, and never overwrites", async () => {
    const stateDir = folder();
    const copy = { stateDir, from: fileStore(stateDir), to: await open(await server.createDatabase()) };
    const { from, to } = copy;
    const journal = await from.open("S/1", { cwd: "/w" });
    await journal.append([started("t"), checkpoint(1), said("a")]);
    const output = await journal.outputs.create("call");
    await output.write(Buffer.from("long output"));
    await Promise.all([output.close(), from.notes.append("team", "a note")]);
    await expect(copySession(copy, "S/1")).rejects.toThrow(/in use/);
    await journal.close();

    expect([await copySession(copy, "S/1"), await copyNotes(copy)]).toEqual([2, 1]);
    expect([await copySession(copy, "S/1"), await copyNotes(copy)]).toEqual([0, 0]);
    await write(from, "S/1", [said("b")]);
    expect(await copySession(copy, "S/1")).toBe(1);
    expect([await to.read("S/1"), await to.list()]).toEqual([await from.read("S/1"), await from.list()]);
    expect(await to.notes.read("team", 99)).toBe("a note");
    const copied = await to.open("S/1", {});
    expect(copied.takeEntries()).toEqual([checkpoint(1), said("a"), said("b")]);
    expect((await copied.outputs.open(output.path)).size).toBe(11);

    await write(from, "twin", [said("file")]);
    await write(to, "twin", [said("database")]);
    await expect(copySession(copy, "twin")).rejects.toThrow(/another session named/);
  });
});
