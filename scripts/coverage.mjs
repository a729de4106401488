import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

/** Runs Node with `args` in `home`, and gives each file that it loaded with V8's count of each function's calls. */
export async function coverageOf(args, home) {
  const folder = mkdtempSync(join(home, "coverage-"));
  // A slow process would get to the preloading, whose timer does not hold it open.
  const noIdleTimers =
    "data:text/javascript,setTimeout(() => {}).constructor.prototype.unref = function () { return this.close(); }";
  const env = { HOME: home, NODE_V8_COVERAGE: folder, NODE_DISABLE_COMPILE_CACHE: "1" };
  await promisify(execFile)(process.execPath, ["--import", noIdleTimers, ...args], { cwd: home, env, timeout: 60_000 });
  return JSON.parse(readFileSync(join(folder, readdirSync(folder)[0]), "utf8")).result;
}
