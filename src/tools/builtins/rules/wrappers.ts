// Programs whose arguments are another command.
import { ANY_WORDS, isKnown, programOf, type ShellWord } from "./words.ts";

export interface Inner {
  /** The commands that it may start. */
  commands: ShellWord[][];
  /** The text that it may give a shell. `undefined` is text that cannot be seen. */
  scripts: (string | undefined)[];
  wordsToInner: number;
}

const names = (list: string): Set<string> => new Set(list.split(" "));

/** Options, and then a command. Each has options of its own, so more than one word may be where the command starts. */
const PREFIXES = names(
  "env sudo doas nohup nice ionice chrt taskset timeout time command builtin exec setsid stdbuf unbuffer xargs " +
    "parallel flock chroot unshare nsenter strace ltrace busybox caffeinate npx bunx watch",
);
/** Other words can stand before their command. */
const LOOSE = names("find flock chroot taskset parallel");
const SHELLS = names("sh bash dash zsh ksh ash fish su runuser script");
/** Their arguments, joined, are a script. */
const EVALUATORS = names("eval watch");
/** They keep an argument, to run it later as a script. */
const KEEPERS = names("trap alias");
const FIND_ACTION = /^-(exec|execdir|ok|okdir)$/;
const SCRIPT_OPTION = /^(-[a-zA-Z]*c[a-zA-Z]*|--command)$/;
const STDIN = /^(-|\/dev\/stdin|\/dev\/fd\/\d+|\/proc\/self\/fd\/\d+)$/;
/** An option, a variable or an amount. */
const NOT_A_PROGRAM = /^([-+]|\w+=|[\d.]+[smhd]?$|\{\}$)/;
const MOST_STARTS = 32;

const textOf = (word: ShellWord): string | undefined => (isKnown(word) ? word.value : undefined);

export function innerOf(words: ShellWord[]): Inner | undefined {
  const starts = startsOf(words);
  const commands = starts.slice(0, MOST_STARTS).map((start) => words.slice(start));
  const scripts = [words, ...commands].flatMap(scriptsOf);
  if (starts.length > MOST_STARTS) scripts.push(undefined);
  if (commands.length === 0 && scripts.length === 0) return undefined;

  // These add words of their own, from their input or from the disk.
  const fills = words.some((word) => /^(find|xargs|parallel)$/.test(programOf(word)));
  const filled = (command: ShellWord[]): ShellWord[] => [
    ...command.map((word) => (word.value.includes("{}") ? { ...word, known: word.known.split("{}")[0] ?? "" } : word)),
    ANY_WORDS,
  ];
  return {
    commands: fills ? commands.map(filled) : commands,
    scripts,
    wordsToInner: scripts.length > 0 ? words.length : (starts[0] ?? 0) + 1,
  };
}

function startsOf(words: ShellWord[]): number[] {
  const program = programOf(words[0]);
  if (program === "find") return words.flatMap((_, at) => (FIND_ACTION.test(words[at - 1]?.value ?? "") ? at : []));
  // `command -v x` only looks a name up.
  if (!PREFIXES.has(program) || (program === "command" && /^-[vV]$/.test(words[1]?.value ?? ""))) return [];

  const starts: number[] = [];
  let isLoose = false;
  for (const [at, word] of words.entries()) {
    isLoose ||= LOOSE.has(programOf(word));
    if (at === 0 || NOT_A_PROGRAM.test(word.value)) continue;
    starts.push(at);
    // After an option, the word may be only that option's value.
    if (!isLoose && !PREFIXES.has(programOf(word)) && !words[at - 1]?.value.startsWith("-")) break;
  }
  return starts;
}

function scriptsOf([first, ...args]: ShellWord[]): (string | undefined)[] {
  const program = programOf(first);
  const operands = args.filter(({ value }) => !/^[-+]./.test(value));
  if (EVALUATORS.has(program)) return [args.every(isKnown) ? args.map(textOf).join(" ") : undefined];
  if (KEEPERS.has(program)) return operands.map((word) => textOf(word)?.replace(/^[\w.-]+=/, ""));
  if (program === "env" && args.some(({ value }) => /^(-[a-zA-Z]*S|--split-string)/.test(value))) return [undefined];
  const isShell = SHELLS.has(program);
  if ((isShell || program === "flock" || program === "npx") && args.some(({ value }) => SCRIPT_OPTION.test(value))) {
    return operands.length > 0 ? operands.map(textOf) : [undefined];
  }
  if (!isShell && program !== "source" && program !== ".") return [];
  // A script in a file is a program like any other. One that comes through a pipe cannot be seen.
  const [file] = operands;
  const isPiped = !file || !isKnown(file) || STDIN.test(file.value) || args.some(({ value }) => value === "-s");
  return isPiped && args[0]?.value !== "--version" ? [undefined] : [];
}
