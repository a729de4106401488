import { type Channel, redact, write } from "../output.ts";
import { ControlFilter, stripControls } from "./controls.ts";
import { fit, rowsDown } from "./width.ts";

const COLOURS = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
const CLEAR_LINE = "\r\x1b[K";
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

export type Colour = keyof typeof COLOURS;

/** Whether the channel is a terminal that can move its cursor. */
export function isLive(channel: Channel): boolean {
  return process[channel].isTTY === true && process.env.TERM !== "dumb";
}

/** `text` without its own control sequences, and in colour where that is wanted. */
export function paint(colour: Colour, text: string, channel: Channel = "stderr"): string {
  const clean = stripControls(text);
  const wanted = colour !== "plain" && !process.env.NO_COLOR && isLive(channel);
  return wanted ? `\x1b[${COLOURS[colour]}m${clean}\x1b[0m` : clean;
}

/** Shares a terminal between the streaming answer on stdout, lines of progress on stderr and one line of status. */
export class Screen {
  #filter = new ControlFilter();
  /** What has been streamed since the last line of progress, and so can still be erased. */
  #draft = "";
  #draftIsWhole = true;
  #spinner: NodeJS.Timeout | undefined;
  #held: string[] | undefined;

  line(text: string, colour: Colour = "plain"): void {
    const painted = `${paint(colour, text)}\n`;
    if (this.#held) return void this.#held.push(painted);
    this.status(undefined);
    if (this.#draft) this.#draftIsWhole = false;
    this.#endDraft();
    write("stderr", painted);
  }

  stream(delta: string): void {
    const clean = redact(this.#filter.push(delta));
    const text = this.#draft ? clean : clean.replace(/^\n+/, "");
    if (!text) return;
    this.status(undefined);
    this.#draft += text;
    write("stdout", text);
  }

  /** Leaves what was streamed where it is. */
  keep(): void {
    this.#endDraft();
    this.#filter = new ControlFilter();
    this.#draftIsWhole = true;
  }

  /** Erases what was streamed, or disowns it where some has gone out of reach. */
  takeBack(): void {
    const rows = rowsDown(this.#draft, process.stdout.columns || 80);
    const inReach = this.#draftIsWhole && rows < (process.stdout.rows || 24);
    if (this.#draft) write("stdout", `\r${rows > 0 ? `\x1b[${rows}A` : ""}\x1b[J`);
    this.#draft = "";
    this.keep();
    if (!inReach) this.line("(The unfinished text above was discarded.)", "dim");
  }

  /** Shows a line that is redrawn until something else is written. */
  status(describe: (() => string) | undefined): void {
    if (this.#spinner) write("stderr", CLEAR_LINE);
    clearInterval(this.#spinner);
    this.#spinner = undefined;
    if (!describe || this.#held || this.#draft || !isLive("stderr")) return;
    let frame = 0;
    const draw = (): void => {
      const line = fit(`${SPINNER[frame++ % SPINNER.length]} ${describe()}`, (process.stderr.columns || 80) - 1);
      write("stderr", CLEAR_LINE + paint("dim", line));
    };
    this.#spinner = setInterval(draw, FRAME_MS).unref();
    draw();
  }

  /** Lends the terminal to `task`. Lines that come meanwhile are written afterwards. */
  async lend<Result>(task: () => Promise<Result>): Promise<Result> {
    this.status(undefined);
    this.keep();
    const held: string[] = [];
    this.#held = held;
    try {
      return await task();
    } finally {
      this.#held = undefined;
      write("stderr", held.join(""));
    }
  }

  #endDraft(): void {
    if (this.#draft && !this.#draft.endsWith("\n")) write("stdout", "\n");
    this.#draft = "";
  }
}
