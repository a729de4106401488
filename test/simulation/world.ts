// Everything that outlives a simulated process: time, the disk, and what the tools have done.
import type { Entry } from "../../src/store/entries.ts";
import type { Store } from "../../src/store/types.ts";
import { memoryStore, type VirtualClock, virtualClock } from "../../src/testing/index.ts";
import { Dice } from "./dice.ts";
import { drawPlan, type Intervention, type Plan, type Task } from "./plan.ts";

export const SESSION = "job";

type Moment = Intervention["on"];

export interface Variation {
  /** Replaces parts of the seed's plan. */
  plan?: Partial<Plan>;
  /** Puts a layer between the runner and its store. */
  wrapStore?(store: Store): Store;
  log?(line: string): void;
}

export class World {
  readonly clock: VirtualClock;
  readonly dice: Dice;
  readonly plan: Plan;
  readonly tasks: ReadonlyMap<string, Task>;
  readonly disk = memoryStore();
  /** Every entry that became durable, in order. */
  readonly stored: { sessionId: string; entry: Entry }[] = [];
  /** The number of entries in each write that was tried. */
  readonly writes: number[] = [];
  /** By task, the idempotency key of each time that its tool acted. */
  readonly effects = new Map<string, string[]>();
  /** The tasks that the user has approved. */
  readonly approved = new Set<string>();
  /** The steering messages that the runner said it had stored. */
  readonly steers: string[] = [];
  readonly problems: string[] = [];
  /** The kinds of thing that happened, to show what the runs covered. */
  readonly seen = new Set<string>();
  weather: Plan["weather"];
  /** Whether a crash, a store error, an abort or a shutdown has happened. */
  disturbed = false;
  readonly #counts = { request: 0, write: 0 };
  readonly #watchers: ((what: Moment, count: number) => void)[] = [];
  readonly #start: number;

  constructor(
    seed: number,
    readonly variation: Variation,
  ) {
    this.clock = virtualClock(seed);
    this.dice = new Dice(~seed);
    this.plan = { ...drawPlan(this.dice.split()), ...variation.plan };
    this.tasks = new Map(Object.values(this.plan.jobs).flatMap((tasks) => tasks.map((task) => [task.id, task])));
    this.weather = this.plan.weather;
    this.#start = this.clock.now();
    this.log("plan", () => this.plan);
  }

  check(holds: unknown, problem: string): void {
    if (holds || this.problems.includes(problem)) return;
    this.problems.push(problem);
    this.log("PROBLEM", () => problem);
  }

  /** A request or a journal write is starting. */
  announce(what: Moment): void {
    const count = ++this.#counts[what];
    for (const watcher of this.#watchers) watcher(what, count);
  }

  watch(watcher: (what: Moment, count: number) => void): void {
    this.#watchers.push(watcher);
  }

  disturb(what: string): void {
    this.disturbed = true;
    this.seen.add(what);
    this.log(what, () => "");
  }

  log(what: string, details: () => unknown): void {
    this.variation.log?.(`${this.clock.now() - this.#start} ms ${what} ${JSON.stringify(details())}`);
  }

  entriesOf(sessionId: string): Entry[] {
    return this.stored.filter((item) => item.sessionId === sessionId).map(({ entry }) => entry);
  }
}
