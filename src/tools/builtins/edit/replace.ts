// Finds `oldText` as written, or else as it looks. The first reading that finds anything decides.
import { headOf, tailOf } from "../../../core/text.ts";
import { type TextFormat, withLineEnds } from "../text-format.ts";
import { APPEARANCE, type Folded, fold, LINE_ENDS } from "./fold.ts";

export interface Edit {
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

/** Without `text`, `oldText` is missing or occurs more than once. */
export type Outcome = { count: number } | { count: number; text: string; allowance?: string };

interface Reading extends Edit {
  file: Folded;
  /** In what the file may differ from `oldText`. */
  allowance?: string;
}

const TAB_WIDTHS = [4, 2, 8];

function* readingsOf(text: string, given: Edit): Generator<Reading> {
  const edit = { oldText: withLineEnds(given.oldText, "\n"), newText: withLineEnds(given.newText, "\n") };
  yield { ...edit, file: fold(text, LINE_ENDS) };
  const file = fold(text, APPEARANCE);
  yield { ...edit, file, allowance: "quotes, dashes, spaces or invisible characters" };
  for (const spaces of TAB_WIDTHS.map((width) => " ".repeat(width))) {
    const [from, to] = /^\t/m.test(edit.oldText) ? ["\t", spaces] : [spaces, "\t"];
    const indent = (lines: string): string => lines.replace(/^[ \t]+/gm, (margin) => margin.replaceAll(from, to));
    const [oldText, newText] = [indent(edit.oldText), indent(edit.newText)];
    if (oldText !== edit.oldText)
      yield { oldText, newText, file, allowance: "tabs for spaces, so newText was indented likewise" };
  }
}

export function replaceText(text: string, edit: Edit, lineEnd: TextFormat["lineEnd"]): Outcome {
  for (const reading of readingsOf(text, edit)) {
    const { file, oldText, allowance } = reading;
    const wanted = allowance ? fold(oldText, APPEARANCE).text : oldText;
    if (allowance && wanted.trim() === "") break;
    // A guess at the indentation must account for all of it.
    const fits = (at: number): boolean =>
      !allowance || !/^[ \t]/.test(wanted) || !/[ \t]/.test(file.text.charAt(at - 1));
    const places = placesOf(wanted, file.text, edit.replaceAll ? wanted.length : 1).filter(fits);
    if (places.length === 0) continue;
    if (places.length > 1 && !edit.replaceAll) return { count: places.length };

    let [changed, done] = ["", 0];
    for (const at of places) {
      const [start, end] = [file.originOf(at), file.originOf(at + wanted.length)];
      const found = text.slice(start, end);
      changed +=
        text.slice(done, start) + withLineEnds(allowance ? keepingUnchanged(found, reading) : reading.newText, lineEnd);
      done = end;
    }
    return { count: places.length, text: changed + text.slice(done), allowance };
  }
  return { count: 0 };
}

function placesOf(wanted: string, text: string, step: number): number[] {
  const places: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; ) {
    // One overlap shows that the text is ambiguous. Counting them all could take the square of the file's length.
    at = text.indexOf(wanted, at + (places.push(at) > 1 ? wanted.length : step));
  }
  return places;
}

/** `newText`, with the file's own characters wherever the model meant to change nothing. */
function keepingUnchanged(found: string, { oldText, newText }: Edit): string {
  const own = withLineEnds(found, "\n");
  const ownLines = own.split("\n");
  const oldLines = oldText.split("\n");
  const newLines = newText.split("\n");
  const byOld = new Map(oldLines.map((line, index) => [line, ownLines[index] ?? line]));
  const firstChanged = newLines.findIndex((line, index) => line !== oldLines[index]);
  return newLines
    .map((line, index) => {
      // Lines pair up from the top until the first change, and from the bottom after it.
      const pair = firstChanged < 0 || index <= firstChanged ? index : index + oldLines.length - newLines.length;
      const [oldLine, ownLine] = [oldLines[pair], ownLines[pair]];
      if (oldLine === line) return ownLine ?? line;
      return (
        byOld.get(line) ?? (oldLine === undefined || ownLine === undefined ? line : withOwnEnds(ownLine, oldLine, line))
      );
    })
    .join("\n");
}

/** The start and the end that the old and the new line share are taken from the file. */
function withOwnEnds(own: string, old: string, line: string): string {
  const most = Math.min(old.length, line.length);
  let [before, after] = [0, 0];
  while (before < most && old[before] === line[before]) before++;
  while (after < most - before && old.at(-1 - after) === line.at(-1 - after)) after++;
  const [head, tail] = [headOf(line, before), tailOf(line, after)];
  const plain = (text: string): string => fold(text, APPEARANCE).text;
  const folded = fold(own, APPEARANCE);
  const end = folded.originOf(Math.max(0, plain(old).length - plain(tail).length));
  const merged =
    own.slice(0, folded.originOf(plain(head).length)) +
    line.slice(head.length, line.length - tail.length) +
    (tail === "" ? "" : own.slice(end));
  // A cut inside something that folds, such as "…", would not give what was asked for.
  return plain(`${merged}\n`) === plain(`${line}\n`) ? merged : line;
}
