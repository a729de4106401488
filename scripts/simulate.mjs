// Bundles the simulation with the sources as they stand, and runs it. The options are in docs/checks.md.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "tsdown";

const root = fileURLToPath(new URL("..", import.meta.url));
// Inside the repository, so that the bundle finds node_modules.
mkdirSync(join(root, ".build"), { recursive: true });
const outDir = mkdtempSync(join(root, ".build", "simulation-"));
process.on("exit", () => rmSync(outDir, { recursive: true, force: true }));
process.on("SIGINT", () => process.exit(130));

await build({
  config: false,
  cwd: root,
  entry: "test/simulation/main.ts",
  alias: { "@keelson/policy": join(root, "packages/policy/src/index.ts") },
  outDir,
  platform: "node",
  target: "node20",
  dts: false,
  logLevel: "error",
});
await import(pathToFileURL(join(outDir, "main.mjs")).href);
