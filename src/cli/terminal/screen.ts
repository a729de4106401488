import type { FileChange } from "../../tools/builtins/types.ts";
import type { Colour } from "./colour.ts";

/** What is being typed. `cursor` is an index into `text`. */
export interface InputView {
  prompt: string;
  text: string;
  cursor: number;
}

/** Where a run is shown. Only a live terminal has more than lines. */
export interface Screen {
  /** A line of progress, on stderr. */
  line(text: string, colour?: Colour): void;
  live?: LiveParts;
}

export interface LiveParts {
  /** More of the answer, for stdout. */
  stream(delta: string): void;
  /** Leaves what was streamed where it is. */
  keep(): void;
  /** Erases what was streamed, or disowns it where some has gone out of reach. */
  takeBack(): void;
  /** A line that is redrawn until it is replaced. */
  status(describe: (() => string) | undefined): void;
  /** More of a command's output, whose last lines show as it runs. */
  output(text: string): void;
  /** Leaves those lines on the screen. */
  endOutput(): void;
  change(change: FileChange): void;
  input(view: InputView | undefined): void;
}
