export interface ShellWord {
  /** Without its quotes. */
  value: string;
  /** The start of `value` that no expansion can change. */
  known: string;
  /** The word as a glob, by which to find the files that it names. */
  glob?: string;
}

/** Could be any words at all. */
export const ANY_WORDS: ShellWord = { value: "?", known: "" };

export const isKnown = ({ value, known }: ShellWord): boolean => value === known;

/** `/usr/bin/git` is `git`. */
export const programOf = (word: ShellWord | undefined): string => word?.value.split("/").at(-1) ?? "";

/** The words as one line, as far as they are known. `isOpen` when an expansion follows. */
export function knownLine(words: readonly ShellWord[]): { line: string; isOpen: boolean } {
  const open = words.findIndex((word) => !isKnown(word));
  const known = open < 0 ? words : words.slice(0, open + 1);
  return { line: known.map((word) => word.known).join(" "), isOpen: open >= 0 };
}
