import { sleep } from "../core/clock.ts";
import type { WaitForStore } from "../store/types.ts";
import type { Run } from "./run.ts";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1_000;
/** Trouble that passes sooner is not worth a word. */
const TRIES_BEFORE_NOTICE = 3;

/**
 * Keeps a commit pending while the store is full or away. Everything that costs or acts follows a commit, so the run
 * holds what it has paid for and starts nothing.
 */
export function waitForStore(run: Run): WaitForStore {
  const { clock, signal } = run;
  let since = 0;
  return async (trouble, tries) => {
    if (tries === 1) since = clock.now();
    const leftMs = since + patienceMs(run) - clock.now();
    if (leftMs <= 0 || signal.aborted) return false;
    if (tries === TRIES_BEFORE_NOTICE) {
      const message = `The run is waiting for its store, and loses nothing meanwhile. ${trouble.message}`;
      run.emit({ type: "notice", message: run.settings.secrets.redact(message) });
    }
    await sleep(clock, Math.min(FIRST_PAUSE_MS * 2 ** (tries - 1), LONGEST_PAUSE_MS, leftMs), signal);
    return true;
  };
}

/** A child that gave up would stop a parent that is willing to wait. */
function patienceMs({ timeouts, parent }: Run): number {
  return Math.max(timeouts.storeMs === null ? Infinity : (timeouts.storeMs ?? 0), parent ? patienceMs(parent) : 0);
}
