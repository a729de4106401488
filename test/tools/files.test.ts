import { execFileSync } from "node:child_process";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { builtinTools } from "../../src/tools/builtins/index.ts";
import { readPage } from "../../src/tools/builtins/page.ts";
import { decoderFor, detectFormat, encodeText } from "../../src/tools/builtins/text-format.ts";
import { PNG, tempFolder, workspace } from "./helpers.ts";

const crlf = (text) => text.replaceAll("\n", "\r\n");
const SAVED_AS = {
  plain: (text) => Buffer.from(text),
  "BOM and CRLF": (text) => Buffer.from(`\ufeff${crlf(text)}`),
  "UTF-16LE": (text) => Buffer.from(`\ufeff${crlf(text)}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "UTF-16 with no BOM": (text) => Buffer.from(text, "utf16le"),
  "Latin-1": (text) => Buffer.from(text, "latin1"),
};

it("marks the tools that change things as serial and in need of approval", () => {
  expect(
    builtinTools().map(({ name, serial, needsApproval, replaySafe }) => [name, serial && needsApproval, replaySafe]),
  ).toEqual([
    ["exec", true, undefined],
    ["read", undefined, true],
    ["write", true, undefined],
    ["edit", true, undefined],
    ["grep", undefined, true],
    ["glob", undefined, true],
  ]);
});

it.each(Object.entries(SAVED_AS))("reads a file saved as %s cleanly, and keeps it so", async (_name, save) => {
  const { read, edit, write, at } = workspace();
  writeFileSync(at("f"), save("one\ncafé\nthree\n"));
  expect((await read({ path: "f" })).text).toBe("one\ncafé\nthree\n");
  await edit({ path: "f", oldText: "one\ncafé", newText: "first\nthé\n2" });
  expect(readFileSync(at("f"))).toEqual(save("first\nthé\n2\nthree\n"));
  await write({ path: "f", content: "new\nnaïve\n" });
  expect(readFileSync(at("f"))).toEqual(save("new\nnaïve\n"));
});

describe("read", () => {
  it("gives back any text, page by page, to a reader who follows the notices", async () => {
    const line = fc.string({ unit: fc.constantFrom("a", "😀", "字"), maxLength: 150, size: "max" });
    const texts = fc.array(line, { minLength: 2 }).map((lines) => lines.join("\n"));
    const property = fc.asyncProperty(texts, fc.integer({ min: 1, max: 90 }), async (whole, size) => {
      const pieces = whole.match(new RegExp(`.{1,${size}}`, "gsu"));
      let seen = "";
      for (let place = {}; place; ) {
        const page = await readPage(pieces, place, 180);
        expect(page.length <= 180 && page.isWellFormed()).toBe(true);
        const notice = /(?:\n\[Lines |\n\n\[Line ).*offset (\d+)(?: and column (\d+))?\.\]$/.exec(page);
        seen += page.slice(0, notice?.index);
        place = notice && { offset: Number(notice[1]), column: Number(notice[2] ?? 1) };
      }
      expect(seen).toBe(whole);
    });
    await fc.assert(property, { seed: 4 });
  });

  it("reaches into and past a giant line", async () => {
    const { read, at } = workspace();
    writeFileSync(at("f"), `${"é".repeat(2e6)}end\nnext`);
    expect((await read({ path: "f" })).text).toMatch(/^é+\n\n\[Line 1 goes on.*column 1881\.\]$/);
    expect((await read({ path: "f", column: 2e6 })).text).toBe("éend\nnext");
    expect((await read({ path: "f", offset: 2 })).text).toBe("next");
    expect((await read({ path: "f", offset: 3 })).text).toBe("Offset 3 is past the end. The last line is 2.");
  });

  it("shows no half of a secret at the edge of a page", async () => {
    const { read, at, host } = workspace();
    host.secrets.add("sk-very-secret");
    writeFileSync(at("f"), `${"x".repeat(1872)}sk-very-secret${"x".repeat(500)}`);
    expect((await read({ path: "f" })).text).not.toContain("sk-");
    expect((await read({ path: "f", column: 1876 })).text).not.toContain("secret");
  });

  it("knows an image by its content, lists folders, and says what it cannot read", async () => {
    const { read, write, at } = workspace();
    writeFileSync(at("picture.jpg"), Buffer.from(PNG, "base64"));
    writeFileSync(at("huge.png"), Buffer.concat([Buffer.from(PNG, "base64"), Buffer.alloc(4e6)]));
    writeFileSync(at("program"), Buffer.from([0x7f, 0x45, 0x4c, 0x46, 0, 0]));
    writeFileSync(at("empty"), "");
    mkdirSync(at("sub"));
    execFileSync("mkfifo", [at("pipe")]);
    expect((await read({ path: "picture.jpg" })).content[1]).toEqual({
      type: "image",
      mimeType: "image/png",
      data: PNG,
    });
    expect((await read({ path: "." })).text).toMatch(
      /^empty\nhuge.png\npicture.jpg\npipe\nprogram\nsub\/\n\n\[This is a folder/,
    );
    expect((await read({ path: "empty" })).text).toBe("(empty)");
    const refusals = {
      "huge.png": "smaller copy",
      program: "binary",
      pipe: "not a regular file",
      no: "does not exist",
    };
    for (const [path, words] of Object.entries(refusals)) {
      expect(await read({ path })).toEqual({ isError: true, text: expect.stringContaining(words) });
    }
    expect((await write({ path: "pipe", content: "" })).text).toContain("not a regular file");
    expect((await write({ path: "sub", content: "" })).text).toContain("is a folder");
  });
});

describe("write and edit", () => {
  it("makes folders, replaces the file whole, keeps its mode, and leaves nothing behind", async () => {
    const { write, edit, at } = workspace();
    await write({ path: "a/b/run.sh", content: "echo 1" });
    chmodSync(at("a/b/run.sh"), 0o751);
    const before = statSync(at("a/b/run.sh"));
    await edit({ path: at("a/b/run.sh"), oldText: "1", newText: "$& $1 $$" });
    const after = statSync(at("a/b/run.sh"));
    expect(readFileSync(at("a/b/run.sh"), "utf8")).toBe("echo $& $1 $$");
    expect([after.mode, after.ino === before.ino]).toEqual([before.mode, false]);
    expect(readdirSync(at("a/b"))).toEqual(["run.sh"]);
  });

  it("leaves mixed line ends alone outside the edit", async () => {
    const { edit, at } = workspace();
    writeFileSync(at("f"), "x\r\ny\nx\ny\r\nz\n");
    const result = await edit({ path: "f", oldText: "x\ny", newText: "-", replaceAll: true });
    expect([result.text, readFileSync(at("f"), "utf8")]).toEqual(["Replaced 2 occurrences in f.", "-\n-\r\nz\n"]);
  });

  it.each([
    ["a a a", "a", "b", "occurs 3 times"],
    ["aaa", "aa", "b", "occurs 2 times"],
    ["call( x )", "call(x)", "b", "differs only in spacing"],
    ["a", "", "b", "too short"],
    [Buffer.from("caf\xe9 a", "latin1"), " a", "字", "cannot hold"],
    [Buffer.from([0xc3, 0xa9, 0xff, 0x61]), "a", "b", "would damage"],
  ])("refuses edit %# and changes nothing", async (content, oldText, newText, words) => {
    const { edit, at } = workspace();
    writeFileSync(at("f"), content);
    expect(await edit({ path: "f", oldText, newText })).toEqual({
      isError: true,
      text: expect.stringContaining(words),
    });
    expect(readFileSync(at("f"))).toEqual(Buffer.from(content));
  });

  it("loses none of several edits made at once", async () => {
    const { edit, at } = workspace();
    writeFileSync(at("f"), "abcdef");
    await Promise.all([..."abcdef"].map((oldText) => edit({ path: "f", oldText, newText: oldText.toUpperCase() })));
    expect(readFileSync(at("f"), "utf8")).toBe("ABCDEF");
  });

  it("does not write the placeholder over a secret", async () => {
    const { read, write, at, host } = workspace();
    host.secrets.add("sk-very-secret");
    writeFileSync(at(".env"), "KEY=sk-very-secret\n");
    const content = `${(await read({ path: ".env" })).text}MORE=1\n`;
    expect((await write({ path: ".env", content })).text).toContain("Use edit");
    expect(readFileSync(at(".env"), "utf8")).toBe("KEY=sk-very-secret\n");
  });
});

describe("the workspace", () => {
  it("holds every tool in, whichever way a path leads out", async () => {
    const { read, write, edit } = workspace();
    const top = tempFolder();
    const [cwd, outside] = [`${top}/work`, `${top}/work-other`];
    for (const folder of [cwd, outside]) mkdirSync(folder);
    writeFileSync(`${outside}/f`, "private");
    const links = {
      file: `${outside}/f`,
      folder: outside,
      dangling: "../work-other/new",
      chain: "dangling",
      deep: `${outside}/no/dir`,
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, `${cwd}/${name}`);
    const paths = ["../work-other/f", `${outside}/f`, "file", "folder/f", "folder/a/b", "dangling", "chain", "deep/f"];
    for (const path of paths) {
      const calls = [
        read({ path }, { cwd }),
        write({ path, content: "x" }, { cwd }),
        edit({ path, oldText: "p", newText: "" }, { cwd }),
      ];
      for (const { text } of await Promise.all(calls)) expect(text).toContain("outside the workspace");
    }
    expect([readdirSync(outside), readFileSync(`${outside}/f`, "utf8")]).toEqual([["f"], "private"]);
  });

  it("follows links that stay inside, also when the workspace is itself a link", async () => {
    const { write, at, cwd } = workspace();
    const alias = `${tempFolder()}/alias`;
    symlinkSync(cwd, alias);
    symlinkSync("..notes", at("link"));
    symlinkSync("loop", at("loop"));
    await write({ path: `${alias}/link`, content: "kept" }, { cwd: alias });
    expect([lstatSync(at("link")).isSymbolicLink(), readFileSync(at("..notes"), "utf8")]).toEqual([true, "kept"]);
    expect((await write({ path: "loop", content: "" })).text).toContain("loop of symbolic links");
  });
});

it("reads and keeps the quotes and the euro sign of Windows-1252", () => {
  const bytes = Buffer.from([0x93, 0x68, 0x94, 0x20, 0x80]);
  const format = detectFormat(bytes);
  const decode = decoderFor(format);
  expect(decode(bytes) + decode()).toBe("“h” €");
  expect(encodeText("“h” €", format)).toEqual(bytes);
});
