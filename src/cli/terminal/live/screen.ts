// Finished lines scroll up. Below them stand the answer so far, a command's output, the status and what is being typed.
import { headOf, tailOf } from "../../../core/text.ts";
import type { FileChange } from "../../../tools/builtins/types.ts";
import { redact, write } from "../../output.ts";
import { type Colour, isLive, paint } from "../colour.ts";
import { diffLines } from "../diff.ts";
import { count } from "../format.ts";
import type { InputView, LiveParts, Screen } from "../screen.ts";
import { fit, rowsOf, widthOf } from "../width.ts";
import { Answer } from "./answer.ts";
import { type Cursor, Region } from "./region.ts";
import { Tail } from "./tail.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPIN_MS = 100;
const FRAME_MS = 30;
const MOST_DIFF_LINES = 40;

export class LiveScreen implements Screen, LiveParts {
  readonly live: LiveParts = this;
  /** When stderr goes elsewhere, the terminal has only the answer. */
  readonly #showsProgress = isLive("stderr");
  readonly #region = new Region(this.#showsProgress ? "stderr" : "stdout");
  #answer = new Answer();
  #tail = new Tail();
  #status: (() => string) | undefined;
  #input: InputView | undefined;
  #nextFrame: { timer: NodeJS.Timeout; at: number } | undefined;

  line(text: string, colour: Colour = "plain"): void {
    if (this.#showsProgress) this.#paint(paint(colour, redact(text)).split("\n"));
    else write("stderr", `${paint(colour, text)}\n`);
  }

  stream(delta: string): void {
    const isFirst = this.#answer.isEmpty;
    this.#answer.add(delta);
    if (isFirst) this.#paint();
    else this.#paintIn(FRAME_MS);
  }

  keep(): void {
    const lines = this.#answer.rest(this.#region.columns);
    this.#answer = new Answer();
    this.#paint(lines);
  }

  takeBack(): void {
    const { hasScrolled } = this.#answer;
    this.#answer = new Answer();
    this.#paint();
    if (hasScrolled) this.line("(The unfinished text above was discarded.)", "dim");
  }

  status(describe: (() => string) | undefined): void {
    if (!this.#showsProgress) return;
    this.#status = describe;
    this.#paint();
  }

  output(text: string): void {
    if (!this.#showsProgress) return;
    this.#tail.add(text);
    this.#paintIn(FRAME_MS);
  }

  endOutput(): void {
    const rows = this.#tail.rows(this.#region.columns);
    this.#tail = new Tail();
    this.#paint(rows);
  }

  change(change: FileChange): void {
    if (!this.#showsProgress) return;
    const lines = diffLines(change) ?? [];
    const shown = lines
      .slice(0, MOST_DIFF_LINES)
      .map(([colour, text]) => paint(colour, fit(text, this.#region.columns * 3)));
    const more = lines.length - shown.length;
    this.#paint(more > 0 ? [...shown, paint("dim", `  … ${count(more, "more line")}`)] : shown);
  }

  input(view: InputView | undefined): void {
    this.#input = view;
    this.#paint();
  }

  #paintIn(delayMs: number): void {
    const at = Date.now() + delayMs;
    if (this.#nextFrame && this.#nextFrame.at <= at) return;
    clearTimeout(this.#nextFrame?.timer);
    this.#nextFrame = { at, timer: setTimeout(() => this.#paint(), delayMs).unref() };
  }

  #paint(done: string[] = []): void {
    clearTimeout(this.#nextFrame?.timer);
    this.#nextFrame = undefined;
    const { columns } = this.#region;
    const height = Math.max(2, this.#region.height - 1);
    const input = this.#input && inputRows(this.#input, columns, Math.ceil(height / 2));
    const frame = SPINNER[Math.floor(Date.now() / SPIN_MS) % SPINNER.length];
    const status =
      this.#status && this.#answer.isEmpty
        ? [paint("dim", fit(redact(`${frame} ${this.#status()}`), columns - 1))]
        : [];
    const foot = [...this.#tail.rows(columns), ...status, ...(input?.rows ?? [])];
    const answer = this.#answer.layOut(columns, Math.max(1, height - foot.length));
    const rows = [...answer.rows, ...foot].slice(-height);
    const cursor = input && { ...input.cursor, row: rows.length - input.rows.length + input.cursor.row };
    this.#region.paint([...done, ...answer.done], rows, cursor);
    if (this.#status) this.#paintIn(SPIN_MS);
  }
}

/** At most `height` rows, around the cursor. */
function inputRows(
  { prompt, text, cursor }: InputView,
  columns: number,
  height: number,
): { rows: string[]; cursor: Cursor } {
  const layOut = (typed: string): string[] => rowsOf(prompt + typed.replaceAll("\n", "\n… "), columns);
  const room = columns * height;
  const before = tailOf(text.slice(0, cursor), room);
  // The cursor stands on a cell of its own, which may start a new row.
  const upToCursor = layOut(`${before}_`);
  const all = layOut(`${before}${headOf(text.slice(cursor), room)} `);
  const first = Math.max(0, upToCursor.length - height);
  return {
    rows: all
      .slice(first, first + height)
      .map((row, index) => (first + index === all.length - 1 ? row.slice(0, -1) : row)),
    cursor: { row: upToCursor.length - 1 - first, column: widthOf(upToCursor.at(-1) ?? "_") - 1 },
  };
}
