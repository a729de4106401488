import { type Clock, sleep } from "../core/clock.ts";
import { loadPartialJson } from "../core/load-partial-json.ts";
import { preload } from "../core/on-demand.ts";
import { loadEveryProtocol } from "../providers/load-protocol.ts";
import { compileSchema } from "../tools/schema.ts";

export interface VirtualClock extends Clock {
  /** Timers that have neither fired nor been cancelled. */
  readonly pending: number;
  /** Keeps time still until `work` settles. For real I/O, which the clock cannot see and would run ahead of. */
  hold<Value>(work: Promise<Value>): Promise<Value>;
  /** Resolves when `ms` have passed, and all that came due in them has been done. */
  advance(ms: number): Promise<void>;
}

interface Timer {
  due: number;
  callback(): void;
}

const START = Date.UTC(2030, 0, 1);

/** A counter passed through an integer hash: neighbouring seeds give unrelated numbers. */
export function seededRandom(seed: number): () => number {
  const scramble = (value: number): number => {
    const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return (twice ^ (twice >>> 16)) >>> 0;
  };
  let counter = scramble(seed);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    return scramble(counter) / 2 ** 32;
  };
}

let loading: Promise<unknown> | undefined;

/** A run imports these on demand. That is real I/O, during which virtual time would run on to a timeout. */
function loadLazyModules(): Promise<unknown> {
  loading ??= Promise.all([
    preload(),
    loadEveryProtocol(),
    loadPartialJson(),
    compileSchema({ type: "object" }).validate({}),
  ]);
  return loading;
}

/** A clock that jumps to its next timer whenever the promises in flight have nothing left to do. */
export function virtualClock(seed = 1): VirtualClock {
  /** Earliest first, and in order of arrival among equals. */
  const timers: Timer[] = [];
  let now = START;
  let holds = 0;
  let isScheduled = false;

  function schedule(): void {
    if (isScheduled || timers.length === 0) return;
    isScheduled = true;
    setImmediate(fireNext);
  }

  function fireNext(): void {
    isScheduled = false;
    const timer = holds === 0 && timers.shift();
    if (!timer) return;
    now = timer.due;
    schedule();
    timer.callback();
  }

  const clock: VirtualClock = {
    now: () => now,
    random: seededRandom(seed),
    after(ms, callback) {
      const timer = { due: now + Math.max(0, ms), callback };
      timers.splice(timers.findLastIndex((other) => other.due <= timer.due) + 1, 0, timer);
      schedule();
      return () => {
        const position = timers.indexOf(timer);
        if (position >= 0) timers.splice(position, 1);
      };
    },
    get pending() {
      return timers.length;
    },
    async advance(ms) {
      await sleep(clock, ms);
      // What is due at this very moment may set timers for this moment too.
      do await sleep(clock, 0);
      while (timers.some(({ due }) => due <= now));
    },
    hold(work) {
      holds++;
      return work.finally(() => {
        holds--;
        schedule();
      });
    },
  };
  void clock.hold(loadLazyModules());
  return clock;
}
