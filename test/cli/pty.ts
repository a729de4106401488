// The command line on a real pseudo-terminal, which util-linux's `script` provides, as an emulator shows it.
import { spawnSync } from "node:child_process";
import xterm from "@xterm/headless";
import { shellWord } from "../../src/cli/terminal/format.ts";
import { CLI, until } from "./harness.ts";

export const hasScript = /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

export function onTerminal({ start }, args, { columns = 80, env = {}, redirect = "" } = {}) {
  const command = `stty cols ${columns} rows 24; exec ${[process.execPath, CLI, ...args].map(shellWord).join(" ")} ${redirect}`;
  const run = start(["-qefc", command, "/dev/null"], { program: ["script"], env: { TERM: "xterm", ...env } });
  const terminal = new xterm.Terminal({ cols: columns, rows: 24, scrollback: 5000, allowProposedApi: true });
  run.child.stdout.on("data", (text) => terminal.write(text));
  const buffer = terminal.buffer.active;
  const lines = () => Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row));

  /** What is on the screen and above it. A line that the terminal wrapped is one line. */
  const text = () =>
    lines()
      .map((line, row, all) => line.translateToString(true) + (all[row + 1]?.isWrapped ? "" : "\n"))
      .join("")
      .replace(/ +$/gm, "")
      .trimEnd();
  const beforeCursor = () => buffer.getLine(buffer.baseY + buffer.cursorY).translateToString(false, 0, buffer.cursorX);
  const waitFor = (condition) =>
    until(condition).catch(() => {
      throw new Error(`Waited in vain for ${condition}. The screen shows:\n${text()}`);
    });
  const type = (keys) => void run.child.stdin.write(keys);

  return {
    text,
    type,
    beforeCursor,
    shows: (words) => waitFor(() => text().includes(words)),
    /** Types at a prompt, and waits until that has changed the screen. */
    async answer(prompt, keys) {
      await waitFor(() => prompt.test(beforeCursor()));
      const row = buffer.baseY + buffer.cursorY;
      type(keys);
      if (keys.endsWith("\r")) await waitFor(() => buffer.baseY + buffer.cursorY > row);
    },
    cellOf(words) {
      const line = lines().find((candidate) => candidate.translateToString().includes(words));
      return line.getCell(line.translateToString().indexOf(words));
    },
    done: run.done.then((result) => new Promise((resolve) => terminal.write("", () => resolve(result)))),
  };
}
