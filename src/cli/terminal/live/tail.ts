import { headOf } from "../../../core/text.ts";
import { paint } from "../colour.ts";
import { ControlFilter } from "../controls.ts";
import { count } from "../format.ts";
import { fit } from "../width.ts";

const LINES = 8;
const LINE_CHARS = 1000;

/** The last lines of a command's output, in bounded memory. */
export class Tail {
  readonly #filter = new ControlFilter();
  /** The last is not finished. */
  #lines = [""];
  #dropped = 0;
  #isReturning = false;

  add(text: string): void {
    const pieces = text.split("\n");
    const skipped = Math.max(0, pieces.length - LINES - 1);
    if (skipped > 0) {
      this.#dropped += this.#lines.length - 1 + skipped;
      this.#lines = [""];
    }
    for (const [index, piece] of pieces.slice(skipped).entries()) {
      if (index > 0) {
        this.#filter.push("\n");
        this.#lines.push("");
      }
      this.#extendLine(piece);
    }
    this.#dropped += this.#lines.splice(0, this.#lines.length - LINES - 1).length;
  }

  rows(columns: number): string[] {
    const lines = this.#lines.at(-1) === "" ? this.#lines.slice(0, -1) : this.#lines;
    const above = this.#dropped > 0 ? [`… ${count(this.#dropped, "earlier line")}`] : [];
    return [...above, ...lines].map((line) => paint("dim", fit(`  │ ${line}`, columns)));
  }

  /** A progress bar returns to the start of its line, and writes over it. */
  #extendLine(piece: string): void {
    for (const [index, part] of piece.split("\r").entries()) {
      this.#isReturning ||= index > 0;
      const clean = this.#filter.push(headOf(part, LINE_CHARS));
      if (clean === "") continue;
      const old = this.#lines.pop() ?? "";
      this.#lines.push(headOf(this.#isReturning ? clean : old + clean, LINE_CHARS));
      this.#isReturning = false;
    }
  }
}
