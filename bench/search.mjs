// What `grep` and `glob` cost in a large repository, with its files in the system's cache.
//   node bench/search.mjs [FILES]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { builtinTools, createRunner, memoryStore } from "../dist/index.js";
import { scriptedProvider } from "../dist/testing.js";

const files = Number(process.argv[2] ?? 100_000);
const FILES_IN_FOLDER = 25;
const SOURCE = Array.from({ length: 50 }, (_, line) => `export const value${line} = compute(${line}, "text");\n`).join(
  "",
);
const IGNORED = [
  "node_modules/",
  "dist/",
  "*.log",
  ".env*",
  "coverage/",
  "**/tmp/",
  "*.tsbuildinfo",
  "/build",
  "!keep.log",
];
const CALLS = {
  "grep, one match in the last file": ["grep", { pattern: "needle\\d" }],
  "grep, a match in every file": ["grep", { pattern: "value7 " }],
  "grep in one package": ["grep", { pattern: "needle\\d", path: "package-7" }],
  "glob, one match": ["glob", { pattern: "**/needle.*" }],
};

const cwd = mkdtempSync(join(tmpdir(), "keelson-bench-"));
try {
  mkdirSync(join(cwd, ".git"));
  writeFileSync(join(cwd, ".gitignore"), IGNORED.join("\n"));
  for (let file = 0; file < files; file++) {
    const number = Math.floor(file / FILES_IN_FOLDER);
    const folder = join(cwd, `package-${number % 100}`, "src", `part-${number}`);
    if (file % FILES_IN_FOLDER === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file-${file}.ts`), SOURCE);
  }
  mkdirSync(join(cwd, "z"));
  writeFileSync(join(cwd, "z", "needle.ts"), "needle1");

  const rows = {};
  for (const [label, [name, args]] of Object.entries(CALLS)) {
    const provider = await scriptedProvider({ script: [{ calls: [{ name, args }] }, "Done."] });
    const runner = await createRunner({ config: provider.config, tools: builtinTools(), store: memoryStore(), cwd });
    const before = process.cpuUsage();
    const onEvent = (event) => {
      if (event.type !== "tool.end") return;
      const { user, system } = process.cpuUsage(before);
      rows[label] = {
        ms: event.durationMs,
        "CPU ms": Math.round((user + system) / 1000),
        first: event.text.slice(0, 30),
      };
    };
    await runner.run({ prompt: "Search.", onEvent });
    await runner.close();
    await provider.close();
  }
  console.table(rows);
  console.log(
    `${files} files of ${SOURCE.length} bytes. Peak memory: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB.`,
  );
} finally {
  rmSync(cwd, { recursive: true });
}
