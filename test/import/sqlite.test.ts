import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readTable } from "../../src/import/sqlite/table.ts";
import { fixture, scratch, writeFiles } from "./openclaw.ts";

const [MAIN, LOG] = [fixture("agent.sqlite"), fixture("agent.sqlite-wal")];

function read(table, files, folder = scratch()) {
  writeFiles(folder, files);
  return readTable(join(folder, "db"), table);
}

const keyIn = (files) => JSON.parse(read("auth_profile_store", files)[0][1]).profiles["scripted:manual"].key;

test("reads every kind of value from a table of many pages", () => {
  const values = [null, 0, 1, -2, 70000, 1798194416569, 2 ** 52, 1.5, "港", Buffer.of(0, 255)];
  expect(read("samples", { db: MAIN })).toEqual(Array.from({ length: 200 }, (_, n) => [n, values[n % 10]]));
  expect(read("absent", { db: MAIN })).toBeUndefined();
});

test("the last whole commit in the log wins over the main file", () => {
  const spoilt = Buffer.from(LOG);
  spoilt[spoilt.length - 1] ^= 1;

  expect(keyIn({ db: MAIN })).toBe("sk-in-the-main-file");
  expect(keyIn({ db: MAIN, "db-wal": "" })).toBe("sk-in-the-main-file");
  expect(keyIn({ db: MAIN, "db-wal": LOG })).toBe("sk-cli-test-0123456789");
  expect(keyIn({ db: MAIN, "db-wal": LOG.subarray(0, -1) })).toBe("sk-first-in-the-log");
  expect(keyIn({ db: MAIN, "db-wal": spoilt })).toBe("sk-first-in-the-log");
});

test("a file that is not a database, or is cut short, is refused", () => {
  expect(() => read("samples", { db: "{}" })).toThrow("not a SQLite database");
  expect(() => read("samples", { db: MAIN.subarray(0, 1500) })).toThrow("damaged");
});

test("any damage gives rows or a plain error", () => {
  const folder = scratch();
  const change = fc.tuple(fc.nat(MAIN.length / 512 - 1), fc.oneof(fc.nat(20), fc.nat(511)), fc.nat(255));
  const survives = fc.property(fc.array(change, { minLength: 1 }), (changes) => {
    const db = Buffer.from(MAIN);
    for (const [page, offset, byte] of changes) db[page * 512 + offset] = byte;
    try {
      for (const table of ["samples", "auth_profile_store"]) read(table, { db }, folder);
    } catch (error) {
      expect(error.message).toMatch(/^(it is damaged|it is not a SQLite database|its text is not UTF-8)$/);
    }
  });
  fc.assert(survives, { seed: 1, numRuns: 200 });
});
