import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { write } from "../../output.ts";
import { Entries } from "./entries.ts";
import { PASTE_GAP_MS } from "./raw.ts";
import type { Keyboard } from "./types.ts";

/** For a terminal that cannot move its cursor. It does its own editing, and hands over whole lines. */
export class LineKeyboard implements Keyboard {
  readonly #messages = new Entries();
  #answers: Entries | undefined;
  #lines: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  readonly #reader = createInterface({ input: process.stdin, terminal: false })
    .on("line", (line) => this.#add(line))
    .on("close", () => {
      for (const entries of [this.#answers, this.#messages]) entries?.add(undefined);
    });

  read(signal?: AbortSignal): Promise<string | undefined> {
    // During a run the prompt would stand in the way of its lines.
    if (!signal) write("stderr", "> ");
    return this.#messages.next(signal);
  }

  async ask(prompt: string, signal: AbortSignal, show?: () => void): Promise<string | undefined> {
    await delay(PASTE_GAP_MS * 2);
    show?.();
    write("stderr", prompt);
    this.#answers = new Entries();
    return this.#answers.next(signal).finally(() => {
      this.#answers = undefined;
    });
  }

  giveBack(text: string): void {
    this.#messages.add(text);
  }

  close(): void {
    this.#reader.close();
  }

  #add(line: string): void {
    clearTimeout(this.#timer);
    this.#lines.push(line.replace(/\\$/, ""));
    if (line.endsWith("\\")) return;
    const entries = this.#answers ?? this.#messages;
    this.#timer = setTimeout(() => entries.add(this.#lines.splice(0).join("\n")), PASTE_GAP_MS);
  }
}
