import { readlink, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { codeOf } from "../../core/errors.ts";

const MOST_LINKS = 40;

const SYSTEM_ERRORS: Record<string, string> = {
  ENOENT: "does not exist. Read its folder to see what is there",
  ENOTDIR: "has a file where a folder should be",
  EACCES: "is not open to this user (permission denied)",
  EPERM: "is not open to this user (permission denied)",
  ELOOP: "leads into a loop of symbolic links",
  ENAMETOOLONG: "is too long a name",
  ENOSPC: "was not changed, because the disk is full",
  EROFS: "is on a read-only disk",
};

export async function workspaceRoot(cwd: string): Promise<string> {
  const stats = await stat(cwd).catch(() => undefined);
  if (!stats?.isDirectory()) throw new Error(`The workspace ${cwd} is not a folder. The user must create it.`);
  return realpath(cwd);
}

/** Calls `use` with the place that `path` really leads to, unless that is outside the workspace. */
export async function withConfined<Result>(
  cwd: string,
  path: string,
  use: (realPath: string) => Promise<Result>,
): Promise<Result> {
  if (path.includes("\0")) throw new Error("The path holds a null character. Take it out.");
  const root = await workspaceRoot(cwd);
  try {
    const target = await followLinks(resolve(root, path.replace(/^~(?=$|\/)/, homedir)));
    const within = relative(root, target);
    if (within === ".." || within.startsWith(`..${sep}`) || isAbsolute(within)) {
      throw new Error(`${path} leads outside the workspace. Use a path within ${root}.`);
    }
    return await use(target);
  } catch (error) {
    const explanation = SYSTEM_ERRORS[codeOf(error) ?? ""];
    throw explanation ? new Error(`${path} ${explanation}.`, { cause: error }) : error;
  }
}

/** `realpath`, also for a file that does not exist yet and for a link to one. */
async function followLinks(path: string, linksFollowed = 0): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path || linksFollowed > MOST_LINKS) throw error;
  }
  const folder = await followLinks(dirname(path), linksFollowed);
  const entry = join(folder, basename(path));
  const link = await readlink(entry).catch(() => undefined);
  return link === undefined ? entry : followLinks(resolve(folder, link), linksFollowed + 1);
}
