// How much of a terminal a text takes. It loads Unicode tables, so only a live terminal and a table import it.
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { headOf } from "../../core/text.ts";

export const widthOf = (text: string): number => stringWidth(text);

/** The rows that a terminal would cut a line into. */
export function rowsOf(line: string, columns: number): string[] {
  const spaced = line.replaceAll("\t", "    ");
  if (!spaced.includes("\n") && widthOf(spaced) <= columns) return [spaced];
  return wrapAnsi(spaced, columns, { hard: true, wordWrap: false, trim: false }).split("\n");
}

/** Prose, broken between words. A word that is too long stays whole, so that a path or a URL can be copied. */
export function wrapWords(text: string, columns: number): string[] {
  return text.split("\n").flatMap((line) => (widthOf(line) <= columns ? line : wrapAnsi(line, columns).split("\n")));
}

/** The start of a line of plain text that fits in `columns`. */
export function fit(line: string, columns: number): string {
  const start = headOf(line, columns * 8).replaceAll("\t", "    ");
  return widthOf(start) <= columns ? start : `${rowsOf(start, Math.max(2, columns - 1))[0]}…`;
}
