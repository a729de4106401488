import { headOf, tailOf } from "../../core/text.ts";

export interface PageRequest {
  /** Lines and columns count from 1. */
  offset?: number;
  column?: number;
  limit?: number;
}

type Pieces = AsyncIterable<string> | Iterable<string>;

/** Room for the closing notice. */
const NOTICE_CHARS = 120;

/** One page of a text that comes in pieces, in at most `maxChars`. Holds no more than a page and a piece. */
export async function readPage(pieces: Pieces, request: PageRequest, maxChars: number): Promise<string> {
  const { column = 1, limit = Infinity } = request;
  const offset = Math.max(1, request.offset ?? 1);
  const room = Math.max(2, maxChars - NOTICE_CHARS);
  const { text, lines } = await textFrom(pieces, offset, column, room + 1);
  if (text === "") {
    if (lines === 0) return "(empty)";
    if (offset > lines) throw new Error(`Offset ${offset} is past the end. The last line is ${lines}.`);
    throw new Error(`Column ${column} is past the end of line ${offset}, which is the last.`);
  }

  let end = 0;
  let given = 0;
  for (; given < limit && end < text.length; given++) {
    const lineEnd = text.indexOf("\n", end) + 1 || text.length;
    if (lineEnd > room) break;
    end = lineEnd;
  }
  if (end === text.length) return text;
  if (given > 0) {
    const next = offset + given;
    return `${text.slice(0, end)}\n[Lines ${offset} to ${next - 1}. For more, read with offset ${next}.]`;
  }
  const part = headOf(text, room);
  return `${part}\n\n[Line ${offset} goes on. For more, read with offset ${offset} and column ${column + part.length}.]`;
}

/** At least `length` characters from a place on, or all that there are. `lines` counts the lines begun before it. */
async function textFrom(
  pieces: Pieces,
  offset: number,
  column: number,
  length: number,
): Promise<{ text: string; lines: number }> {
  let text = "";
  let line = 1;
  let lines = 0;
  let columnsToSkip = column - 1;
  for await (const piece of pieces) {
    let at = 0;
    while (at < piece.length && (line < offset || columnsToSkip > 0)) {
      lines = line;
      const newline = piece.indexOf("\n", at);
      if (line < offset) {
        at = newline + 1 || piece.length;
        if (newline >= 0) line++;
      } else {
        const skipped = Math.min(columnsToSkip, (newline < 0 ? piece.length : newline) - at);
        columnsToSkip = newline < 0 ? columnsToSkip - skipped : 0;
        at += skipped;
      }
    }
    text += tailOf(piece, piece.length - at);
    if (text.length >= length) break;
  }
  return { text, lines };
}
