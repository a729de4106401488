// Packs the package, installs the tarball alone in an empty project, and uses it there from JavaScript and TypeScript.
import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const SHIPPED = ["CHANGELOG.md", "LICENSE", "README.md", "dist", "docs", "package.json"];

const PROGRAM = `
import assert from "node:assert/strict";
import { classifyProviderError, repairOpenAiChatConversation } from "@keelson/policy";
assert.equal(classifyProviderError({ status: 429, body: "Too many requests" }).reason, "rate_limit");
const cut = [{ role: "assistant", tool_calls: [{ id: "a", type: "function", function: { name: "f", arguments: "{}" } }] }];
assert.equal(repairOpenAiChatConversation(cut)[1].tool_call_id, "a");
await assert.rejects(import("@keelson/policy/dist/index.js"), { code: "ERR_PACKAGE_PATH_NOT_EXPORTED" });
`;

const TYPED_PROGRAM = `
import { resolveScaledRetryIterations } from "@keelson/policy";
export const cap: number = resolveScaledRetryIterations({ candidateCount: 2 });
// @ts-expect-error
resolveScaledRetryIterations({ candidateCount: "two" });
`;

const packageDir = fileURLToPath(new URL("..", import.meta.url));
const project = mkdtempSync(join(tmpdir(), "keelson-policy-"));
const inProject = { cwd: project, stdio: "inherit" };
// An enclosing `npm run` passes its settings down, and they would point these commands back at the workspace.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_config_(workspace|local_prefix)/i.test(name)),
);

try {
  execSync("npm pack --loglevel=error", {
    cwd: packageDir,
    stdio: "inherit",
    env: { ...env, npm_config_pack_destination: project },
  });
  const [tarball] = readdirSync(project);
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  execSync(`npm install --offline --no-audit --no-fund --loglevel=error ./${tarball}`, { ...inProject, env });

  const modules = join(project, "node_modules");
  assert.deepEqual(
    readdirSync(modules).filter((name) => !name.startsWith(".")),
    ["@keelson"],
  );
  assert.deepEqual(readdirSync(join(modules, "@keelson/policy")).sort(), SHIPPED);

  writeFileSync(join(project, "use.js"), PROGRAM);
  execFileSync(process.execPath, ["use.js"], inProject);

  writeFileSync(join(project, "typed.ts"), TYPED_PROGRAM);
  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  execFileSync(
    process.execPath,
    [tsc, "--noEmit", "--strict", "--module", "nodenext", "--lib", "es2023", "typed.ts"],
    inProject,
  );
  console.log(`${tarball} installs alone, runs and type-checks.`);
} finally {
  rmSync(project, { recursive: true, force: true });
}
