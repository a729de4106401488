// The programs compile against the release that their folder names. Add to them; never change one to make this pass.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";

const root = join(import.meta.dirname, "../..");

describe.each(["0.1", "0.2"])("a program written against %s compiles", (release) => {
  const PROGRAMS = `test/fixtures/programs-${release}`;
  let errors;
  beforeAll(() => {
    const args = ["node_modules/typescript/bin/tsc", "--project", PROGRAMS, "--pretty", "false"];
    const { stdout, stderr, signal } = spawnSync(process.execPath, args, { cwd: root, encoding: "utf8" });
    errors = stdout.split(/\n(?! )/).filter(Boolean);
    expect({ stderr, signal }).toEqual({ stderr: "", signal: null });
    expect(errors.filter((error) => !/^test\/fixtures\/[^(]+\.ts\(/.test(error))).toEqual([]);
  }, 180_000);

  for (const file of readdirSync(join(root, PROGRAMS)).filter((name) => name.endsWith(".ts"))) {
    const compiles = () => expect(errors.filter((error) => error.startsWith(`${PROGRAMS}/${file}`))).toEqual([]);
    test(file, compiles);
  }
});
