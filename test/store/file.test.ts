import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { build } from "tsdown";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { claimLocks } from "../../src/store/file/claims.ts";
import { defaultStateDir, fileStore, fileStoreWith } from "../../src/store/file/index.ts";
import { fileNameOf, idOfFileName } from "../../src/store/file/names.ts";
import { checkpoint, closing, cooldown, ended, folder, reopen, said, started, write } from "./samples.ts";
import { storeContract } from "./store-contract.ts";

const HEADER = { type: "session", format: 1, id: "s", cwd: "/w", createdAt: 1 };
const lines = (...values) =>
  values.map((value) => `${typeof value === "string" ? value : JSON.stringify(value)}\n`).join("");
const damaged = expect.objectContaining({ type: "damaged", message: expect.stringMatching(/byte \d+ of .*s\.jsonl/) });

function journalFile(content) {
  const dir = folder();
  const path = join(dir, "sessions/s.jsonl");
  fs.mkdirSync(join(dir, "sessions"));
  fs.writeFileSync(path, content);
  return { dir, path, store: closing(fileStore(dir)) };
}

const LOCKS = { "kernel locks": () => undefined, "claim files": claimLocks };

describe.each(Object.keys(LOCKS))("the file store with %s", (name) => {
  storeContract(async () => {
    const dir = folder();
    return [0, 1].map(() => closing(fileStoreWith(dir, LOCKS[name]())));
  });

  test.runIf(process.platform === "linux")("leaves private files, and no litter", async () => {
    const dir = join(folder(), "state");
    const store = fileStoreWith(dir, LOCKS[name]());
    await write(store, "s1", [said("a")]);
    await write(store, "s1", [said("b")], { cwd: "/a/folder/with/a/long/name".repeat(9) });
    await reopen(store, "unused");
    await store.health.update("k", () => cooldown(1));
    await store.list();
    const modes = ["", ...fs.readdirSync(dir, { recursive: true })].map((path) => [
      path,
      fs.statSync(join(dir, path)).mode & 0o777,
    ]);
    expect(Object.fromEntries(modes)).toEqual({
      "": 0o700,
      sessions: 0o700,
      "sessions/s1.jsonl": 0o600,
      "health.json": 0o600,
    });
    const links = fs
      .readdirSync("/proc/self/fd")
      .map((fd) => fs.promises.readlink(`/proc/self/fd/${fd}`).catch(() => ""));
    expect((await Promise.all(links)).filter((path) => path.startsWith(dir))).toEqual([]);
  });
});

