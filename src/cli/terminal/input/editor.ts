import { createInterface, type Key } from "node:readline";
import { PassThrough } from "node:stream";

/** readline knows only one line, so a character that nobody types stands in for a line break. */
const BREAK = "\uf8fe";

/** A text that is being typed. readline gives it the usual keys, and draws nothing. */
export class Editor {
  readonly #line = createInterface({ input: new PassThrough(), terminal: true, historySize: 0 });
  /** Oldest first. */
  readonly #history: string[];
  #recalled: { index: number; draft: string } | undefined;
  /** readline measures the whole line at each insertion, so a paste goes in as one. */
  #pending = "";

  constructor(history: string[] = []) {
    this.#history = history;
  }

  get text(): string {
    this.#flush();
    return this.#line.line.replaceAll(BREAK, "\n");
  }

  get cursor(): number {
    this.#flush();
    return this.#line.cursor;
  }

  insert(text: string): void {
    this.#pending += text.replaceAll("\n", BREAK);
  }

  press(key: Key): void {
    this.#flush();
    if (key.name === "up" || (key.ctrl && key.name === "p")) this.#recall(-1);
    else if (key.name === "down" || (key.ctrl && key.name === "n")) this.#recall(1);
    else this.#line.write(null, key);
  }

  /** Empties the editor, and remembers what it held. */
  take(): string {
    const { text } = this;
    this.#replace("");
    this.#recalled = undefined;
    if (text.trim() !== "" && text !== this.#history.at(-1)) this.#history.push(text);
    return text;
  }

  #recall(step: number): void {
    const { index: from, draft } = this.#recalled ?? { index: this.#history.length, draft: this.text };
    const index = Math.max(0, from + step);
    this.#recalled = index < this.#history.length ? { index, draft } : undefined;
    this.#replace(this.#history[index] ?? draft);
  }

  #replace(text: string): void {
    for (const name of ["e", "u"]) this.#line.write(null, { ctrl: true, name });
    this.insert(text);
  }

  #flush(): void {
    if (this.#pending) this.#line.write(this.#pending);
    this.#pending = "";
  }
}
