// Checks a tag against both packages, then writes their tarballs and the release notes to .build/release.
// Usage: node scripts/release.mjs v1.2.3
import { execSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const OUTPUT = ".build/release";
const PACKAGES = [".", "packages/policy"];

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** What the package's changelog says under the version, with the package's name as its heading. */
function notesOf(dir, tag) {
  const { name, version } = JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));
  if (tag !== `v${version}`) fail(`The tag is ${tag}, but ${name} is at ${version}. Change the one that is wrong.`);
  const path = join(dir, "CHANGELOG.md");
  const sections = readFileSync(path, "utf8").split(/^## /m);
  const [, ...lines] = sections.find((section) => section.split(/\s/, 1)[0] === version)?.split(/\r?\n/) ?? [];
  const notes = lines.join("\n").trim();
  if (!notes) fail(`${path} says nothing under "## ${version}". Add what users must know.`);
  return `## ${name}\n\n${notes}\n`;
}

const tag = process.argv[2] || fail("Usage: node scripts/release.mjs v1.2.3");
const notes = PACKAGES.map((dir) => notesOf(dir, tag));

rmSync(OUTPUT, { recursive: true, force: true });
mkdirSync(OUTPUT, { recursive: true });
execSync("npm run build", { stdio: "inherit" });
execSync(`npm pack --workspaces --include-workspace-root --loglevel=error --pack-destination ${OUTPUT}`, {
  stdio: "inherit",
});
writeFileSync(join(OUTPUT, "notes.md"), notes.join("\n"));