describe("a journal file", () => {
  const [a, b, c] = ["a", "b", "c"].map((letter) => said(letter));
  const whole = lines(HEADER, a, b);
  const FOUND = {
    "a torn last line": [`${whole}{"type":"mess`, [a, b]],
    "a tail of NULs": [whole + "\0".repeat(9000), [a, b]],
    "no last line end": [whole.trimEnd(), [a, b]],
    "a damaged line": [lines(HEADER, a, '{"type":"me', b), [a, damaged, b]],
    "NULs in front of a whole entry": [lines(HEADER, a, `{"ty\0\0\0${JSON.stringify(b)}`), [a, damaged, b]],
    "entries of the wrong shape": [
      lines(HEADER, { ...a, message: { role: "user", content: [null] } }, "null", b),
      [damaged, damaged, b],
    ],
    "a damaged checkpoint": [
      lines(HEADER, a, checkpoint(1), b, { ...checkpoint(2), state: { ...checkpoint(2).state, messages: [5] } }),
      [checkpoint(1), b, damaged],
    ],
    "unknown types": [lines(HEADER, a, { type: "future" }, { type: "constructor" }, b), [a, b]],
    "a BOM, CRLF and blank lines": [`\ufeff\r\n${whole.replaceAll("\n", " \r\n\r\n")}`, [a, b]],
    "UTF-16": [Buffer.from(`\ufeff${whole}`, "utf16le"), [a, b]],
    "UTF-16, big-endian": [Buffer.from(`\ufeff${whole}`, "utf16le").swap16(), [a, b]],
    "CR alone for line ends": [whole.replaceAll("\n", "\r"), [a, b]],
    "one line that is not ours": [JSON.stringify([a, b]), [damaged]],
    "no header": [lines(a, b), [a, b]],
    "a damaged header": [lines('{"type":"sess', a, b), [damaged, a, b]],
    "a torn header": ['{"type":"sess', []],
    "only a header, without its line end": [JSON.stringify(HEADER), []],
    "another session's header": [lines({ ...HEADER, id: "some other" }, a, b), [a, b]],
    "a bare header": [lines({ type: "session" }, a, b), [a, b]],
  };

  test.each(Object.keys(FOUND))("with %s is opened, extended and opened again", async (name) => {
    const [content, expected] = FOUND[name];
    const { path, store } = journalFile(content);
    const journal = await store.open("s", { cwd: "/w" });
    expect(journal.takeEntries()).toEqual(expected);
    await journal.append([c]);
    await journal.close();
    expect(await reopen(store, "s")).toEqual([...expected, c]);
    const [first] = fs.readFileSync(path, "utf8").trimStart().split("\n");
    expect(JSON.parse(first)).toEqual({ ...HEADER, createdAt: expect.any(Number) });
    expect(await store.list()).toHaveLength(1);
  });

  test("that is cut at any byte keeps every whole entry", async () => {
    const { path, store } = journalFile("");
    const sample = fc.array(fc.tuple(fc.string({ unit: "binary" }), fc.nat(6000)), { maxLength: 6 });
    const property = fc.asyncProperty(sample, fc.nat(), async (texts, seed) => {
      const entries = texts.map(([words, padding]) => said(words + "é".repeat(padding)));
      const bytes = Buffer.from(lines(HEADER, ...entries));
      const cut = seed % (bytes.length + 1);
      fs.writeFileSync(path, bytes.subarray(0, cut));
      await write(store, "s", [c]);
      const kept = entries.filter((_, n) => Buffer.byteLength(lines(HEADER, ...entries.slice(0, n + 1))) - 1 <= cut);
      expect((await store.read("s")).entries).toEqual([...kept, c]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("of a newer format is refused, and left as it is", async () => {
    const content = `${lines({ ...HEADER, format: 2, id: "other" }, a)}{"torn`;
    const { path, store } = journalFile(content);
    await expect(store.open("s", {})).rejects.toThrow(/format 2.*upgrade/);
    await expect(store.read("s")).rejects.toThrow(/format 2/);
    await write(store, "fine", [a]);
    expect((await store.list()).map(({ id }) => id)).toEqual(["fine"]);
    expect(fs.readFileSync(path, "utf8")).toBe(content);
  });

  test("is opened and listed without reading what precedes its checkpoint", async () => {
    // A hole too big to be read as one line.
    const { path, store } = journalFile(lines(HEADER));
    fs.truncateSync(path, 2 ** 32 + 5);
    fs.appendFileSync(path, lines("", checkpoint(1), started("t"), ended("t")));
    expect(await reopen(store, "s")).toEqual([checkpoint(1), started("t"), ended("t")]);
    expect(await store.list()).toMatchObject([{ status: "completed" }]);
  });

  test("that is removed while in use stops the next tool", async () => {
    const { path, store } = journalFile(whole);
    const journal = await store.open("s", {});
    fs.rmSync(path);
    expect(() => journal.assertHeld()).toThrow(/removed/);
  });
});

describe.runIf(process.platform !== "win32")("another process", () => {
  const outDir = join(import.meta.dirname, `../../.build/store-${process.pid}`);
  const entry = ["index", "claims"].map((name) => join(import.meta.dirname, `../../src/store/file/${name}.ts`));
  beforeAll(() => build({ config: false, entry, outDir, dts: false, logLevel: "silent" }));
  afterAll(() => fs.rmSync(outDir, { recursive: true, force: true }));

  function inChild(dir, locks, body, limit = "") {
    const code = `import { fileStoreWith } from ${JSON.stringify(join(outDir, "index.mjs"))};
      import { claimLocks } from ${JSON.stringify(join(outDir, "claims.mjs"))};
      const said = ${said};
      const store = fileStoreWith(${JSON.stringify(dir)}, ${locks === "claim files" ? "claimLocks()" : "undefined"});
      ${body}`;
    const args = ["-c", `${limit} exec "$0" --input-type=module -e "$1"`, process.execPath, code];
    const child = spawn("sh", args, { stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  }

  test.each(Object.keys(LOCKS))("that is killed frees its session, with %s", async (locks) => {
    const dir = folder();
    const hold = `await (await store.open("s", {})).append([said("a")]); console.log("held"); setInterval(() => {}, 1000);`;
    const child = inChild(dir, locks, hold);
    await once(child.stdout, "data");
    const store = fileStoreWith(dir, LOCKS[locks]());
    expect(await reopen(store, "s", { onBusy: () => child.kill("SIGKILL") })).toEqual([said("a")]);
    expect(child.killed).toBe(true);
    expect(fs.readdirSync(join(dir, "sessions"))).toEqual(["s.jsonl"]);
  });

  test.each(Object.keys(LOCKS))("never writes at the same time, with %s", async (locks) => {
    const dir = folder();
    const race = `for (let n = 0; n < 25; n++) {
      await (await store.open("s", {})).close();
      const journal = await store.open("s", { cwd: "/" + "x".repeat(n) });
      await journal.append([said(String(journal.takeEntries().length))]);
      await journal.close();
    }`;
    await Promise.all([1, 2, 3].map(() => once(inChild(dir, locks, race), "exit")));
    expect(await reopen(fileStore(dir), "s")).toEqual(Array.from({ length: 75 }, (_, n) => said(`${n}`)));
  });

  test.runIf(process.platform === "linux")("that is told to wait holds its entries until there is room", async () => {
    const dir = folder();
    const fill = `process.on("SIGXFSZ", () => {});
      const { execFileSync } = await import("node:child_process");
      const journal = await store.open("s", {});
      const wait = async (trouble, tries) => {
        if (tries === 3) execFileSync("prlimit", ["--fsize=unlimited:", "--pid", String(process.pid)]);
        return tries <= 3;
      };
      await Promise.all(["x".repeat(50_000), "b"].map((text) => journal.append([said(text)], wait)));
      await journal.append([said("c")]);`;
    await once(inChild(dir, "", fill, "ulimit -S -f 16;"), "exit");
    expect(await reopen(fileStore(dir), "s")).toEqual(["x".repeat(50_000), "b", "c"].map((text) => said(text)));
  });

  test("that runs out of room fails that append and all later ones, and leaves no part behind", async () => {
    const dir = folder();
    const fill = `process.on("SIGXFSZ", () => {});
      const journal = await store.open("s", {});
      for (const batch of [["a"], ["b", "x".repeat(50_000)], ["c"]]) {
        console.log(await journal.append(batch.map((text) => said(text))).then(() => "ok", (error) => error.code));
      }`;
    expect(await text(inChild(dir, "", fill, "ulimit -f 16;").stdout)).toBe("ok\nstore\nstore\n");
    expect(await reopen(fileStore(dir), "s")).toEqual([said("a")]);
  });
});

test("every id has a file name of its own that any file system takes", () => {
  const id = fc.oneof(
    fc.string({ unit: "binary", minLength: 1, maxLength: 200, size: "max" }),
    fc.stringMatching(/^[aA%41u.~]{1,4}$/),
  );
  const property = fc.property(id, id, (one, two) => {
    const name = fileNameOf(one);
    expect(name).toMatch(/^[a-z0-9_%~-]{1,200}$/);
    expect(name === fileNameOf(two)).toBe(one === two);
    expect(idOfFileName(name, name.includes("~") ? one : undefined)).toBe(one);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(["s1", "nul", "com1"].map(fileNameOf)).toEqual(["s1", "%6eul", "%63om1"]);
});

test.each(["{ torn", "[]", '{"k":{"kind":"cooldown"}}', "\0\0\0"])(
  "a health file of %j counts as empty",
  async (content) => {
    const dir = folder();
    fs.writeFileSync(join(dir, "health.json"), content);
    const { health } = fileStore(dir);
    expect((await health.read()).size).toBe(0);
    await health.update("k", () => cooldown(1));
    expect([...(await health.read())]).toEqual([["k", cooldown(1)]]);
  },
);

test("a state folder that is a file is named, with the cure", async () => {
  const path = join(folder(), "file");
  fs.writeFileSync(path, "");
  await expect(fileStore(path).open("s", {})).rejects.toThrow(/file.*--state-dir/);
});

test.runIf(process.platform !== "win32")("the state folder comes from the environment", () => {
  expect(defaultStateDir({ KEELSON_STATE_DIR: "/a", XDG_STATE_HOME: "/b" })).toBe("/a");
  expect(defaultStateDir({ KEELSON_STATE_DIR: "", XDG_STATE_HOME: "/b" })).toBe("/b/keelson");
  expect(defaultStateDir({ XDG_STATE_HOME: "relative", HOME: "/h" })).toBe("/h/.local/state/keelson");
});
