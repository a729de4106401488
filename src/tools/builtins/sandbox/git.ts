// The files by which a repository makes git run a program, which it would then do outside the sandbox.
import { existsSync } from "node:fs";
import { lstat, mkdir, readdir, readlink, rm, symlink } from "node:fs/promises";
import { basename, join } from "node:path";

/** `commondir` sends git to another folder for the others. */
const CONTROLS = ["hooks", "config", "config.worktree", "commondir"];
const REPOSITORY_DEPTH = 2;
const MODULE_DEPTH = 6;
const MOST_FOLDERS = 500;

async function subfolders(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries.flatMap((entry) => (entry.isDirectory() ? join(folder, entry.name) : []));
}

/** Of the repositories at the top of `folder` and just below, with their submodules and worktrees. */
export async function gitControls(folder: string): Promise<string[]> {
  const folders = [folder];
  for (let depth = 0, level = folders; depth < REPOSITORY_DEPTH && folders.length < MOST_FOLDERS; depth++) {
    level = (await Promise.all(level.map(subfolders)))
      .flat()
      .filter((path) => !/^(\.git|node_modules)$/.test(basename(path)));
    folders.push(...level.slice(0, MOST_FOLDERS));
  }
  const found = folders.map((path) => join(path, ".git")).filter((path) => existsSync(path));
  return (await Promise.all(found.map(controlsOf))).flat();
}

async function controlsOf(git: string): Promise<string[]> {
  // A `.git` that is a file or a link only points at the real one, and must go on doing so.
  const pointer = (await lstat(git)).isDirectory() ? [] : [git];
  return [...pointer, ...(await controlsWithin(git, MODULE_DEPTH))];
}

async function controlsWithin(folder: string, depth: number): Promise<string[]> {
  const isRepository = existsSync(join(folder, "HEAD"));
  const own = isRepository ? CONTROLS.map((name) => join(folder, name)) : [];
  const below = isRepository ? [join(folder, "modules"), join(folder, "worktrees")] : await subfolders(folder);
  if (depth === 0) return own;
  return [...own, ...(await Promise.all(below.map((path) => controlsWithin(path, depth - 1)))).flat()];
}

/** Any `.git` that a write would make or replace, and its controls. */
export const GIT_CONTROL: RegExp =
  /(^|\/)\.git(\/((modules|worktrees)\/.+\/)?(hooks(\/.*)?|config|config\.worktree|commondir))?$/i;

/**
 * A mount can guard neither a name that is not there nor a symbolic link. The returned function puts those back
 * as they were, and gives the ones that had changed.
 */
export async function watchUnguarded(paths: readonly string[]): Promise<() => Promise<string[]>> {
  const stateOf = async (path: string): Promise<string | boolean> => readlink(path).catch(() => existsSync(path));
  for (const path of paths) if (basename(path) === "hooks") await mkdir(path).catch(() => {});
  const before = await Promise.all(paths.map(stateOf));
  return async () => {
    const changed: string[] = [];
    for (const [index, path] of paths.entries()) {
      const was = before[index];
      if (was === true || was === (await stateOf(path))) continue;
      await rm(path, { recursive: true, force: true });
      if (was) await symlink(was, path);
      changed.push(path);
    }
    return changed;
  };
}
