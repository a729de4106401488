// What the rules say about a path. Their patterns are those of `.gitignore`.
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import ignore from "ignore";
import { isWithin } from "../../../core/paths.ts";
import { byRule, type Rule, rulesFor, VERDICTS, type Verdict } from "../../../core/permissions.ts";
import type { CallCheck } from "../../types.ts";
import { absolutePath, type Located, locate, nameWithin, type Workspace } from "../workspace.ts";

export type FileTool = "read" | "write" | "edit" | "grep" | "glob";

/** Whose `deny` and `ask` patterns also hold for a tool, because it reaches the same content by another way. */
const ALSO_BOUND_BY: Record<FileTool, FileTool[]> = {
  read: [],
  write: ["edit"],
  edit: ["write", "read"],
  grep: ["read"],
  glob: ["read"],
};

const IN_GIT = /(^|\/)\.git(\/|$)/i;

/** Gives the first rule that covers a name from the root. A folder's name ends in `/`. */
export function ruleFinder(workspace: Workspace, verdict: Verdict, tool: FileTool): (name: string) => Rule | undefined {
  const of = (name: string): Rule[] => rulesFor(workspace.permissions.rules, verdict, name);
  const restricts = verdict !== "allow";
  // Forbidding all of `read` must stop `grep`. Forbidding all of `write` still leaves `edit`.
  const borrowed = (restricts ? ALSO_BOUND_BY[tool].flatMap(of) : []).filter((rule) => rule.pattern || tool === "grep");
  const matchers = [...of(tool), ...borrowed].map((rule) => {
    const pattern = fromRoot(rule.pattern ?? "*", workspace);
    // On a disk that ignores case, `.ENV` is `.env`.
    const matcher = ignore({ ignorecase: restricts, allowRelativePaths: true }).add({ pattern });
    // What is written in `.git` runs later as the user, so only a rule that names it allows that.
    const skipsGit = !restricts && !IN_GIT.test(pattern);
    return { rule, covers: (name: string) => matcher.ignores(name) && !(skipsGit && IN_GIT.test(name)) };
  });
  return (name) => matchers.find(({ rule, covers }) => !rule.pattern || (name !== "/" && covers(name)))?.rule;
}

/** A pattern that matches this path and no other. */
export const literalPath = (path: string): string => path.replace(/[\\*?[\]]| $/g, "\\$&");

function fromRoot(pattern: string, { root, cwd }: Workspace): string {
  const path = pattern.replace(/^~(?=\/)/, homedir);
  const base = isAbsolute(path) ? [root, cwd].find((folder) => isWithin(folder, path)) : undefined;
  if (base !== undefined) return `/${nameWithin(base, path) || "**"}`;
  return path.replace(/^\.\//, "/").replace(/^[#!]/, "\\$&");
}

/** Only the real path can be allowed. The name of a link is enough to deny or to ask. */
export function judgePath(workspace: Workspace, tool: FileTool, file: Located): CallCheck | undefined {
  if (!workspace.permissions.rules) return undefined;
  const written = absolutePath(workspace, file.path);
  const aliases = [workspace.root, workspace.cwd].flatMap((base) =>
    isWithin(base, written) ? nameWithin(base, written) : [],
  );
  for (const verdict of VERDICTS) {
    const find = ruleFinder(workspace, verdict, tool);
    for (const name of verdict === "allow" ? [file.name] : [file.name, ...aliases]) {
      const rule = find(file.kind === "folder" ? `${name}/` : name);
      if (rule) return byRule(verdict, rule.text);
    }
  }
  return undefined;
}

/** For a tool that only looks: a path that leads nowhere is left for the call itself to explain. */
export async function judgeLook(workspace: Workspace, tool: FileTool, path: string): Promise<CallCheck | undefined> {
  if (!workspace.permissions.rules) return undefined;
  const file = await locate(workspace, path, tool === "read" ? workspace.readable : []).catch(() => undefined);
  return file && judgePath(workspace, tool, file);
}

/** Checks again as the call runs, since a link may have changed after it was admitted. */
export async function locateFor(workspace: Workspace, tool: FileTool, path: string): Promise<Located> {
  const file = await locate(workspace, path, tool === "read" ? workspace.readable : []);
  const check = judgePath(workspace, tool, file);
  if (check?.verdict === "deny") throw new Error(check.reason);
  return file;
}
