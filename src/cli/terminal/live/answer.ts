import { redact } from "../../output.ts";
import { ControlFilter } from "../controls.ts";
import { rowsOf } from "../width.ts";
import { markdownBlocks } from "./markdown.ts";

/** One attempt's text as it streams. It can be taken back for as long as it fits on the screen. */
export class Answer {
  readonly #filter = new ControlFilter();
  #text = "";
  /** Whether some of it has been written for good. */
  hasScrolled = false;

  get isEmpty(): boolean {
    return this.#text === "";
  }

  add(delta: string): void {
    const text = this.#text + this.#filter.push(delta);
    this.#text = this.#text === "" && !this.hasScrolled ? text.replace(/^\n+/, "") : text;
  }

  /** Gives up whole blocks from the top until the rest fits. Of one block that is too tall, the end shows. */
  layOut(columns: number, height: number): { done: string[]; rows: string[] } {
    this.#text = redact(this.#text);
    const blocks = markdownBlocks(this.#text, columns);
    const rowsIn = (lines: string[]): string[] => lines.slice(-height - 1).flatMap((line) => rowsOf(line, columns));
    const heights = blocks.map(({ lines }) => rowsIn(lines).length);
    let total = heights.reduce((sum, rows) => sum + rows, 0);
    // The last two may yet turn out to be one, as a list does after an empty line.
    let given = 0;
    while (total > height && given < blocks.length - 2) total -= heights[given++] ?? 0;
    const done = blocks.splice(0, given);
    this.#text = this.#text.slice(done.reduce((sum, { length }) => sum + length, 0));
    this.hasScrolled ||= given > 0;
    const rows = rowsIn(withoutEmptyEnd(blocks.flatMap(({ lines }) => lines)));
    return { done: done.flatMap(({ lines }) => lines), rows: rows.slice(-height) };
  }

  rest(columns: number): string[] {
    return withoutEmptyEnd(markdownBlocks(redact(this.#text), columns).flatMap(({ lines }) => lines));
  }
}

function withoutEmptyEnd(lines: string[]): string[] {
  return lines.slice(0, lines.findLastIndex((line) => line !== "") + 1);
}
