import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import * as policy from "@keelson/policy";
import ts from "typescript";
import { afterAll, describe, expect, test } from "vitest";
import { recoveryTable } from "../../scripts/recovery-table.mjs";
import { scriptedProvider } from "../../src/testing/index.ts";

const root = resolve(import.meta.dirname, "../..");
const read = (path) => readFileSync(join(root, path), "utf8");
const pagesIn = (folder) =>
  readdirSync(join(root, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));
const pages = [".", "docs", "packages/policy", "packages/policy/docs", "examples/support-desk"].flatMap(pagesIn);

// Inside the repository, so that "keelson" resolves to the built package.
mkdirSync(join(root, ".build"), { recursive: true });
const scratch = mkdtempSync(join(root, ".build", "docs-"));
afterAll(() => rmSync(scratch, { recursive: true }));

async function node(file, env = {}) {
  const options = { cwd: scratch, env: { PATH: process.env.PATH, KEELSON_STATE_DIR: join(scratch, "state"), ...env } };
  return (await promisify(execFile)(process.execPath, [file], options)).stdout;
}

function programsOf(page) {
  return [...read(page).matchAll(/^```[jt]s\n(import .*?)^```/gms)].map(([, code], index) => {
    const file = join(scratch, `${page.replace(/\W/g, "-")}-${index}.mjs`);
    const compilerOptions = { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2023 };
    writeFileSync(
      file,
      ts.transpileModule(code.replaceAll('"@keelson/policy"', '"keelson/policy"'), { compilerOptions }).outputText,
    );
    return [`${page}, example ${index + 1}`, file];
  });
}

describe("the manual", () => {
  test("the README's example runs with nothing but a key", async () => {
    const script = [{ calls: [{ name: "clock" }] }, "It is late."];
    const provider = await scriptedProvider({ script, keys: ["a-key-for-the-readme"] });
    const [[, file]] = programsOf("README.md");
    const printed = await node(file, { OPENAI_API_KEY: "a-key-for-the-readme", OPENAI_BASE_URL: provider.url }).finally(
      provider.close,
    );
    expect(printed).toBe("It is late.\n");
    expect(provider.requests[1].text).toMatch(/\d{4}-\d\d-\d\dT/);
  });

  test.each(pages.filter((page) => page !== "README.md").flatMap(programsOf))("%s runs", async (_, file) => {
    await expect(node(file)).resolves.toBeTypeOf("string");
  });

  test.each(pages)("the links of %s lead somewhere", (page) => {
    const anchorsOf = (path) =>
      [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  test("the recovery page has the policy's own table, and names every budget", () => {
    const page = read("docs/recovery.md");
    expect(page).toContain(recoveryTable(policy));
    const named = `${page}${read("docs/library.md")}`;
    expect(Object.keys(policy.DEFAULT_RETRY_BUDGETS).filter((name) => !named.includes(`${name}\``))).toEqual([]);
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
    expect((await node(join(root, "examples", name))).trim().split("\n")).toEqual(printed[name]);
  });
});
