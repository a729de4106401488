// The files by which a repository makes git run a program, which it would then do outside the sandbox.
import { existsSync, statSync } from "node:fs";
import { lstat, mkdir, readdir, readlink, rm, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** `commondir` sends git to another folder for the others. */
const CONTROLS = ["hooks", "config", "config.worktree", "commondir"];
const CONTENT = /^(objects|refs|logs|hooks|lfs)$/;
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
  const own = join(folder, ".git");
  const absent = !found.includes(own) && isInRepository(folder) ? [own] : [];
  return [...absent, ...(await Promise.all(found.map(controlsOf))).flat()];
}

/** A `.git` made in a subfolder of a repository would take the real one's place for whoever works there. */
function isInRepository(folder: string): boolean {
  const parent = dirname(folder);
  return parent !== folder && (existsSync(join(parent, ".git")) || isInRepository(parent));
}

async function controlsOf(git: string): Promise<string[]> {
  // A `.git` that is a file or a link only points at the real one, and must go on doing so.
  const pointer = (await lstat(git)).isDirectory() ? [] : [git];
  const nested = await Promise.all(
    ["modules", "worktrees"].map((name) => controlsBelow(join(git, name), MODULE_DEPTH)),
  );
  return [...pointer, ...(statSync(git).isDirectory() ? controlsIn(git) : []), ...nested.flat()];
}

const controlsIn = (folder: string): string[] => CONTROLS.map((name) => join(folder, name));

/** A repository is known by a control that it has, since a command can remove anything else. */
async function controlsBelow(parent: string, depth: number): Promise<string[]> {
  const found = (await subfolders(parent)).map(async (folder) => {
    const isRepository = ["config", "commondir"].some((name) => existsSync(join(folder, name)));
    const own = isRepository ? controlsIn(folder) : [];
    const isLeaf = depth === 0 || (!isRepository && CONTENT.test(basename(folder)));
    return isLeaf ? own : [...own, ...(await controlsBelow(folder, depth - 1))];
  });
  return (await Promise.all(found)).flat();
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
  for (const path of paths)
    if (basename(path) === "hooks" && existsSync(join(dirname(path), "config"))) await mkdir(path).catch(() => {});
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
