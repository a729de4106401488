// The paths that the shell makes of a word. In a glob here, a character that is only itself is written as `%2A`.
import { isAbsolute, join } from "node:path";
import picomatch from "picomatch";
import { isWithin } from "../../../core/paths.ts";
import { absolutePath, type Workspace } from "../workspace.ts";

const INNERMOST_BRACES = /\{([^{}]*)\}/;
const SEQUENCE = /^(-?\d+\.\.-?\d+|[a-z]\.\.[a-z])(\.\.-?\d+)?$/i;
const WILDCARD = /[*?[]/;
/** The time to match a name grows with the power of its stars. */
const MOST_STARS = 4;

const encode = (character: string): string => `%${character.charCodeAt(0).toString(16)}`;
const decode = (glob: string, before = ""): string =>
  glob.replace(/%([\da-f]{2})/g, (_, code) => before + String.fromCharCode(Number.parseInt(code, 16)));

/** A glob that matches this text and no other. */
export const literalGlob = (text: string): string => text.replace(/[%*?[\]{},\\]/g, encode);

/** The glob that some of a command's text is, without its quotes. */
export function globOfText(text: string): string {
  return text.replace(/'([^']*)'|"([^"]*)"|\\(.)|%/gs, (all, single, double, escaped) =>
    literalGlob(single ?? double ?? escaped ?? all),
  );
}

/** One glob for each choice in its braces, perhaps more than once. A sequence such as `{1..9}` becomes `*`. */
export function* withoutBraces(glob: string): Generator<string> {
  const open = [glob];
  for (let next = open.pop(); next !== undefined; next = open.pop()) {
    const found = INNERMOST_BRACES.exec(next);
    if (!found) {
      yield next;
      continue;
    }
    const { 0: braces, 1: inside = "", index } = found;
    const choices = inside.includes(",") ? inside.split(",") : [SEQUENCE.test(inside) ? "*" : literalGlob(braces)];
    for (const choice of choices) open.push(next.slice(0, index) + choice + next.slice(index + braces.length));
  }
}

/** What the shell leaves of a glob that matches nothing. */
export const asWritten = (glob: string): string => decode(glob);

/** The paths in the workspace that its wildcards may match. `look` is told of each folder, and may end the search. */
export async function* matchesOf(glob: string, workspace: Workspace, look: () => boolean): AsyncGenerator<string> {
  const { root, cwd, environment } = workspace;
  const isNear = (path: string): boolean => [root, cwd].some((base) => isWithin(base, path) || isWithin(path, base));

  async function* below(folder: string, names: string[]): AsyncGenerator<string> {
    const at = names.findIndex((name) => WILDCARD.test(name));
    const path = join(folder, ...(at < 0 ? names : names.slice(0, at)).map(asWritten));
    if (at < 0) return yield path;
    if (!look()) return;
    const fits = matcherOf(names[at] ?? "");
    for (const { name, kind } of await environment.list(path).catch(() => [])) {
      const isDeadEnd = kind === "file" && at < names.length - 1;
      if (fits(name) && !isDeadEnd && isNear(join(path, name))) yield* below(join(path, name), names.slice(at + 1));
    }
  }

  if (!WILDCARD.test(glob)) return;
  const [first = "", ...rest] = glob.split("/");
  if (isAbsolute(glob) || first === "~") yield* below(absolutePath(workspace, `${first}/`), rest);
  else yield* below(root, [first, ...rest]);
}

function matcherOf(glob: string): (name: string) => boolean {
  const pieces = glob.replace(/[()|+!@^$"]/g, (mark, at) => (glob[at - 1] === "[" ? mark : encode(mark))).split(/\*+/);
  // Leaving out the middle only matches more.
  const kept = pieces.length > MOST_STARS + 1 ? [pieces[0], pieces.at(-1)] : pieces;
  const fits = picomatch(decode(kept.join("*"), "\\"), { dot: true, posix: true, fastpaths: false });
  return (name) => (glob.startsWith(".") || !name.startsWith(".")) && fits(name);
}
