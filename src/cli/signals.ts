import { EXIT } from "./exit-codes.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** A wrapper such as npm passes on a Ctrl-C that this process has also had from the terminal. */
const ECHO_MS = 300;

/** Runs `task` with a signal that aborts on Ctrl-C, SIGTERM or SIGHUP. A second one exits at once. */
export async function interruptibly<Result>(task: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  let firstAt = 0;
  function interrupt(name: NodeJS.Signals): void {
    if (firstAt && Date.now() - firstAt > ECHO_MS) process.exit(EXIT.aborted);
    firstAt ||= Date.now();
    controller.abort(name);
  }
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    return await task(controller.signal);
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
