import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import json5 from "json5";
import ts from "typescript";
import { afterAll, describe, expect, test } from "vitest";
import { withTables } from "../../scripts/manual-tables.mjs";
import { configJsonSchema, resolveConfig } from "../../src/config/resolve.ts";
import { scriptedProvider } from "../../src/testing/index.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";
import { anchorsOf, blocks, pages, read, root } from "./manual/pages.ts";
import { SAMPLES } from "./manual/samples.ts";
import { typeErrorsIn } from "./manual/types.ts";

const manifest = JSON.parse(read("package.json"));
const blocksIn = (...languages) => blocks.filter(({ language }) => languages.includes(language));
const named = (some) => some.map((block) => [block.name, block]);

// Inside the repository, so that "keelson" resolves to the built package.
mkdirSync(join(root, ".build"), { recursive: true });
const scratch = mkdtempSync(join(root, ".build", "docs-"));
afterAll(() => rmSync(scratch, { recursive: true }));

async function node(args, cwd = scratch, env = {}) {
  const options = { cwd, env: { PATH: process.env.PATH, KEELSON_STATE_DIR: join(cwd, "state"), ...env } };
  return (await promisify(execFile)(process.execPath, args, options)).stdout.trim();
}

async function checkSample({ name, code }, env = {}) {
  const { script = [], before = "", after = "", isPlugin, sent, prints = "" } = SAMPLES[name];
  const folder = mkdtempSync(join(scratch, "sample-"));
  const compilerOptions = { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2023, verbatimModuleSyntax: true };
  const { outputText } = ts.transpileModule(code.replaceAll('"@keelson/policy"', '"keelson/policy"'), {
    compilerOptions,
  });
  if (isPlugin) writeFileSync(join(folder, "plugin.mjs"), outputText);
  writeFileSync(join(folder, "main.mjs"), [before, isPlugin ? "" : outputText, after].join("\n"));

  const key = "a-key-for-the-manual";
  const provider = await scriptedProvider({ script, keys: [key] });
  const printed = await node(["main.mjs"], folder, {
    OPENAI_API_KEY: key,
    OPENAI_BASE_URL: provider.url,
    ...env,
  }).finally(provider.close);
  if (typeof prints === "string") expect(printed).toBe(prints);
  else expect(printed).toMatch(prints);
  if (sent) expect(provider.requests.at(-1).text).toMatch(sent);
}

describe("the manual's blocks", () => {
  const programs = blocksIn("js", "ts");

  test("each is of a kind that is checked here, or is not ours to run", () => {
    const checked = ["js", "ts", "json5", "json", "jsonl", "sh"];
    // Output, pictures, and Codex CLI's config.
    const shown = ["text", "diff", "mermaid", "toml"];
    expect(blocks.filter(({ language }) => ![...checked, ...shown].includes(language))).toEqual([]);
    expect(programs.map(({ name }) => name).sort()).toEqual(Object.keys(SAMPLES).sort());
  });

  test.each(named(programs.filter(({ name }) => !SAMPLES[name]?.needsDatabase)))("%s runs", (_, block) =>
    checkSample(block),
  );

  test("those in TypeScript compile", () => expect(typeErrorsIn(blocksIn("ts"), scratch)).toEqual([]), 180_000);

  describeWithPostgres("with a database", (server) => {
    test.each(named(programs.filter(({ name }) => SAMPLES[name]?.needsDatabase)))("%s runs", (_, block) =>
      checkSample(block, { KEELSON_DATABASE_URL: server.url }),
    );
  });

  test.each(named(blocksIn("json5")))("%s is a valid config", async (_, { code }) => {
    const variables = [...code.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => name);
    const env = Object.fromEntries([...variables, "OPENAI_API_KEY"].map((name) => [name, `value-of-${name}`]));
    await expect(resolveConfig(json5.parse(code), env)).resolves.toHaveProperty("model");
  });

  test.each(named(blocksIn("json", "jsonl")))(
    "%s is JSON, and no config, which would be json5",
    (_, { language, code }) => {
      for (const text of language === "json" ? [code] : code.trim().split("\n")) {
        expect(Object.keys(JSON.parse(text)).filter((key) => !(key in configJsonSchema.properties))).not.toEqual([]);
      }
    },
  );
});

