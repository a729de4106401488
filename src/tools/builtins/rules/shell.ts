// Takes a command line apart into the programs that it would run.
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import { globOfText, literalGlob } from "./globs.ts";
import { ANY_WORDS, type ShellWord } from "./words.ts";
import { innerOf } from "./wrappers.ts";

export interface SimpleCommand {
  /** The variables that are set before the program, as written. */
  assignments: string[];
  words: ShellWord[];
  /** For a program that starts another, how many of its words it takes to name that one. */
  wordsToInner?: number;
}

export interface Script {
  /** As written, substitutions included. */
  commands: SimpleCommand[];
  /** What those may start in their turn, as `sudo`, `xargs` and `sh -c` do. */
  inner: SimpleCommand[];
  redirected: { glob: string; tool: "read" | "write" }[];
  /** Whether `commands` is all that it does: no substitution, no redirection to a file, no function and so on. */
  isPlain: boolean;
}

const UNKNOWN: SimpleCommand = { assignments: [], words: [ANY_WORDS] };
const DEEPEST = 4;
const LONGEST = 256 * 1024;

const FIXED_PARTS = ["Literal", "SingleQuoted", "AnsiCQuoted", "Glob"];
const PLAIN_NODES = new Set([
  ...["Script", "Statement", "AndOr", "Pipeline", "Negation", "Time", "Subshell", "BraceGroup", "CompoundList"],
  ...["If", "Elif", "While", "Command", "Assignment", "Word", "DoubleQuoted", "SimpleExpansion", "BraceExpansion"],
  ...["Redirected", "Redirect", "FileDescriptor", "HereString", "HereDocDelimiter", "HereDocBody", ...FIXED_PARTS],
]);
/** The shell evaluates these, and runs a substitution that it finds in a variable's value or in quoted text. */
const EVALUATING_NODES = new Set(["ArithmeticExpansion", "ArithmeticCommand", "ArithmeticFor", "TestCommand"]);
const EVALUATING_BUILTINS = /^(printf|test|\[|read|mapfile|readarray|declare|typeset|local|export|let|unset|wait)$/;
const QUOTED_SUBSTITUTION = /\$\(|`/;
/** The expansions whose value is plain without running anything. */
const HOME = /^\$(HOME|\{HOME\})$/;
const HERE = /^\$(PWD|\{PWD\}|\(pwd\))$/;
const NOT_A_FILE = /^\/dev\/(null|stdout|stderr)$/;

export function parseScript(source: string, depth = 0): Script {
  const script: Script = { commands: [], inner: [], redirected: [], isPlain: true };
  let quotesSubstitution = false;
  let evaluates = false;
  function giveUp(): void {
    script.isPlain = false;
    script.inner.push(UNKNOWN);
  }
  function visit(node: SyntaxNode): void {
    if (node.type === "Script" && node.errors?.length) giveUp();
    if (node.type === "Redirect") addRedirect(script, node);
    if (node.type === "Command") addCommand(script, node, depth);
    if (!isPlainNode(node)) script.isPlain = false;
    if (node.type === "Word") quotesSubstitution ||= QUOTED_SUBSTITUTION.test(fixedText(node));
    evaluates ||= isEvaluating(node);
    forEachChild(node, visit);
  }
  // `cmd.exe` has a grammar of its own, and shares only plain words with this one.
  const isForeign = process.platform === "win32" && /[^\w ./:=@+-]/.test(source);
  try {
    if (isForeign || depth > DEEPEST || source.length > LONGEST) giveUp();
    else visit(parse(source));
  } catch {
    giveUp();
  }
  if (evaluates && quotesSubstitution) giveUp();
  return script;
}

function isPlainNode(node: SyntaxNode): boolean {
  if (node.type === "ParameterExpansion") return /^\$\{\w+\}$/.test(node.text);
  if (node.type === "HereDoc") return node.closing !== undefined;
  return PLAIN_NODES.has(node.type);
}

function isEvaluating(node: SyntaxNode): boolean {
  if (node.type === "Command") return EVALUATING_BUILTINS.test(node.name?.value ?? "");
  if (node.type === "Assignment") return node.index !== undefined;
  return EVALUATING_NODES.has(node.type) || (node.type === "ParameterExpansion" && !isPlainNode(node));
}

/** The pieces of a word, in order: their text, or `undefined` where the shell fills something in. */
function piecesOf(node: SyntaxNode): (string | undefined)[] {
  if (node.type === "Word") return node.parts?.flatMap(piecesOf) ?? [node.value];
  if (node.type === "DoubleQuoted") return node.parts.flatMap(piecesOf);
  return [FIXED_PARTS.includes(node.type) && "value" in node ? String(node.value) : undefined];
}

const fixedText = (node: SyntaxNode): string => piecesOf(node).join("");

function globOf(node: SyntaxNode): string {
  if (node.type === "Word") return node.parts?.map(globOf).join("") ?? literalGlob(node.value);
  if (node.type === "DoubleQuoted") return node.parts.map(globOf).join("");
  if (node.type === "Glob" || node.type === "BraceExpansion") return globOfText(node.text);
  const text = "text" in node ? node.text : "";
  if (HOME.test(text)) return "~";
  return HERE.test(text) ? "." : literalGlob(piecesOf(node)[0] ?? text);
}

function wordOf(node: Command["args"][number]): ShellWord {
  if (node.type === "Assignment") {
    const { value, known } = node.value.type === "Word" ? wordOf(node.value) : { value: "(…)", known: "" };
    return { value: `${node.name}=${value}`, known: `${node.name}=${known}` };
  }
  const pieces = piecesOf(node);
  const open = pieces.indexOf(undefined);
  return { value: node.value, known: open < 0 ? node.value : pieces.slice(0, open).join(""), glob: globOf(node) };
}

function addRedirect(script: Script, { operator, target }: Redirect): void {
  const path = target?.value ?? "";
  if (NOT_A_FILE.test(path) || (operator.endsWith("&") && /^(\d+-?|-)$/.test(path))) return;
  script.isPlain = false;
  script.redirected.push({ glob: target ? globOf(target) : "", tool: operator === "<" ? "read" : "write" });
}

function addCommand(script: Script, node: Command, depth: number): void {
  const assignments = node.prefix.flatMap((item) => (item.type === "Assignment" ? item.text : []));
  const words = [...(node.name ? [node.name] : []), ...node.args].map(wordOf);
  const [program] = words;
  // A pattern in the program's place is filled in from the disk.
  if (program && node.name?.parts?.some(({ type }) => type === "Glob")) program.known = "";
  if (program && /\s/.test(program.value)) script.isPlain = false;

  const inner = innerOf(words);
  script.commands.push({ assignments, words, wordsToInner: inner?.wordsToInner });
  for (const started of inner?.commands ?? []) script.inner.push({ assignments: [], words: started });
  for (const source of inner?.scripts ?? []) {
    const nested = source === undefined ? undefined : parseScript(source, depth + 1);
    script.inner = script.inner.concat(nested ? [...nested.commands, ...nested.inner] : UNKNOWN);
    script.redirected = script.redirected.concat(nested?.redirected ?? []);
  }
}
