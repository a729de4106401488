// The files of a folder that a search may see.
import { dirname, join, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import ignore, { type Ignore } from "ignore";
import { decodeText } from "../../../core/decode.ts";
import { literalPath, ruleFinder } from "../rules/paths.ts";
import { nameWithin, type Workspace } from "../workspace.ts";

const LARGEST_IGNORE_FILE = 1024 * 1024;
const BATCH_FILES = 256;

/** One ignore file. A name from the root becomes its own by losing `strip` characters and gaining `prefix`. */
interface IgnoreFile {
  matcher: Ignore;
  strip: number;
  prefix: string;
}

const newMatcher = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });

/**
 * Yields names from the root, in order and in batches. It leaves out `.git`, links, and what git ignores or a rule
 * denies. `start` is "" or a folder's name, and is searched even if git ignores it.
 */
export async function* walk(workspace: Workspace, tool: "grep" | "glob", start: string): AsyncGenerator<string[]> {
  const { environment, root, context } = workspace;
  const denies = ruleFinder(workspace, "deny", tool);
  const top = start && `${start}/`;
  const above = await ignoreFilesAbove(workspace, top);
  const pending = [{ folder: top, inherited: isIgnored(above, top) ? [] : above }];
  let batch: string[] = [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    context.signal.throwIfAborted();
    const { folder, inherited } = next;
    const entries = await environment.list(resolve(root, folder)).catch(() => []);
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    const isRepository = has(".git");
    const own =
      isRepository || has(".gitignore") ? await ignoreFilesIn(workspace, join(root, folder), folder.length, "") : [];
    const files = isRepository ? own : [...own, ...inherited];
    const folders: string[] = [];
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const name = folder + entry.name + (entry.kind === "folder" ? "/" : "");
      if (entry.kind === "other" || entry.name === ".git" || isIgnored(files, name) || denies(name)) continue;
      (entry.kind === "folder" ? folders : batch).push(name);
      if (batch.length < BATCH_FILES) continue;
      yield batch;
      batch = [];
      await setImmediate();
      context.signal.throwIfAborted();
    }
    for (const below of folders.reverse()) pending.push({ folder: below, inherited: entering(files, below) });
  }
  yield batch;
}

/** A matcher ignores all that is under a folder which it ignores, even when a nearer file has taken that folder back. */
function entering(files: IgnoreFile[], folder: string): IgnoreFile[] {
  return files.map((file) => {
    const own = file.prefix + folder.slice(file.strip);
    if (!file.matcher.ignores(own)) return file;
    return {
      ...file,
      matcher: newMatcher()
        .add(file.matcher)
        .add({ pattern: `!/${literalPath(own)}` }),
    };
  });
}

/** The nearest file that has an opinion decides. */
function isIgnored(files: readonly IgnoreFile[], name: string): boolean {
  for (const { matcher, strip, prefix } of files) {
    const { ignored, unignored } = matcher.test(prefix + name.slice(strip));
    if (ignored || unignored) return ignored;
  }
  return false;
}

async function ignoreFilesIn(
  { environment }: Workspace,
  folder: string,
  strip: number,
  prefix: string,
): Promise<IgnoreFile[]> {
  const read = async (name: string): Promise<IgnoreFile[]> => {
    const bytes = await environment.read(join(folder, name), 0, LARGEST_IGNORE_FILE).catch(() => undefined);
    const matcher = bytes && newMatcher().add(decodeText(bytes));
    return matcher ? [{ matcher, strip, prefix }] : [];
  };
  return [...(await read(".gitignore")), ...(await read(".git/info/exclude"))];
}

/** From the folders above `top`, up to the repository's root, which may lie above the workspace. */
async function ignoreFilesAbove(workspace: Workspace, top: string): Promise<IgnoreFile[]> {
  const { environment, root } = workspace;
  const start = resolve(root, top);
  const files: IgnoreFile[] = [];
  for (let folder = start; ; ) {
    const git = await environment.stat(join(folder, ".git")).catch(() => undefined);
    if (git && git.kind !== "missing") return files;
    // With no repository, only the workspace's own files count.
    if (dirname(folder) === folder) return files.filter(({ prefix }) => prefix.length <= top.length);
    folder = dirname(folder);
    files.push(...(await ignoreFilesIn(workspace, folder, top.length, `${nameWithin(folder, start)}/`)));
  }
}
