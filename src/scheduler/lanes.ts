import { FairQueue, priorityOf, type Rank } from "../core/fair-queue.ts";
import type { StoredRequest } from "../core/run.ts";

const MAIN_LANE = "main";
/** For a lane that the config does not name. */
const DEFAULT_WIDTH = 1;

interface Lane {
  free: number;
  waiting: FairQueue<() => void>;
}

/** Named limits on how many runs work at once. Tenants take turns. */
export class Lanes {
  readonly #lanes = new Map<string, Lane>();

  constructor(private readonly widths: Readonly<Record<string, number>>) {}

  /** Resolves to false if `signal` aborts first. */
  enter(name: string, rank: Rank, signal: AbortSignal): boolean | Promise<boolean> {
    if (signal.aborted) return false;
    const lane = this.#lanes.get(name) ?? {
      free: this.#widthOf(name),
      waiting: new FairQueue(),
    };
    this.#lanes.set(name, lane);
    if (lane.free > 0) {
      lane.free -= 1;
      return true;
    }
    return new Promise((resolve) => {
      const settle = (): void => {
        lane.waiting.remove(settle, !signal.aborted);
        signal.removeEventListener("abort", settle);
        resolve(!signal.aborted);
      };
      lane.waiting.add(settle, rank);
      signal.addEventListener("abort", settle);
    });
  }

  leave(name: string): void {
    const lane = this.#lanes.get(name);
    if (!lane) return;
    const [next] = lane.waiting.peek(1);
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
  #tenant = "";
  #held = false;
  #wanted = false;
  #idlers = 0;
  #entering: Promise<void> | undefined;

  constructor(
    private readonly lanes: Lanes,
    private readonly signal: AbortSignal,
  ) {}

  async take({ lane = MAIN_LANE, trigger, tenant = "" }: StoredRequest): Promise<void> {
    if (this.#wanted) return;
    this.#wanted = true;
    this.#lane = lane;
    this.#tenant = tenant;
    // A run that comes back from a wait goes before new runs of its kind.
    this.#priority = 2 * priorityOf(trigger);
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
    this.#entering ??= Promise.resolve(
      this.lanes.enter(this.#lane, { priority, group: this.#tenant }, this.signal),
    ).then((entered) => {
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
