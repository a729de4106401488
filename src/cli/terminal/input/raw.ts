import { emitKeypressEvents, type Key } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { draw } from "../../output.ts";
import { stripControls } from "../controls.ts";
import type { LiveParts, Screen } from "../screen.ts";
import { Editor } from "./editor.ts";
import { Entries } from "./entries.ts";
import type { Keyboard } from "./types.ts";

/** A key that follows Enter sooner than this was pasted, not typed. */
export const PASTE_GAP_MS = 30;
/** A question waits for such a pause in the typing, so that no word that is under way answers it. */
const TYPING_PAUSE_MS = 700;
const MARK_PASTES = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

interface Field {
  prompt: string;
  editor: Editor;
  entries: Entries;
}

/** Reads key by key, and keeps what is being typed at the foot of the screen while a run writes above it. */
export class RawKeyboard implements Keyboard {
  readonly #screen: Screen;
  readonly #live: LiveParts;
  readonly #message: Field;
  #question: Field | undefined;
  /** Of the read that is under way. A run's read has a signal. */
  #reading: { signal?: AbortSignal } | undefined;
  #isPasting = false;
  #lastKey = { at: 0, name: "" };
  #entering: NodeJS.Timeout | undefined;
  #redrawing: NodeJS.Immediate | undefined;

  constructor(screen: Screen, live: LiveParts, history: string[]) {
    this.#screen = screen;
    this.#live = live;
    this.#message = { prompt: "> ", editor: new Editor(history), entries: new Entries() };
    emitKeypressEvents(process.stdin);
    process.stdin.on("keypress", this.#onKey).on("end", this.#onEnd).on("error", this.#onEnd);
    process.on("exit", this.#release);
    this.#hold();
  }

  async read(signal?: AbortSignal): Promise<string | undefined> {
    this.#reading = { signal };
    this.#show();
    const entry = await this.#message.entries.next(signal);
    this.#reading = undefined;
    this.#show();
    return entry;
  }

  async ask(prompt: string, signal: AbortSignal, show?: () => void): Promise<string | undefined> {
    do await delay(PASTE_GAP_MS * 2);
    while (!signal.aborted && this.#isTyping());
    if (signal.aborted) return undefined;
    show?.();
    const question = { prompt, editor: new Editor(), entries: new Entries() };
    this.#question = question;
    this.#show();
    const answer = await question.entries.next(signal);
    this.#question = undefined;
    this.#message.editor.insert(question.editor.text);
    this.#show();
    return answer;
  }

  giveBack(text: string): void {
    this.#message.editor.insert(text);
    this.#submit(this.#message);
  }

  close(): void {
    clearTimeout(this.#entering);
    clearImmediate(this.#redrawing);
    this.#live.input(undefined);
    process.stdin.off("keypress", this.#onKey).off("end", this.#onEnd).off("error", this.#onEnd);
    process.off("exit", this.#release);
    this.#release();
  }

  get #field(): Field {
    return this.#question ?? this.#message;
  }

  #isTyping(): boolean {
    const isMidMessage = this.#reading !== undefined && this.#message.editor.text !== "";
    return this.#entering !== undefined || (isMidMessage && Date.now() - this.#lastKey.at < TYPING_PAUSE_MS);
  }

  #hold(): void {
    process.stdin.setRawMode(true).resume();
    draw("stderr", MARK_PASTES.on);
  }

  readonly #release = (): void => {
    draw("stderr", MARK_PASTES.off);
    // A terminal that has gone reports an error here, and there is nothing left to put right.
    process.stdin.once("error", ignore).setRawMode(false).pause().off("error", ignore);
  };

  readonly #onEnd = (): void => {
    for (const field of [this.#question, this.#message]) field?.entries.add(undefined);
  };

  readonly #onKey = (text: string | undefined, key: Key): void => {
    const isEnter = key.name === "return" || key.name === "enter";
    const endsCrLf =
      key.name === "enter" && this.#lastKey.name === "return" && Date.now() - this.#lastKey.at < PASTE_GAP_MS;
    this.#lastKey = { at: Date.now(), name: key.name ?? "" };
    if (endsCrLf) return;
    const typed = key.ctrl || key.meta ? "" : stripControls(text ?? "");
    if (this.#entering) this.#settleEnter(isEnter || typed !== "");

    const { editor } = this.#field;
    if (key.name === "paste-start" || key.name === "paste-end") this.#isPasting = key.name === "paste-start";
    else if (isEnter) this.#onEnter(key);
    else if (typed) editor.insert(typed);
    else if (key.ctrl && key.name === "c") this.#onInterrupt();
    else if (key.ctrl && key.name === "d" && editor.text === "") this.#field.entries.add(undefined);
    else if (key.ctrl && key.name === "z") this.#suspend();
    else if (!this.#isPasting) editor.press(key);
    this.#redrawing ??= setImmediate(() => this.#show());
  };

  #onEnter(key: Key): void {
    const { editor } = this.#field;
    if (this.#isPasting || key.meta) editor.insert("\n");
    else this.#entering = setTimeout(() => this.#settleEnter(false), PASTE_GAP_MS);
  }

  /** Enter sends the text, unless more follows at once or a backslash stands before it. */
  #settleEnter(isFollowed: boolean): void {
    clearTimeout(this.#entering);
    this.#entering = undefined;
    const { editor } = this.#field;
    const goesOn = !isFollowed && editor.text[editor.cursor - 1] === "\\";
    if (goesOn) editor.press({ name: "backspace" });
    if (isFollowed || goesOn) editor.insert("\n");
    else this.#submit(this.#field);
    if (!isFollowed) this.#show();
  }

  #submit({ prompt, editor, entries }: Field): void {
    const text = editor.take();
    this.#live.input(undefined);
    this.#screen.line(prompt + text.replaceAll("\n", "\n… "));
    entries.add(text);
  }

  /** Stops a run and keeps the text. With no run it clears the text, and with no text it leaves. */
  #onInterrupt(): void {
    this.#isPasting = false;
    const { editor, entries } = this.#message;
    if (!this.#reading || this.#reading.signal) process.emit("SIGINT", "SIGINT");
    else if (editor.take() === "") entries.add(undefined);
  }

  #suspend(): void {
    if (process.platform === "win32") return;
    this.#live.input(undefined);
    this.#release();
    // It returns when the shell lets the process go on.
    process.kill(process.pid, "SIGTSTP");
    this.#hold();
  }

  #show(): void {
    clearImmediate(this.#redrawing);
    this.#redrawing = undefined;
    const { prompt, editor } = this.#field;
    // During a run the prompt shows only once something is typed.
    const isShown = this.#question || (this.#reading && (!this.#reading.signal || editor.text !== ""));
    this.#live.input(isShown ? { prompt, text: editor.text, cursor: editor.cursor } : undefined);
  }
}

function ignore(): void {}
