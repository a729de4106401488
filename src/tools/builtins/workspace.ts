// The folder that one call works in, and the only way from a model's path to a file.
import { homedir } from "node:os";
import { basename, relative, resolve, sep } from "node:path";
import { codeOf } from "../../core/errors.ts";
import { onDemand } from "../../core/on-demand.ts";
import { isWithin } from "../../core/paths.ts";
import type { Permissions } from "../../core/permissions.ts";
import type { ToolContext } from "../types.ts";
import { localEnvironment } from "./environment/local.ts";
import type { Environment, FileInfo } from "./environment/types.ts";
import type { BuiltinObserver, BuiltinOptions } from "./types.ts";

const loadSandbox = onDemand(() => import("./sandbox/index.ts"));

/** Without it a small model passes the question on to the user. */
export const TRY_AGAIN = "Fix the call and try again, if you can.";

const SYSTEM_ERRORS: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "has a file where a folder should be",
  EACCES: "is not open to this user (permission denied)",
  EPERM: "is not open to this user (permission denied)",
  ELOOP: "leads into a loop of symbolic links",
  ENAMETOOLONG: "is too long a name",
  ENOSPC: "was not changed, because the disk is full",
  EROFS: "is on a read-only disk",
};

export interface Workspace {
  /** A real path. */
  root: string;
  /** The same folder, as it was named. */
  cwd: string;
  environment: Environment;
  permissions: Permissions;
  context: ToolContext;
  readable?: readonly string[];
  observer?: BuiltinObserver;
}

export interface Located extends FileInfo {
  /** As the model wrote it. */
  path: string;
  /** The real path from the root, with `/` on every system. */
  name: string;
}

export async function openWorkspace(options: BuiltinOptions, context: ToolContext): Promise<Workspace> {
  const cwd = options.cwd ?? context.cwd;
  const permissions = context.host.permissions ?? { approval: "ask" };
  const given = typeof options.environment === "function" ? await options.environment(context) : options.environment;
  const outer = given ?? localEnvironment(context.host);
  const { kind, realPath: root } = await outer.stat(cwd);
  if (kind !== "folder") throw new Error(`The workspace ${cwd} is not a folder. The user must create it.`);
  const environment =
    permissions.sandbox && !given
      ? await (await loadSandbox()).sandboxedEnvironment(root, permissions, context)
      : outer;
  return { root, cwd, environment, permissions, context, readable: options.readable, observer: options.observer };
}

export function nameWithin(root: string, path: string): string {
  return relative(root, path).replaceAll(sep, "/");
}

export function absolutePath({ root }: Workspace, path: string): string {
  return resolve(root, path.replace(/^~(?=$|\/)/, homedir));
}

/** Where `path` really leads. Throws if that is outside the workspace, and outside the folders in `also`. */
export async function locate(workspace: Workspace, path: string, also: readonly string[] = []): Promise<Located> {
  const { root, environment } = workspace;
  if (path.includes("\0")) throw new Error("The path holds a null character. Take it out.");
  const info = await explaining(path, environment.stat(absolutePath(workspace, path)));
  if (![root, ...also].some((folder) => isWithin(folder, info.realPath))) {
    throw new Error(`${path} leads outside the workspace. ${await cureForOutside(workspace, path)}`);
  }
  return { ...info, path, name: nameWithin(root, info.realPath) };
}

/** A model that makes up an absolute path often has the file's name right. */
async function cureForOutside({ root, environment }: Workspace, path: string): Promise<string> {
  const name = basename(path);
  const own = await environment.stat(resolve(root, name)).catch(() => undefined);
  if (own?.kind === "file" && isWithin(root, own.realPath)) return `Did you mean ${name}? ${TRY_AGAIN}`;
  return `Use a path within ${root}, or one relative to it.`;
}

/** Puts the system's errors about `path` in plain words. */
export function explaining<Result>(path: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error) => {
    const explanation = SYSTEM_ERRORS[codeOf(error) ?? ""];
    throw explanation ? new Error(`${path} ${explanation}.`, { cause: error }) : error;
  });
}

/** Opening a pipe can block for ever, and opening a device can act on it. */
export function assertRegularFile({ kind, path }: Located): void {
  if (kind === "other") throw new Error(`${path} is a pipe, a socket or a device, not a regular file.`);
}
