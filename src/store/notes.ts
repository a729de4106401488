import { headOf } from "../core/text.ts";

const GAP = "\n\n";

/** The newest notes that fit, oldest first. A newest note that is too long by itself is cut to fit. */
export function fitNotes(newestFirst: Iterable<string>, maxChars: number): string {
  const kept: string[] = [];
  let length = -GAP.length;
  for (const note of newestFirst) {
    length += GAP.length + note.length;
    if (length > maxChars && kept.length === 0) return headOf(note, maxChars);
    if (length > maxChars) break;
    kept.push(note);
  }
  return kept.reverse().join(GAP);
}
