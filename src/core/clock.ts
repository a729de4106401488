import { onAbort } from "./signals.ts";

/** Time and chance, injected so that a whole run can be simulated from a seed. */
export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Milliseconds from any origin, on a clock that is never set. Without it, `now` is taken never to jump. */
  monotonic?(): number;
  /** Calls `callback` once after `ms`, and returns a function that cancels it. */
  after(ms: number, callback: () => void): () => void;
  /** In [0, 1). */
  random(): number;
}

/** `setTimeout` fires at once when given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  // Not `performance`, which takes a millisecond to load.
  monotonic() {
    const [seconds, nanoseconds] = process.hrtime();
    return seconds * 1e3 + nanoseconds / 1e6;
  },
  random: Math.random,
  after(ms, callback) {
    const timer = setTimeout(callback, Math.min(ms, LONGEST_TIMER_MS));
    // Whole seconds are as a rule a timeout that each step sets again, and Node keeps an unreferenced timer's list for it.
    return () => clearTimeout(ms % 1000 === 0 ? timer.unref() : timer);
  },
};

/** Starts at `clock`'s time, and from then on ignores any setting of it. Durations and deadlines are measured on this. */
export function steadyClock(clock: Clock): Clock {
  const monotonic = clock.monotonic?.bind(clock);
  if (!monotonic) return clock;
  const [startedAt, origin] = [clock.now(), monotonic()];
  return {
    now: () => startedAt + Math.floor(monotonic() - origin),
    after: (ms, callback) => clock.after(ms, callback),
    random: () => clock.random(),
  };
}

/** Resolves after `ms`, or as soon as `signal` aborts. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    let stopListening: (() => void) | undefined;
    const wake = (): void => {
      cancel();
      stopListening?.();
      resolve();
    };
    const cancel = clock.after(ms, wake);
    if (signal) stopListening = onAbort(signal, wake);
  });
}

/** Waits for `work`, but no longer than `ms` or until `signal` aborts. Leaves no timer or listener behind. */
export function race<Value>(
  work: Promise<Value>,
  clock: Clock,
  ms: number,
  signal?: AbortSignal,
): Promise<{ value: Value } | "timeout" | "aborted"> {
  return new Promise((resolve, reject) => {
    let cancel: (() => void) | undefined;
    let stopListening: (() => void) | undefined;
    const end = <How>(settle: (how: How) => void, how: How): void => {
      cancel?.();
      stopListening?.();
      settle(how);
    };
    if (ms !== Infinity) cancel = clock.after(ms, () => end(resolve, "timeout"));
    work.then(
      (value) => end(resolve, { value }),
      (error) => end(reject, error),
    );
    if (signal) stopListening = onAbort(signal, () => end(resolve, "aborted"));
  });
}
