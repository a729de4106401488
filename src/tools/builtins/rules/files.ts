// `cat .e*` and `> .env` meet the rules for files, as far as the command's text says which files it means.
import { isAbsolute, posix } from "node:path";
import type { CallCheck } from "../../types.ts";
import { locate, type Workspace } from "../workspace.ts";
import { asWritten, matchesOf, withoutBraces } from "./globs.ts";
import { judgePath } from "./paths.ts";
import type { Script, SimpleCommand } from "./shell.ts";
import { programOf } from "./words.ts";

/** Their arguments are text, not files. */
const PRINTERS = /^(echo|printf)$/;
/** What comes before a path inside a word: `--env-file=.env`, `if=.env`, `HEAD:.env`, `-d @.env`, `-f.env`. */
const BEFORE_A_PATH = /[=:@]|^-[a-zA-Z]/g;
/** Such a word names a file to keep away from it. */
const EXCLUSION = /^(--(exclude|ignore)(-dir|-pattern)?=|:(!|\^|\(exclude))/;
const LONGEST_PATH = 4096;
const MOST_LOOKS = 5000;
const MOST_FOLDERS = 8;

interface Named {
  glob: string;
  tool: "read" | "write";
  /** Git has the files that are no longer on the disk. */
  isInGit?: boolean;
}

/** `unsure` when the command names more files than can be looked at, and none of those that were is denied. */
export async function judgeFiles(script: Script, workspace: Workspace): Promise<CallCheck | "unsure" | undefined> {
  const { deny = [], ask = [] } = workspace.permissions.rules ?? {};
  // A rule on the whole of `read` is about that tool, not about any file.
  const onFiles = (rules: string[]): string[] => rules.filter((rule) => /^(read|write|edit)\s*\(/.test(rule));
  const rules = { deny: onFiles(deny), ask: onFiles(ask) };
  if (rules.deny.length + rules.ask.length === 0) return undefined;
  const narrowed = { ...workspace, permissions: { ...workspace.permissions, rules } };

  let looks = 0;
  const look = (): boolean => ++looks <= MOST_LOOKS;
  let asked: CallCheck | undefined;
  for await (const { path, glob, tool, isInGit } of pathsIn(script, workspace, look)) {
    const file = await locate(workspace, path).catch(() => undefined);
    // A pattern may be for the program to match, as in `find -name`, or for a file that the command is yet to make.
    const isFile = file && (tool === "write" || isInGit || file.kind !== "missing" || path.endsWith("*"));
    const check = isFile ? judgePath(narrowed, tool, file) : undefined;
    if (!file || !check) continue;
    // The model cannot leave out a file unless it knows which.
    const reason =
      asWritten(glob) === path ? check.reason : `${asWritten(glob)} includes ${file.name}. ${check.reason}`;
    if (check.verdict === "deny") return { ...check, reason };
    asked ??= { ...check, reason };
  }
  if (looks <= MOST_LOOKS) return asked;
  return rules.deny.length > 0 ? "unsure" : { verdict: "ask", reason: "The command names too many files to check." };
}

async function* pathsIn(
  script: Script,
  workspace: Workspace,
  look: () => boolean,
): AsyncGenerator<Named & { path: string }> {
  const commands = [...script.commands, ...script.inner];
  const seen = new Set<string>();
  for (const folder of [".", ...foldersEntered(commands)]) {
    for (const named of namedIn(script.redirected, commands, look)) {
      const glob = from(folder, named.glob);
      const id = `${named.tool} ${named.isInGit} ${glob}`;
      if (seen.has(id)) continue;
      seen.add(id);
      yield { ...named, glob, path: asWritten(glob) };
      for await (const path of matchesOf(glob, workspace, look)) {
        if (!look()) return;
        yield { tool: named.tool, glob, path };
      }
    }
  }
}

function* namedIn(redirected: Named[], commands: SimpleCommand[], look: () => boolean): Generator<Named> {
  function* choicesOf(glob = ""): Generator<string> {
    for (const choice of glob && glob.length <= LONGEST_PATH ? withoutBraces(glob) : []) {
      if (!look()) return;
      yield choice;
    }
  }
  for (const { glob: target, tool } of redirected) for (const glob of choicesOf(target)) yield { glob, tool };
  for (const { words } of commands) {
    const program = programOf(words[0]);
    if (PRINTERS.test(program)) continue;
    let isAfterDashes = false;
    for (const word of words.slice(1)) {
      for (const glob of choicesOf(word.glob)) {
        if (EXCLUSION.test(glob)) continue;
        yield { glob, tool: "read", isInGit: program === "git" && isAfterDashes };
        // A word with a space is more likely a message or a program than an option.
        const mayBeInGit = program === "git" && !/\s/.test(glob);
        for (const { 0: mark, index } of glob.matchAll(BEFORE_A_PATH)) {
          const rest = glob.slice(index + mark.length);
          if (rest && look()) yield { glob: rest, tool: "read", isInGit: mayBeInGit && mark === ":" };
        }
      }
      isAfterDashes ||= word.value === "--";
    }
  }
}

const from = (folder: string, glob: string): string =>
  folder === "." || isAbsolute(glob) || /^~(\/|$)/.test(glob) ? glob : posix.join(folder, glob);

/** Where each `cd` or `-C` may lead: on from the `cd` before it, or from the workspace, as after a subshell. */
function foldersEntered(commands: SimpleCommand[]): string[] {
  const folders = new Set<string>();
  let current = ".";
  for (const { words } of commands) {
    const isCd = words.length > 1 && /^(cd|pushd)$/.test(programOf(words[0]));
    const target = (isCd ? words.at(-1) : words.find((_, at) => words[at - 1]?.value === "-C"))?.glob;
    if (!target) continue;
    folders.add(from(current, target)).add(target);
    if (isCd) current = from(current, target);
    if (folders.size >= MOST_FOLDERS) break;
  }
  return [...folders];
}
