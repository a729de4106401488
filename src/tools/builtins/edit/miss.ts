// Tells the model what the file has where `oldText` was expected.
import { codePointOf } from "../../../core/hidden.ts";
import { headOf } from "../../../core/text.ts";
import { withLineEnds } from "../text-format.ts";
import type { Edit } from "./replace.ts";

const QUOTED_CHARS = 800;
const MOST_LINES_COMPARED = 50_000;

const wordsOf = (line: string): string[] =>
  headOf(line, 500)
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? [];
const squeezed = (text: string): string => text.replace(/\s+/g, "");

export function explainMiss(fileText: string, { oldText, newText }: Edit, path: string): string {
  const [text, wanted] = [withLineEnds(fileText, "\n"), withLineEnds(oldText, "\n")];
  if (text === "") return `oldText is not in ${path}, which is empty. Use write.`;
  const spacing = squeezed(text).includes(squeezed(wanted)) ? ", though text that differs only in spacing is" : "";
  const made = newText.trim().length > 8 && text.includes(newText) ? " newText is there already." : "";
  const opening = `oldText is not in ${path}${spacing}.${made}`;

  const lines = text.split("\n", MOST_LINES_COMPARED);
  const wantedLines = wanted.trim().split("\n");
  const at = closestLine(lines, wantedLines[0] ?? "");
  if (at < 0 && text.length > QUOTED_CHARS) return `${opening} Read the file, and copy the text exactly.`;
  if (at < 0) return `${opening} Copy oldText exactly from the file, which is:\n${text}`;
  const near = headOf(lines.slice(at, at + wantedLines.length).join("\n"), QUOTED_CHARS);
  return `${opening}${oddCharacter(near, wanted)} Copy oldText exactly from the closest text, at line ${at + 1}:\n${near}`;
}

/** The line that has most of the wanted words, if it has half of them. */
function closestLine(lines: string[], wanted: string): number {
  const words = new Set(wordsOf(wanted));
  let [best, bestCount] = [-1, 0];
  for (const [index, line] of lines.entries()) {
    const count = new Set(wordsOf(line).filter((word) => words.has(word))).size;
    if (count > bestCount && count * 2 >= words.size) [best, bestCount] = [index, count];
  }
  return best;
}

/** A letter of another script, or a control character, looks the same when it is quoted. */
function oddCharacter(near: string, wanted: string): string {
  const odd = [...near].find((char) => /[^\n -~]/.test(char) && !wanted.includes(char));
  return odd
    ? ` The file has ${odd === "\t" ? "a tab" : `the character ${codePointOf(odd)}`} there, and oldText does not.`
    : "";
}
