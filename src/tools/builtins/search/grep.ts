import { join } from "node:path";
import { decodeText } from "../../../core/decode.ts";
import { headOf, tailOf } from "../../../core/text.ts";
import type { CallCheck } from "../../types.ts";
import { missingFile } from "../missing.ts";
import { judgeLook, locateFor, ruleFinder } from "../rules/paths.ts";
import { assertRegularFile, type Workspace } from "../workspace.ts";
import { cleanGlob, globMatcher, inTime } from "./patterns.ts";
import { Results } from "./results.ts";
import { walk } from "./walk.ts";

export interface GrepArgs {
  pattern: string;
  path?: string;
  glob?: string;
}

const FIRST_BYTES = 64 * 1024;
const LARGEST_FILE = 16 * 1024 * 1024;
const BATCH_CHARS = 4 * 1024 * 1024;
const LINE_CHARS = 300;
/** What can reach over the end of a line, or look past it. */
const SPANS_LINES = /\[\^|\(\?[<=!]|\\[sWDnrpPxuc]/;

export function check({ path }: GrepArgs, workspace: Workspace): Promise<CallCheck | undefined> {
  return judgeLook(workspace, "grep", path || ".");
}

export async function execute({ pattern, path, glob }: GrepArgs, workspace: Workspace): Promise<string> {
  const start = await locateFor(workspace, "grep", path || ".");
  const isFolder = start.kind === "folder";
  if (start.kind === "missing") throw await missingFile(workspace, start);
  if (!isFolder) assertRegularFile(start);
  const expression = expressionOf(pattern);
  // One look at the whole file spares most files being split into lines.
  const anywhere = SPANS_LINES.test(expression.source) ? /(?:)/ : new RegExp(expression, `${expression.flags}m`);
  const matchesGlob = globMatcher(cleanGlob(glob || "**", workspace));
  const isWanted = (name: string): boolean =>
    matchesGlob(name) || (start.name !== "" && matchesGlob(name.slice(start.name.length + 1)));
  const asks = ruleFinder(workspace, "ask", "grep");
  // A search that begins at such a path has been approved.
  const isApproved = asks(isFolder ? `${start.name}/` : start.name) !== undefined;

  const results = new Results(workspace);
  const skipped: string[] = [];
  let texts: [name: string, text: string][] = [];
  let held = 0;
  function searchHeld(): boolean {
    const batch = texts;
    [texts, held] = [[], 0];
    return inTime(() => batch.every(([name, text]) => !anywhere.test(text) || search(name, text, expression, results)));
  }
  files: for await (const names of isFolder ? walk(workspace, "grep", start.name) : [[start.name]]) {
    for (const name of glob && isFolder ? inTime(() => names.filter(isWanted)) : names) {
      const text = isApproved || !asks(name) ? await textOf(workspace, name).catch(() => undefined) : undefined;
      if (text === undefined) skipped.push(name);
      else held += text.length;
      if (text) texts.push([name, text]);
      if (held > BATCH_CHARS && !searchHeld()) break files;
    }
    if (!searchHeld()) break;
  }
  const some =
    headOf(skipped.slice(0, 3).join(", "), 70) + (skipped.length > 3 ? ` and ${skipped.length - 3} more` : "");
  const notes = skipped.length > 0 ? [`[Too large, unreadable or in need of approval, so not searched: ${some}.]`] : [];
  return results.text(`No line matches ${pattern}. Try a shorter pattern. To find files by name, use glob.`, ...notes);
}

/** A pattern with no capital letter ignores case. One that is no regular expression is plain text. */
function expressionOf(pattern: string): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "");
  const flags = source !== pattern || !/\p{Lu}/u.test(source.replace(/\\./g, "")) ? "i" : "";
  try {
    return new RegExp(source, /\\[pP]\{/.test(source) ? `${flags}u` : flags);
  } catch {
    return new RegExp(source.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
  }
}

/** Empty for a binary file, and `undefined` for one that is too large. */
async function textOf({ environment, root, context }: Workspace, name: string): Promise<string | undefined> {
  const path = join(root, name);
  const first = await environment.read(path, 0, FIRST_BYTES);
  let text = decodeText(first);
  if (text.includes("\0")) return "";
  if (first.length === FIRST_BYTES) {
    if ((await environment.stat(path)).size > LARGEST_FILE) return undefined;
    text = decodeText(await environment.read(path, 0, LARGEST_FILE));
  }
  // Secrets go before the search, or a pattern could spell one out letter by letter.
  return context.host.secrets.redact(text);
}

/** False once the results are full. */
function search(name: string, text: string, expression: RegExp, results: Results): boolean {
  return text.split(/\r?\n/).every((line, index, lines) => {
    const at = line === "" && index === lines.length - 1 ? -1 : line.search(expression);
    return at < 0 || results.add(`${name}:${index + 1}: ${around(line, at)}`);
  });
}

function around(line: string, at: number): string {
  if (line.length <= LINE_CHARS) return line;
  const rest = tailOf(line, line.length - Math.max(0, at - LINE_CHARS / 3));
  return `${rest.length < line.length ? "…" : ""}${headOf(rest, LINE_CHARS)}${rest.length > LINE_CHARS ? "…" : ""}`;
}
