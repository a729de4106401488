// Installs the peers and Node 24 under bench/peers, apart from the product's own dependencies.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { root, step } from "../../scripts/prepare.mjs";

const peers = join(root, "bench", "peers");
const modules = join(peers, "node_modules");
const node24 = join(modules, "node", "bin", process.platform === "win32" ? "node.exe" : "node");
const npm = (args, env) => step("npm", [...args, "--loglevel=error"], { cwd: peers, env: { ...process.env, ...env } });

/** Returns the path of Node 24. */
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

/** Compiled against the headers that came with Node 24, so nothing is fetched from outside the registry. */
export function buildSqlite() {
  if (existsSync(join(modules, "better-sqlite3", "build", "Release", "better_sqlite3.node"))) return;
  console.error("Compiling SQLite for LangChain, which takes a few minutes…");
  const inner = join(modules, "node", "node_modules");
  const withHeaders = readdirSync(inner).find((name) => existsSync(join(inner, name, "include")));
  npm(["rebuild", "better-sqlite3"], {
    PATH: dirname(node24) + delimiter + process.env.PATH,
    npm_config_build_from_source: "true",
    npm_config_nodedir: withHeaders && join(inner, withHeaders),
  });
}

export function versionOf(name) {
  return JSON.parse(readFileSync(join(modules, name, "package.json"), "utf8")).version;
}
