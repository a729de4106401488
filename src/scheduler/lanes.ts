import type { StoredRequest, Trigger } from "../core/run.ts";

const MAIN_LANE = "main";
/** For a lane that the config does not name. */
const DEFAULT_WIDTH = 1;

/** Lower goes first. A run that comes back from a wait goes before new runs of its kind. */
const PRIORITY: Record<Trigger, number> = { user: 0, manual: 0, cron: 2, heartbeat: 2, background: 2 };
const PRIORITIES = 4;

interface Lane {
  free: number;
  /** A queue for each priority, in order of arrival. */
  waiting: Set<() => void>[];
}

/** Named limits on how many runs work at once. */
export class Lanes {
  readonly #lanes = new Map<string, Lane>();

  constructor(private readonly widths: Readonly<Record<string, number>>) {}

  /** Resolves to false if `signal` aborts first. */
  enter(name: string, priority: number, signal: AbortSignal): boolean | Promise<boolean> {
    if (signal.aborted) return false;
    const lane = this.#lanes.get(name) ?? {
      free: this.#widthOf(name),
      waiting: Array.from({ length: PRIORITIES }, () => new Set()),
    };
    this.#lanes.set(name, lane);
    if (lane.free > 0) {
      lane.free -= 1;
      return true;
    }
    return new Promise((resolve) => {
      const queue = lane.waiting[priority];
      const settle = (): void => {
        queue?.delete(settle);
        signal.removeEventListener("abort", settle);
        resolve(!signal.aborted);
      };
      queue?.add(settle);
      signal.addEventListener("abort", settle);
    });
  }

  leave(name: string): void {
    const lane = this.#lanes.get(name);
    if (!lane) return;
    const [next] = lane.waiting.find((queue) => queue.size > 0) ?? [];
    if (next) next();
    else if (++lane.free === this.#widthOf(name)) this.#lanes.delete(name);
  }

  #widthOf(name: string): number {
    return (Object.hasOwn(this.widths, name) && this.widths[name]) || DEFAULT_WIDTH;
  }
}

/** One run's place in its lane. */
export class LanePlace {
  #lane = MAIN_LANE;
  #priority = 0;
  #held = false;
  #wanted = false;
  #idlers = 0;
  #entering: Promise<void> | undefined;

  constructor(
    private readonly lanes: Lanes,
    private readonly signal: AbortSignal,
  ) {}

  async take({ lane = MAIN_LANE, trigger = "user" }: StoredRequest): Promise<void> {
    if (this.#wanted) return;
    this.#wanted = true;
    this.#lane = lane;
    this.#priority = PRIORITY[trigger];
    await this.#enter(this.#priority + 1);
  }

  /** Gives the place up while `waiting` lasts, and queues for it again. */
  async idle<Value>(waiting: Promise<Value>): Promise<Value> {
    this.#idlers += 1;
    this.#vacate();
    try {
      return await waiting;
    } finally {
      this.#idlers -= 1;
      if (this.#idlers === 0 && this.#wanted) await this.#enter(this.#priority);
    }
  }

  release(): void {
    this.#wanted = false;
    this.#vacate();
  }

  #enter(priority: number): Promise<void> {
    this.#entering ??= Promise.resolve(this.lanes.enter(this.#lane, priority, this.signal)).then((entered) => {
      this.#entering = undefined;
      this.#held = entered;
      if (this.#idlers > 0 || !this.#wanted) this.#vacate();
    });
    return this.#entering;
  }

  #vacate(): void {
    if (this.#held) this.lanes.leave(this.#lane);
    this.#held = false;
  }
}
