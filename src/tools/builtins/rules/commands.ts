// What the rules say about a command. To be allowed it must surely match; to be denied it need only seem to.
import { byRule, matchesWildcard, type Rule, ruleOnTool, rulesFor } from "../../../core/permissions.ts";
import type { CallCheck } from "../../types.ts";
import type { Workspace } from "../workspace.ts";
import { judgeFiles } from "./files.ts";
import { parseScript, type Script, type SimpleCommand } from "./shell.ts";
import { isKnown, knownLine, programOf, type ShellWord } from "./words.ts";

const MOST_OPTIONS = 16;

export async function judgeCommand(source: string, workspace: Workspace): Promise<CallCheck | undefined> {
  const { rules } = workspace.permissions;
  const script = parseScript(source);
  const files = await judgeFiles(script, workspace);
  const forms = [...script.commands, ...script.inner].flatMap(({ words }) => formsOf(words)).map(knownLine);
  const find = (verdict: "deny" | "ask", test: typeof matches): Rule | undefined =>
    rulesFor(rules, verdict, "exec").find(({ pattern = "*" }) => forms.some((form) => test(patternOf(pattern), form)));

  const denied = find("deny", matches);
  if (denied) return byRule("deny", denied.text);
  if (files !== "unsure" && files?.verdict === "deny") return files;

  const doubted = find("deny", mayMatch);
  if (doubted) {
    const reason = `Part of the command is known only as it runs, and might be what the rule ${doubted.text} forbids.`;
    return inDoubt(workspace, reason, "Write it out plainly.");
  }
  if (files === "unsure") {
    return inDoubt(workspace, "The command names too many files to check against the rules.", "Name fewer.");
  }
  const asked = find("ask", mayMatch);
  if (asked) return byRule("ask", asked.text);
  const patterns = rulesFor(rules, "allow", "exec").map(({ pattern = "*" }) => pattern);
  // A rule that is the whole command, letter for letter, leaves no part of it unseen.
  const isWrittenOut = patterns.includes(source.trim());
  return files ?? (isWrittenOut || isAllowed(script, patterns) ? { verdict: "allow" } : undefined);
}

function inDoubt(
  { permissions: { rules, approval }, environment }: Workspace,
  reason: string,
  cure: string,
): CallCheck {
  // Where everything is approved unseen, asking would let the command through.
  const isUnseen = approval !== "ask" || environment.isolated || ruleOnTool(rules, "exec")?.verdict === "allow";
  return isUnseen ? { verdict: "deny", reason: `${reason} ${cure}` } : { verdict: "ask", reason };
}

function isAllowed({ isPlain, commands }: Script, patterns: string[]): boolean {
  if (patterns.includes("*")) return true;
  const isCovered = (command: SimpleCommand): boolean =>
    patterns.some((pattern) => covers(patternOf(pattern), command));
  return isPlain && commands.length > 0 && commands.every(isCovered);
}

/** A command is compared without its quotes, so a pattern loses its own. `\*` and a quoted `*` are plain stars. */
function patternOf(pattern: string): string {
  return pattern.replace(/'([^']*)'|"([^"]*)"|\\(.)|\s+/gs, (_, single, double, escaped) =>
    hideStars(single ?? double ?? escaped ?? " "),
  );
}

/** No command holds a null character, so it can stand for a star that is only a star. */
const hideStars = (text: string): string => text.replaceAll("*", "\0");

type Form = ReturnType<typeof knownLine>;

function matches(pattern: string, { line, isOpen }: Form): boolean {
  const text = hideStars(line);
  if (isOpen) return pattern.endsWith("*") && matchesWildcard(pattern, text);
  // `git push *` is also `git push` alone.
  return matchesWildcard(pattern, text) || (pattern.endsWith(" *") && matchesWildcard(pattern, `${text} `));
}

function mayMatch(pattern: string, form: Form): boolean {
  if (!form.isOpen) return matches(pattern, form);
  const [head = "", ...rest] = pattern.split("*");
  const text = hideStars(form.line);
  return head.startsWith(text.trimEnd()) || (rest.length > 0 && text.startsWith(head));
}

function covers(pattern: string, { assignments, words, wordsToInner = 0 }: SimpleCommand): boolean {
  const all = [...assignments.map((value) => ({ value, known: value })), ...words];
  // A `*` stands for arguments, never for the program that variables or another program lead up to.
  const named = all.slice(0, assignments.length + Math.max(wordsToInner, assignments.length > 0 ? 1 : 0));
  const head = pattern.split("*")[0] ?? "";
  return head.length >= named.map(({ value }) => value).join(" ").length && matches(pattern, knownLine(all));
}

/** The command as written, by its program's bare name, and without the options before a subcommand: `git -C . push`. */
function formsOf(words: ShellWord[]): ShellWord[][] {
  const [first, ...args] = words;
  if (!first) return [];
  const program = isKnown(first) ? { value: programOf(first), known: programOf(first) } : first;
  const forms = [words, [program, ...args]];
  const isOption = (at: number): boolean => args[at]?.value.startsWith("-") === true;
  for (let at = 0; at < MOST_OPTIONS && (isOption(at) || isOption(at - 1)); at++) {
    if (at + 1 < args.length) forms.push([program, ...args.slice(at + 1)]);
  }
  return forms;
}
