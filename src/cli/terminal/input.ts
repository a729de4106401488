import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";

/** Lines that come closer together than this were pasted, not typed. */
const PASTE_GAP_MS = 30;

export interface InputOptions {
  signal?: AbortSignal;
  /** Earlier entries, newest first. It is added to. */
  history?: string[];
  /** Ctrl-C on an empty line. */
  onInterrupt?(): void;
}

/** Throws away what was typed before a question was on the screen, so that it cannot answer it. */
export async function dropTypeahead(): Promise<void> {
  process.stdin.setRawMode(true).resume();
  await delay(PASTE_GAP_MS);
  process.stdin.setRawMode(false).pause();
}

/** One entry from the terminal: a line, a pasted block, or lines that end in `\`. `undefined` after Ctrl-D. */
export function readEntry(prompt: string, options: InputOptions = {}): Promise<string | undefined> {
  const { signal, history = [], onInterrupt } = options;
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt, history, signal });
  const lines: string[] = [];
  let entry: string | undefined;
  let timer: NodeJS.Timeout | undefined;

  function submitUnlessMoreFollows(): void {
    if (terminal.line !== "") return;
    if (lines.at(-1)?.endsWith("\\")) {
      lines.push(`${lines.pop()?.slice(0, -1)}`);
      terminal.setPrompt("… ");
      terminal.prompt();
      return;
    }
    entry = lines.join("\n");
    terminal.close();
  }

  terminal.on("line", (line) => {
    lines.push(line);
    terminal.setPrompt("");
    clearTimeout(timer);
    timer = setTimeout(submitUnlessMoreFollows, PASTE_GAP_MS);
  });
  terminal.on("SIGINT", () => {
    if (terminal.line !== "" || lines.length > 0) entry = "";
    else onInterrupt?.();
    if (entry === "") process.stderr.write("\n");
    terminal.close();
  });
  return new Promise((resolve) => {
    terminal.on("close", () => {
      clearTimeout(timer);
      if (entry === undefined) process.stderr.write("\n");
      resolve(entry);
    });
    terminal.prompt();
  });
}
