// What every store must do. `pair` gives two views of one empty store, as two processes would have.
import { expect, test, vi } from "vitest";
import type { Store } from "../../src/store/types.ts";
import { checkpoint, cooldown, ended, reopen, said, started, usage, write } from "./samples.ts";

const AWKWARD_IDS = ["a", "A", "%41", ".", "..", "../x", "a/b", "a\\b", "con", "a.", " ", "\0", "\ud800", "\ud801"];
const LONG_IDS = ["é".repeat(200), `${"é".repeat(199)}e`, "😀".repeat(200), "x".repeat(200), "'; drop table x --"];

export function storeContract(pair: () => Promise<[Store, Store]>): void {
  test("gives back what was written, whatever text it holds", async () => {
    const [one, two] = await pair();
    const entries = [said("nul \0, lone \ud800, lines \n\r\u2028, slash \\, 😀"), said("x".repeat(3_000_000))];
    await write(one, "s", entries, { cwd: "/work", createdAt: 7 });
    const header = { type: "session", format: 1, id: "s", cwd: "/work", createdAt: 7 };
    expect(await two.read("s")).toEqual({ header, entries });
    const journal = await two.open("s", {});
    expect([journal.header, journal.takeEntries(), journal.takeEntries()]).toEqual([header, entries, []]);
  });

  test("takes a new working folder without losing entries", async () => {
    const [one, two] = await pair();
    for (const cwd of ["/a", "/much/longer/than/before", "/b"]) {
      await write(one, "s", [said(cwd)], { cwd });
      expect((await two.read("s")).header.cwd).toBe(cwd);
    }
    expect(await reopen(two, "s")).toEqual([said("/a"), said("/much/longer/than/before"), said("/b")]);
  });

  test("keeps awkward ids apart, and refuses those that are not ids", async () => {
    const [store] = await pair();
    const ids = [...AWKWARD_IDS, ...LONG_IDS];
    for (const id of ids) await write(store, id, [said(id)]);
    for (const id of ids) expect((await store.read(id)).entries).toEqual([said(id)]);
    expect((await store.list()).map(({ id }) => id).sort()).toEqual(ids.sort());
    for (const id of ["", "x".repeat(201), 5, undefined]) {
      for (const call of ["open", "read", "delete"]) {
        await expect(store[call](id, {})).rejects.toMatchObject({ code: "usage" });
      }
    }
  });

  test("opens a long session as it now stands, whoever has added to it or replaced it since", async () => {
    const [one, two] = await pair();
    const many = (word) => Array.from({ length: 250 }, (_, n) => said(`${word} ${n}`));
    await write(one, "s", many("old"));
    await write(one, "s", [said("mine")]);
    await write(one, "s", [said("mine again")]);
    await write(two, "s", [said("theirs")]);
    await write(one, "s", [said("last")]);
    expect(await reopen(one, "s")).toEqual([
      ...many("old"),
      ...["mine", "mine again", "theirs", "last"].map((text) => said(text)),
    ]);
    await two.delete("s");
    await write(two, "s", [...many("new"), ...many("new")]);
    expect(await reopen(one, "s")).toEqual([...many("new"), ...many("new")]);
    await write(one, "s", [checkpoint(1), said("after")]);
    expect(await reopen(one, "s")).toEqual([checkpoint(1), said("after")]);
  });

  test("opens from the last checkpoint, and reads everything but checkpoints", async () => {
    const [store] = await pair();
    await write(store, "s", [said("a"), checkpoint(1), said("b")]);
    await write(store, "s", [checkpoint(2), said("c")]);
    expect(await reopen(store, "s")).toEqual([checkpoint(2), said("c")]);
    expect((await store.read("s", { live: true })).entries).toEqual([checkpoint(2), said("c")]);
    expect((await store.read("s")).entries).toEqual([said("a"), said("b"), said("c")]);
  });

  test("keeps overlapping appends in order, and finishes them before closing", async () => {
    const [store] = await pair();
    const journal = await store.open("s", {});
    const entries = Array.from({ length: 60 }, (_, n) => said(`${n}`));
    const appends = [];
    for (const [n, entry] of entries.entries()) {
      appends.push(journal.append([entry]));
      if (n % 7 === 0) await new Promise(setImmediate);
    }
    await Promise.all([...appends, journal.close(), journal.close()]);
    expect(await reopen(store, "s")).toEqual(entries);
    await expect(journal.append([said("late")])).rejects.toMatchObject({ code: "store" });
    expect(() => journal.assertHeld()).toThrow(/closed/);
  });

  test("has no session until its first entry", async () => {
    const [one, two] = await pair();
    const journal = await one.open("s", {});
    expect([await two.list(), await two.read("s")]).toEqual([[], undefined]);
    await journal.append([]);
    await journal.close();
    expect([await two.list(), await two.read("s"), await two.delete("s")]).toEqual([[], undefined, false]);
  });

  test("makes a second writer wait, tells it once, and lets it give up", async () => {
    const [one, two] = await pair();
    const first = await one.open("s", {});
    for (const store of [one, two]) {
      const stop = new AbortController();
      await expect(store.open("s", { signal: stop.signal, onBusy: () => stop.abort("enough") })).rejects.toBe("enough");
    }
    const onBusy = vi.fn();
    const second = two.open("s", { onBusy });
    await vi.waitFor(() => expect(onBusy).toHaveBeenCalled(), 20_000);
    await first.append([said("first")]);
    first.assertHeld();
    await first.close();
    expect((await second).takeEntries()).toEqual([said("first")]);
    expect(onBusy).toHaveBeenCalledTimes(1);
  });

  test("never has two writers, however they race", async () => {
    const stores = await pair();
    const count = async (store) => {
      const journal = await store.open("s", {});
      await journal.append([said(`${journal.takeEntries().length}`)]);
      await journal.close();
    };
    await Promise.all(Array.from({ length: 12 }, (_, n) => count(stores[n % 2])));
    expect(await reopen(stores[0], "s")).toEqual(Array.from({ length: 12 }, (_, n) => said(`${n}`)));
  });

  test("lists the latest first, with how each stands", async () => {
    const [one, two] = await pair();
    await write(one, "seeded", [{ ...said("hi", 1), totals: { title: "Seed", runs: 0, usage } }]);
    await write(one, "done", [started("100% Ärger"), ended("100% Ärger", 2), said("later", 3)]);
    await write(one, "stopped", [started("b"), ended("b", 4, { status: "blocked", reason: "budget" })]);
    await write(one, "dead", [started("c"), said("x".repeat(20_000), 5)]);
    await (await one.open("live", {})).append([started("d", 6)]);
    expect((await two.list()).map((s) => [s.id, s.status, s.reason, s.title, s.updatedAt])).toEqual([
      ["live", "running", undefined, "d", 6],
      ["dead", "crashed", undefined, "c", 5],
      ["stopped", "blocked", "budget", "b", 4],
      ["done", "completed", undefined, "100% Ärger", 3],
      ["seeded", "idle", undefined, "Seed", 1],
    ]);
    const ids = async (options) => (await two.list(options)).map(({ id }) => id);
    expect(await ids({ offset: 1, limit: 2 })).toEqual(["dead", "stopped"]);
    expect([await ids({ search: "% äR" }), await ids({ search: "STOP" }), await ids({ search: "_" })]).toEqual([
      ["done"],
      ["stopped"],
      [],
    ]);
  });

  test("finds words anywhere in the first prompt and in any order, and sessions by id or by their pause", async () => {
    const [one, two] = await pair();
    const prompt = `${"filler ".repeat(2000)}Ärger with\nthe invoice`;
    await write(one, "long", [started("Refund"), said(prompt), ended("Refund", 2, { status: "paused" })]);
    await write(one, "long", [said("afterthought", 3)]);
    await write(one, "short", [started("Invoice"), said("Invoice"), ended("Invoice", 9)]);
    const ids = async (options) => (await two.list(options)).map(({ id }) => id);
    expect(await ids({ search: " INVOICE  ärger refund " })).toEqual(["long"]);
    expect(await ids({ search: "invoice" })).toEqual(["short", "long"]);
    expect([await ids({ search: "invoice absent" }), await ids({ search: "role" })]).toEqual([[], []]);
    expect([await ids({ ids: ["long", "none"] }), await ids({ paused: true })]).toEqual([["long"], ["long"]]);
  });

  test("leaves out the sessions of children when asked", async () => {
    const [one, two] = await pair();
    const start = started("Part");
    await write(one, "child", [{ ...start, totals: { ...start.totals, parent: "top" } }]);
    await write(one, "top", [started('{"parent":"x"}')]);
    await write(one, "seeded", [said("Hi.")]);
    expect((await two.list({ topLevel: true })).map(({ id }) => id).sort()).toEqual(["seeded", "top"]);
  });

  test("finds the ends of long runs as their journal grows, and again when it is replaced", async () => {
    const [one, two] = await pair();
    const filler = (at) => [said("x".repeat(300_000), at), said("y", at)];
    const marks = async () => (await two.read("s", { totalsFrom: () => false })).entries.map(({ at }) => at);
    await write(one, "s", [started("t", 1), ...filler(2)]);
    expect([await marks(), await marks()]).toEqual([[1], [1]]);
    await write(one, "s", [ended("t", 3), started("t", 4), ...filler(5), ended("t", 6)]);
    expect([await marks(), await marks()]).toEqual(Array(2).fill([1, 3, 4, 6]));
    await one.delete("s");
    await write(one, "s", [...filler(7), started("t", 8), ...filler(9), ...filler(10)]);
    expect(await marks()).toEqual([8]);
  });

  test("reads on from a cursor, but not into a new session of the same id", async () => {
    const [one, two] = await pair();
    await write(one, "s", [said("a"), checkpoint(1)]);
    const first = await two.read("s", { after: "" });
    expect(first).toMatchObject({ entries: [said("a")], cursor: { continues: false } });
    await write(one, "s", [said("b", 2), checkpoint(2)]);
    const second = await two.read("s", { after: first.cursor.at });
    expect(second).toMatchObject({ entries: [said("b", 2)], cursor: { continues: true } });
    expect(await two.read("s", { after: second.cursor.at })).toMatchObject({ entries: [], cursor: second.cursor });
    await one.delete("s");
    await write(one, "s", [said("c", 3), checkpoint(3), said("d", 4)]);
    const anew = await two.read("s", { after: first.cursor.at });
    expect(anew).toMatchObject({ entries: [said("c", 3), said("d", 4)], cursor: { continues: false } });
  });

  test("deletes a session with its outputs, but not while it is in use", async () => {
    const [one, two] = await pair();
    const journal = await one.open("s", {});
    await journal.append([said("a")]);
    const writer = await journal.outputs.create("out");
    await writer.close();
    for (const store of [one, two]) await expect(store.delete("s")).rejects.toThrow(/in use/);
    await journal.close();
    expect([await two.delete("s"), await two.delete("s")]).toEqual([true, false]);
    const fresh = await one.open("s", {});
    expect([fresh.takeEntries(), await fresh.outputs.open(writer.path)]).toEqual([[], undefined]);
  });

  test("saves output for its own session alone", async () => {
    const [one, two] = await pair();
    const bytes = Buffer.from(Array.from({ length: 700_000 }, (_, n) => n % 251));
    const journal = await one.open("s", {});
    await journal.append([said("a")]);
    const stale = await journal.outputs.create("call_1");
    await stale.write(Buffer.alloc(900_000));
    await stale.close();
    const writer = await journal.outputs.create("call_1");
    for (let at = 0; at < bytes.length; at += 90_000) await writer.write(bytes.subarray(at, at + 90_000));
    await writer.close();
    await expect(journal.outputs.create("../x")).rejects.toMatchObject({ code: "usage" });
    await journal.close();

    const { outputs } = await two.open("s", {});
    const reader = await outputs.open(writer.path);
    expect(reader.size).toBe(bytes.length);
    for (const [at, length] of [
      [0, 5],
      [262_000, 300_000],
      [699_990, 100],
      [800_000, 10],
    ]) {
      expect(Buffer.compare(await reader.read(at, length), bytes.subarray(at, at + length))).toBe(0);
    }
    await reader.close();
    for (const path of [`${writer.path}x`, import.meta.filename, "\0"]) {
      expect(await outputs.open(path)).toBeUndefined();
    }
    expect(await (await two.open("other", {})).outputs.open(writer.path)).toBeUndefined();
  });

  test("shares health, and loses no update in a race", async () => {
    const stores = await pair();
    expect((await stores[1].health.read()).size).toBe(0);
    const bump = (store) => store.health.update("k", (record) => cooldown((record?.failures ?? 0) + 1));
    await Promise.all(Array.from({ length: 20 }, (_, n) => bump(stores[n % 2])));
    for (let failures = 20; failures < 25; failures++) {
      expect((await stores[1].health.read()).get("k")).toEqual(cooldown(failures));
      await bump(stores[0]);
    }
    await stores[0].health.update("k", () => undefined);
    expect((await stores[1].health.read()).size).toBe(0);
  });

  test("gives the newest notes that fit", async () => {
    const [one, two] = await pair();
    for (const note of ["first", "sec\0nd", "third\nline"]) await one.notes.append("../Team", note);
    expect(await two.notes.read("../Team", 100)).toBe("first\n\nsec\0nd\n\nthird\nline");
    expect(await two.notes.read("../Team", 18)).toBe("sec\0nd\n\nthird\nline");
    expect(await two.notes.read("../Team", 5)).toBe("third");
    expect(await two.notes.read("../team", 100)).toBe("");
  });
}
