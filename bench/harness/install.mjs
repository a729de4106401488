// Installs other people's packages, and Node 24, in a folder apart from the product's own dependencies.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, step } from "../../scripts/prepare.mjs";

const peers = join(root, "bench", "peers");

/** Returns the path of Node 24. */
export function installApart(folder, flags = []) {
  const npm = (args) => step("npm", [...args, "--loglevel=error"], { cwd: folder });
  const modules = join(folder, "node_modules");
  const wanted = readFileSync(join(folder, "package-lock.json"), "utf8") + flags.join();
  const installed = join(modules, ".installed-lock.json");
  if (!existsSync(installed) || readFileSync(installed, "utf8") !== wanted) {
    console.error(`Installing the packages of ${folder}…`);
    npm(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", ...flags]);
    npm(["rebuild", "node"]);
    writeFileSync(installed, wanted);
  }
  return join(modules, "node", "bin", process.platform === "win32" ? "node.exe" : "node");
}

/** better-sqlite3 is overridden to 13: it comes prebuilt, and 12 aborts on Node 24.21. */
export const installPeers = () => installApart(peers);

export function versionOf(name) {
  return JSON.parse(readFileSync(join(peers, "node_modules", name, "package.json"), "utf8")).version;
}
