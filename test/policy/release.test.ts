import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

const script = fileURLToPath(new URL("../../scripts/release.mjs", import.meta.url));

/** Runs the script in a small repository with the same two packages. */
function release(tag, policyChanges = "## 1.2.0\r\n\r\n- Policy news.\r\n") {
  const root = mkdtempSync(join(tmpdir(), "release-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (dir, manifest, changes) => {
    mkdirSync(join(root, dir), { recursive: true });
    writeFileSync(join(root, dir, "package.json"), JSON.stringify({ version: "1.2.0", ...manifest }));
    writeFileSync(join(root, dir, "CHANGELOG.md"), `# Changelog\n\n${changes}\n## 1.1.0\n\n- Old news.\n`);
  };
  write(
    ".",
    { name: "keelson", workspaces: ["packages/policy"], scripts: { build: "node -v" } },
    "## 1.2.0\n\n- News.\n",
  );
  write("packages/policy", { name: "@keelson/policy" }, policyChanges);
  const env = { ...process.env, npm_config_update_notifier: "false" };
  return {
    ...spawnSync(process.execPath, [script, tag], { cwd: root, env, encoding: "utf8" }),
    output: join(root, ".build/release"),
  };
}

test("a release is both tarballs and that version's notes", () => {
  const { status, output } = release("v1.2.0");
  expect(status).toBe(0);
  expect(readdirSync(output).sort()).toEqual(["keelson-1.2.0.tgz", "keelson-policy-1.2.0.tgz", "notes.md"]);
  expect(readFileSync(join(output, "notes.md"), "utf8")).toBe(
    "## keelson\n\n- News.\n\n## @keelson/policy\n\n- Policy news.\n",
  );
});

test("a tag that is not the version, or a version without notes, is refused", () => {
  expect(release("v1.3.0")).toMatchObject({ status: 1, stderr: expect.stringContaining("keelson is at 1.2.0") });
  expect(release("v1.2.0", "")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('nothing under "## 1.2.0"'),
  });
});
