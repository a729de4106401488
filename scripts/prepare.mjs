// Makes a fresh clone ready to use. Only Node's own modules may be imported here.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

const SOURCES = ["src", "web", "packages/policy/src"];

/** Runs a program in the repository and exits if it fails. Its output goes to stderr, as stdout is for answers. */
export function step(command, args, options = {}) {
  const shell = process.platform === "win32" && command === "npm";
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2], shell, ...options });
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/** Runs a tool from node_modules. */
export function tool(script, args, options) {
  step(process.execPath, [join(root, "node_modules", script), ...args], options);
}

const changedAt = (path) => (existsSync(join(root, path)) ? statSync(join(root, path)).mtimeMs : 0);

function newestIn(folder) {
  const files = readdirSync(join(root, folder), { recursive: true });
  return Math.max(...files.map((file) => changedAt(join(folder, file))));
}

export function ensureBuilt() {
  if (
    !changedAt("node_modules/tsdown") ||
    changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")
  ) {
    console.error("Installing dependencies…");
    step("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
  }
  // The schema is the last thing that a build writes.
  if (changedAt("dist/keelson.schema.json") < Math.max(...SOURCES.map(newestIn))) {
    console.error("Building…");
    step(process.execPath, ["scripts/build.mjs"]);
  }
}