describe("the manual's commands", () => {
  const inline = pages.flatMap((page) =>
    [...read(page).matchAll(/`(keelson [^`\n]+)`/g)].map(([, code]) => ({ page, code })),
  );
  const lines = [...blocksIn("sh"), ...inline].flatMap(({ page, code }) =>
    code.split("\n").map((line) => ({ page, line: line.replace(/"[^"]*"|'[^']*'/g, "TEXT").replace(/#.*/, "") })),
  );
  const uses = lines.flatMap(({ line }) => [...line.matchAll(/(?:^|\s)(?:keelson|npm start --) ([a-z]+)([^|>&]*)/g)]);

  test.each([...new Set(uses.map(([, command]) => command))])(
    "keelson %s has its actions and flags",
    async (command) => {
      const help = await node([join(root, manifest.bin.keelson), command, "--help"]);
      const known = help.split(/[^\w-]+/);
      const words = uses
        .filter(([, name]) => name === command)
        .flatMap(([, , rest]) => rest.match(/^ [a-z]+(?![\w.])|(?<=[ [])--?[a-z][\w-]*/g) ?? []);
      expect(words.filter((word) => !known.includes(word.trim()))).toEqual([]);
    },
  );

  test("the scripts that it runs exist", () => {
    const ours = lines
      .filter(({ page }) => !/^(packages|examples)\//.test(page))
      .map(({ line }) => line)
      .join("\n");
    expect(
      [...ours.matchAll(/npm run ([\w:-]+)/g)].map(([, name]) => name).filter((name) => !manifest.scripts[name]),
    ).toEqual([]);
    expect(
      (ours.match(/\b(scripts|bench)\/[\w/-]+\.mjs/g) ?? []).filter((path) => !existsSync(join(root, path))),
    ).toEqual([]);
  });
});

describe("the manual's pages", () => {
  const linksOf = (page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
      target: path ? join(dirname(page), path) : page,
      anchor,
    }));

  test.each(pages)("the links of %s lead somewhere", (page) => {
    const isBroken = ({ target, anchor }) =>
      !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
    expect(linksOf(page).filter(isBroken)).toEqual([]);
  });

  test("a user's pages link only to what the tarball carries", () => {
    const aboutTheSource = ["docs/architecture.md", "docs/releasing.md", "docs/performance.md"];
    const isPacked = ({ target }) => ["README.md", "LICENSE", ...manifest.files].includes(target.split("/")[0]);
    const forUsers = pages.filter((page) => /^(README|docs\/)/.test(page) && !aboutTheSource.includes(page));
    expect(forUsers.flatMap(linksOf).filter((link) => !isPacked(link))).toEqual([]);
  });

  test.each(pages.filter((page) => read(page).includes("<!-- table:")))(
    "the tables of %s are as `node scripts/manual-tables.mjs` writes them",
    (page) => {
      expect(read(page)).toBe(withTables(read(page)));
    },
  );

  test("the config page has every section", () => {
    const sections = [...read("docs/config.md").matchAll(/<!-- table: config (.*) -->/g)].flatMap(([, names]) =>
      names.split(" "),
    );
    expect(["$schema", ...sections].sort()).toEqual(Object.keys(configJsonSchema.properties).sort());
  });
});

describe("the examples", () => {
  const printed = {
    "support-bot.mjs": [
      'paused: refund {"order":"A-17","dollars":120}',
      "Refunding $120 on A-17 to customer-7",
      "Your $120 is on its way.",
    ],
    "nightly-job.mjs": ["blocked, $0.60: budget", "completed, $1.50: All filed.", "completed, $0.00: Nothing to file."],
    "extraction.mjs": ['{"number":"881","total":49.9,"currency":"EUR"} after 1 correction'],
    "fault-test.mjs": ["openai-chat", "openai-responses", "anthropic", "gemini"].map(
      (api) => `${api}: sent once, through 5 faults`,
    ),
  };

  // The support desk is a package of its own, which scripts/pack-check.mjs installs and runs.
  test.each(readdirSync(join(root, "examples")).filter((name) => name !== "support-desk"))("%s", async (name) => {
    expect((await node([join(root, "examples", name)])).split("\n")).toEqual(printed[name]);
  });
});
