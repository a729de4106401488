import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { tempFolder, workspace } from "./helpers.ts";
import { fill } from "./setup.ts";

function filled(files) {
  const tools = workspace();
  fill(tools.cwd, files);
  return tools;
}

const FILES = {
  "src/a.js": "one\r\nNeedle(1)\r\n",
  "src/deep/b.ts": "needle2",
  "wide.txt": Buffer.from("\ufeffneedle3", "utf16le"),
  program: "\0\0needle4",
  "build/c.js": "needle5",
  ".gitignore": "\ufeffbuild/\r\n",
};

it.each([
  [{ pattern: "needle" }, "wide.txt:1: needle3\nsrc/a.js:2: Needle(1)\nsrc/deep/b.ts:1: needle2"],
  [{ pattern: "Needle(" }, "src/a.js:2: Needle(1)"],
  [{ pattern: "\\)$", path: "", glob: "" }, "src/a.js:2: Needle(1)"],
  [{ pattern: "needle", glob: "*.{ts,md}" }, "src/deep/b.ts:1: needle2"],
  [{ pattern: "needle", path: "src", glob: "deep/*" }, "src/deep/b.ts:1: needle2"],
  [{ pattern: "needle", path: "build" }, "build/c.js:1: needle5"],
  [{ pattern: "one", path: "src/a.js" }, "src/a.js:1: one"],
  [{ pattern: "absent" }, expect.stringContaining("No line matches absent")],
  [{ pattern: "a", path: "a.js" }, expect.stringContaining("Did you mean src/a.js?")],
  [{ pattern: "a", path: ".." }, expect.stringContaining("outside the workspace")],
])("greps %j", async (args, text) => expect((await filled(FILES).grep(args)).text).toEqual(text));

it.each([
  ["*.js", "src/a.js"],
  ["./src/*", "src/a.js"],
  ["src", "src/a.js\nsrc/deep/b.ts"],
  ["src/deep/", "src/deep/b.ts"],
  ["./*.txt", "wide.txt"],
  ["*.py", expect.stringContaining("No file matches")],
  ["../*", expect.stringContaining("outside the workspace")],
])("globs %j", async (pattern, text) => expect((await filled(FILES).glob({ pattern })).text).toEqual(text));

it("names the workspace's own file for a path outside it that has the same name", async () => {
  const { grep } = filled({ "greet.sh": "echo" });
  expect((await grep({ pattern: "echo", path: "/elsewhere/greet.sh" })).text).toContain("Did you mean greet.sh?");
  expect((await grep({ pattern: "echo", path: "/elsewhere/other.sh" })).text).toContain("Use a path within");
});

it("says, when nothing is found, that a rule may be why", async () => {
  const { grep, glob, cwd } = workspace({ permissions: { rules: { deny: ["read(.env*)"] }, approval: "ask" } });
  fill(cwd, { ".env": "KEY=1", notes: "KEY" });
  expect((await grep({ pattern: "KEY", glob: ".e*" })).text).toContain("a rule forbids");
  expect((await glob({ pattern: ".e*" })).text).toContain("a rule forbids");
  expect((await grep({ pattern: "KEY" })).text).toBe("notes:1: KEY");
  expect((await filled({}).grep({ pattern: "KEY" })).text).not.toContain("a rule");
});

it("follows no link, and cannot be used to spell out a secret", async () => {
  const { grep, at, host } = filled({ config: "key=sk-very-secret" });
  host.secrets.add("sk-very-secret");
  symlinkSync(fill(tempFolder(), { f: "sk-v" }), at("link"));
  expect((await grep({ pattern: "sk-v" })).text).toContain("No line matches");
});

it("cuts long lines and long answers, and gives up on a pattern with no end", async () => {
  const { grep } = filled({ long: `${"a".repeat(5000)}HERE!`, many: "x\n".repeat(5000) });
  expect((await grep({ pattern: "HERE" })).text).toMatch(/^long:1: …a{100}HERE!$/);
  expect((await grep({ pattern: "x" })).text).toMatch(/^many:1: x\n.{1500,1900}Narrow the search\.\]$/s);
  expect((await grep({ pattern: "(a+)+$" })).text).toContain("takes too long");
});

it("lists the files that git would, from any folder of the repository", async () => {
  const rule = fc.constantFrom(
    "*.log",
    "!a.log",
    "/a.js",
    "sub/",
    "!sub/",
    "sub/a.js",
    "**/deep",
    "deep/*",
    "!deep/a.js",
    "a.*",
    "# a.js",
  );
  const rules = fc.array(rule, { maxLength: 3 }).map((lines) => lines.join("\n"));
  const { glob, cwd } = workspace();
  execFileSync("git", ["init", "-q", cwd]);
  for (const folder of ["", "app/", "app/sub/", "app/sub/deep/", "app/deep/"])
    fill(cwd, { [`${folder}a.js`]: "", [`${folder}a.log`]: "" });
  const property = fc.asyncProperty(
    rules,
    rules,
    rules,
    fc.constantFrom(cwd, `${cwd}/app`),
    async (exclude, top, inner, from) => {
      fill(cwd, { ".git/info/exclude": exclude, ".gitignore": top, "app/.gitignore": inner });
      const listed = execFileSync("git", ["-c", "core.excludesFile=", "ls-files", "-o", "--exclude-standard"], {
        cwd: from,
        encoding: "utf8",
      });
      expect((await glob({ pattern: "**" }, { cwd: from })).text.split("\n").sort()).toEqual(
        listed.trim().split("\n").sort(),
      );
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 150 });
});

it.each([
  ["notes.txt", "Did you mean docs/notes.txt?"],
  ["Notes.md", "Did you mean docs/notes.txt?"],
  ["docs/ntoes.txt", "Did you mean docs/notes.txt?"],
  ["zebra.png", "The workspace has: main.py, docs/notes.txt."],
])("names what may be meant by the missing %s", async (path, words) => {
  expect((await filled({ "docs/notes.txt": "", "main.py": "" }).read({ path })).text).toContain(words);
});

it("names the files of a folder that is given in place of one", async () => {
  const { edit } = filled({ "docs/notes.txt": "", "main.py": "" });
  expect((await edit({ path: "docs", oldText: "a", newText: "b" })).text).toContain("It has: docs/notes.txt.");
});
