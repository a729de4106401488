import { beforeOtherWrites, type Channel, draw } from "../../output.ts";

export interface Cursor {
  row: number;
  column: number;
}

function vertical(rows: number): string {
  if (rows === 0) return "";
  return rows < 0 ? `\x1b[${-rows}A` : `\x1b[${rows}B`;
}

/** The rows at the foot of the terminal that can still be redrawn. Only those that have changed are. */
export class Region {
  readonly #channel: Channel;
  #rows = [""];
  #cursor: Cursor = { row: 0, column: 0 };
  /** Other code has left the cursor in the middle of a line of its own. */
  #isMidLine = false;

  constructor(channel: Channel) {
    this.#channel = channel;
    beforeOtherWrites((text) => {
      this.paint([], []);
      this.#isMidLine = !text.endsWith("\n");
    });
  }

  get columns(): number {
    return process[this.#channel].columns || 80;
  }

  get height(): number {
    return process[this.#channel].rows || 24;
  }

  /** Writes `done` for good, and `rows` below it. Each row must fit, and all of them together the height. */
  paint(done: readonly string[], rows: readonly string[], cursor?: Cursor): void {
    const shown = cursor ? [...rows] : [...rows, ""];
    const place = cursor ?? { row: rows.length, column: 0 };
    const next = [...done, ...shown];
    let same = 0;
    while (same < next.length && next[same] === this.#rows[same]) same++;
    const isUnchanged = done.length === 0 && same === next.length && same === this.#rows.length;
    if (isUnchanged && place.row === this.#cursor.row && place.column === this.#cursor.column) return;

    const from = Math.min(same, this.#rows.length - 1, next.length - 1);
    const erase = `${this.#isMidLine ? "\n" : ""}\r${vertical(from - this.#cursor.row)}\x1b[J`;
    const back = cursor
      ? `\r${vertical(place.row - shown.length + 1)}${place.column ? `\x1b[${place.column}C` : ""}`
      : "";
    draw(this.#channel, erase + next.slice(from).join("\n") + back);
    this.#rows = shown;
    this.#cursor = place;
    this.#isMidLine = false;
  }
}
