// How much of a terminal a text takes.
const TAB_STOP = 8;
let classes: { zero: RegExp; wide: RegExp } | undefined;

function cellsOf(char: string): number {
  if (char < "\u0300") return 1;
  // Built on first use: Unicode classes are slow to compile, and most runs never need them.
  classes ??= {
    zero: /[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff]/u,
    wide: /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u,
  };
  if (classes.zero.test(char)) return 0;
  return classes.wide.test(char) ? 2 : 1;
}

export function widthOf(text: string): number {
  let width = 0;
  for (const char of text) width += cellsOf(char);
  return width;
}

/** The start of a line that fits in `columns`. */
export function fit(line: string, columns: number): string {
  if (widthOf(line) <= columns) return line;
  let kept = "";
  for (const char of line) {
    if (widthOf(kept + char) >= columns) break;
    kept += char;
  }
  return `${kept}…`;
}

/** How many rows down the cursor moves when `text` is written from the start of a row. */
export function rowsDown(text: string, columns: number): number {
  let rows = 0;
  let column = 0;
  for (const char of text) {
    if (char === "\t") {
      column = Math.max(column, Math.min(columns - 1, column + TAB_STOP - (column % TAB_STOP)));
      continue;
    }
    const cells = char === "\n" ? 0 : cellsOf(char);
    if (char === "\n" || column + cells > columns) {
      rows++;
      column = 0;
    }
    column += cells;
  }
  return rows;
}
