import { isAbsolute } from "node:path";
import { createContext, Script } from "node:vm";
import picomatch from "picomatch";
import { codeOf } from "../../../core/errors.ts";
import { isWithin } from "../../../core/paths.ts";
import { nameWithin, type Workspace } from "../workspace.ts";

const MATCH_MS = 3000;
const CALL = new Script("work()");
const box = createContext({ work: undefined });

/** A pattern from a model can take for ever to match, and would hold up every run of the process. */
export function inTime<Result>(work: () => Result): Result {
  box.work = work;
  try {
    return CALL.runInContext(box, { timeout: MATCH_MS });
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error("The pattern takes too long to match. Use a simpler one.");
  } finally {
    box.work = undefined;
  }
}

/** The pattern from the root. One with no `/` matches at any depth, and one that ends in `/` matches all below. */
export function cleanGlob(given: string, { root, cwd }: Workspace): string {
  const written = given.trim().replace(/(^|\/)\.?$/, "$1**");
  const base = isAbsolute(written) ? [root, cwd].find((folder) => isWithin(folder, written)) : undefined;
  const pattern = base === undefined ? written.replace(/^(\.\/)+/, "") : nameWithin(base, written) || "**";
  if (isAbsolute(pattern) || pattern.split("/").includes("..")) {
    throw new Error(`${given} leads outside the workspace. Use a pattern within ${root}, such as **/*.txt.`);
  }
  return written.includes("/") ? pattern : pattern.replace(/^!?/, "$&**/");
}

/** A pattern with no wildcard may name a folder, and then matches all that is in it. */
export function globMatcher(pattern: string): (name: string) => boolean {
  const isName = !picomatch.scan(pattern.replace(/^\*\*\//, "")).isGlob && !pattern.startsWith("!");
  const matches = picomatch(isName ? [pattern, `${pattern}/**`] : pattern, { dot: true });
  return (name) => matches(name);
}
