// The narrowest rules that are of use to a person who says "always".
import { posix } from "node:path";
import { literalPath } from "./paths.ts";
import { parseScript, type SimpleCommand } from "./shell.ts";
import { isKnown } from "./words.ts";

/** Commands that do the same kind of thing whatever follows. Any other is allowed only as it is written. */
const ANY_ARGUMENTS = new RegExp(
  `^(${[
    "ls|cat|echo|pwd|head|tail|wc|grep|diff|which|mkdir",
    "(npx |python3? -m )?(pytest|vitest|jest|tsc|eslint|mypy|unittest)",
    "(npm|pnpm|yarn|bun) (test|run [\\w:.][\\w:.-]*)",
    "(cargo|go|dotnet|make|mvn|gradle) (test|build|check|lint|vet|clippy)",
    "git (status|diff|log|show|blame|add|commit)",
  ].join("|")})(?= |$)`,
);

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function rulesForCommand(source: string): string[] {
  const { isPlain, commands } = parseScript(source);
  const patterns = isPlain ? commands.map(patternFor) : [];
  const isGeneral = patterns.length > 0 && !patterns.includes(undefined);
  return [...new Set(isGeneral ? patterns : [source.trim()])].map((pattern) => `exec(${pattern})`);
}

function patternFor({ assignments, words, wordsToInner = 0 }: SimpleCommand): string | undefined {
  if (assignments.length > 0 || !words.every(isKnown)) return undefined;
  const line = words.map(({ value }) => quoted(value)).join(" ");
  const start = ANY_ARGUMENTS.exec(line)?.[0];
  return start && start.split(" ").length >= wordsToInner ? `${start} *` : line;
}

/** The files beside it, or only itself at the top and in hidden folders, where files hold settings. */
export function ruleForFile(tool: string, name: string): string {
  const folder = posix.dirname(name);
  return /(^|\/)\./.test(`${folder}/${posix.basename(name)}`)
    ? `${tool}(./${literalPath(name)})`
    : `${tool}(${literalPath(folder)}/*)`;
}
