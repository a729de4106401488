// Installs the peers and Node 24 under bench/peers, apart from the product's own dependencies.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, step } from "../../scripts/prepare.mjs";

const peers = join(root, "bench", "peers");
const modules = join(peers, "node_modules");
const node24 = join(modules, "node", "bin", process.platform === "win32" ? "node.exe" : "node");
const npm = (args) => step("npm", [...args, "--loglevel=error"], { cwd: peers });

/** Returns the path of Node 24. better-sqlite3 is overridden to 13: it comes prebuilt, and 12 aborts on Node 24.21. */
export function installPeers() {
  const lock = readFileSync(join(peers, "package-lock.json"), "utf8");
  const installed = join(modules, ".installed-lock.json");
  if (existsSync(installed) && readFileSync(installed, "utf8") === lock) return node24;
  console.error("Installing the peers and Node 24…");
  npm(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]);
  npm(["rebuild", "node"]);
  writeFileSync(installed, lock);
  return node24;
}

export function versionOf(name) {
  return JSON.parse(readFileSync(join(modules, name, "package.json"), "utf8")).version;
}
