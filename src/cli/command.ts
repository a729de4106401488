import { quoted } from "../config/mistake.ts";
import { KeelsonError } from "../core/errors.ts";
import { nearest } from "../core/nearest.ts";
import { util } from "../core/node.ts";
import { EXIT } from "./exit-codes.ts";
import { print } from "./output.ts";

/** How the person started this program, for the commands that it suggests. `npm start` sets the variable. */
export const PROGRAM: string = process.env.KEELSON_PROGRAM ?? "keelson";

export interface Flag {
  /** What the help calls its value. A flag without one is a switch. */
  value?: string;
  short?: string;
  multiple?: true;
  help: string;
}

export type Flags = Readonly<Record<string, Flag>>;

export type FlagValues<Known extends Flags> = {
  [Name in keyof Known]?: Known[Name] extends { multiple: true }
    ? string[]
    : Known[Name] extends { value: string }
      ? string
      : boolean;
};

export interface CommandSpec<Known extends Flags = Flags> {
  /** What follows the command's name, a line for each form. */
  usage: string[];
  about: string;
  flags: Known;
  /** The most words that it takes beside flags. None by default. */
  maxWords?: number;
  /** Its words are a prompt. */
  takesProse?: true;
  /** Resolves to the exit code. The process then exits, whatever is still open. */
  run(flags: FlagValues<Known>, words: string[]): Promise<number>;
}

export type Command = (name: string, argv: string[]) => Promise<number>;

export function usageError(message: string): KeelsonError {
  return new KeelsonError("usage", message);
}

const HELP: Flags = { help: { short: "h", help: "Show this help" } };

/** A pasted list such as "- fix this" is a prompt, not a row of switches. */
const isProse = (word: string): boolean => /^-[^=\s]*\s/.test(word);

type Token = NonNullable<ReturnType<typeof util.parseArgs>["tokens"]>[number];

/** In `run what does rm -y do`, the switch is one of the prompt's words, and must not approve every call. */
function isAmidProse({ index }: Token, tokens: Token[], argv: string[]): boolean {
  const words = tokens.filter((token) => token.kind === "positional" && /^[^\s-]\S*$/.test(argv[token.index] ?? ""));
  return argv[index] !== "-h" && [-1, 1].every((side) => words.some((word) => Math.sign(word.index - index) === side));
}

function tokensOf(flags: Flags, argv: string[]): Token[] {
  const options = Object.entries(flags).map(([name, { value, short }]) => [
    name,
    { type: value ? "string" : "boolean", ...(short && { short }) },
  ]);
  const args = argv.map((word) => (isProse(word) ? "prose" : word));
  return util.parseArgs({ args, options: Object.fromEntries(options), strict: false, tokens: true }).tokens;
}

function parse(
  command: string,
  known: Flags,
  argv: string[],
  takesProse: boolean,
): { flags: Record<string, unknown>; words: string[] } {
  const flags: Record<string, boolean | string | string[]> = {};
  const words: string[] = [];
  const wrong = (problem: string): KeelsonError => usageError(`${problem} See "keelson ${command} --help".`);
  const tokens = tokensOf(known, argv);
  for (const token of tokens) {
    if (token.kind === "positional") {
      const word = argv[token.index] ?? "";
      const meant = /^[–—]-?([a-z-]+)$/.exec(word)?.[1];
      if (meant && Object.hasOwn(known, meant)) throw wrong(`Write ${word} with two plain hyphens: --${meant}.`);
      words.push(word);
    }
    if (token.kind !== "option") continue;
    const flag = Object.hasOwn(known, token.name) ? known[token.name] : undefined;
    if (!flag) {
      // The config calls these rules `deny`, which as a flag refuses a waiting call.
      const asked = token.name === "deny" ? "forbid" : token.name;
      const meant = asked.length > 1 && nearest(asked, Object.keys(known));
      throw wrong(`Unknown option ${quoted(token.rawName)}.${meant ? ` Did you mean --${meant}?` : ""}`);
    }
    if (!flag.value) {
      if (token.inlineValue) throw wrong(`${token.rawName} takes no value.`);
      if (takesProse && isAmidProse(token, tokens, argv)) {
        throw wrong(`${token.rawName} stands in the middle of the prompt. Put the prompt in quotes.`);
      }
      flags[token.name] = true;
      continue;
    }
    const isAbsent = !token.value || (!token.inlineValue && token.value.startsWith("--"));
    if (isAbsent) throw wrong(`${token.rawName} needs a value: --${token.name} ${flag.value}.`);
    const value = (token.inlineValue ? token.value : argv[token.index + 1]) ?? "";
    flags[token.name] = flag.multiple ? [...((flags[token.name] as string[] | undefined) ?? []), value] : value;
  }
  return { flags, words };
}

export function defineCommand<const Known extends Flags>(spec: CommandSpec<Known>): Command {
  return async (name, argv) => {
    const known = { ...spec.flags, ...HELP };
    const { flags, words } = parse(name, known, argv, spec.takesProse === true);
    if (flags.help) {
      const { helpOf } = await import("./command-help.ts");
      print(helpOf(name, { ...spec, flags: known }));
      return EXIT.completed;
    }
    const extra = words[spec.maxWords ?? 0];
    if (extra !== undefined) throw usageError(`Unexpected ${quoted(extra)}. See "keelson ${name} --help".`);
    return spec.run(flags as FlagValues<Known>, words);
  };
}
