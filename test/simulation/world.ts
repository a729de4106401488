// Everything that outlives a simulated process: time, the disk, and what the tools have done.
import type { Entry } from "../../src/store/entries.ts";
import type { Store } from "../../src/store/types.ts";
import { memoryStore, type VirtualClock, virtualClock } from "../../src/testing/index.ts";
import { Dice } from "./dice.ts";
import { type Deploy, drawPlan, type Intervention, type Plan, type Task } from "./plan.ts";

export const SESSION = "job";

type Moment = Intervention["on"];

export interface Variation {
  /** Replaces parts of the seed's plan. */
  plan?: Partial<Plan>;
  /** Puts a layer between the runner and its store. */
  wrapStore?(store: Store): Store;
  /** Leaves the plan's neighbour out, and all else as it is. */
  alone?: boolean;
  log?(line: string): void;
}

export class World {
  readonly clock: VirtualClock;
  readonly dice: Dice;
  readonly plan: Plan;
  readonly tasks: ReadonlyMap<string, Task>;
  readonly disk = memoryStore();
  /** Every entry that became durable, in order. */
  readonly stored: { sessionId: string; entry: Entry; recordedAt: number }[] = [];
  /** The number of entries in each write that was tried. */
  readonly writes: number[] = [];
  /** By task, each time that its tool acted: the idempotency key, and whether the tool was then safe to replay. */
  readonly effects = new Map<string, { key: string; replaySafe: boolean }[]>();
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
  deploy: Deploy = "none";
  /** By session, since when a write has been waiting for the store. */
  readonly held = new Map<string, number>();
  /** How far the wall clock has been set. `clock` is the true time. */
  skewMs = 0;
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
    this.watch((what, count) => {
      for (const jump of this.plan.clockJumps) {
        if (what === "request" && jump.count === count) this.clock.after(jump.afterMs, () => this.#setClock(jump.byMs));
      }
    });
  }

  elapsedMs(): number {
    return this.clock.now() - this.#start;
  }

  wallTime(): number {
    return this.clock.now() + this.skewMs;
  }

  #setClock(byMs: number): void {
    this.skewMs += byMs;
    this.seen.add(`clock set ${byMs > 0 ? "forward" : "back"}`);
    this.log("clock set", () => byMs);
  }

  /** Called as a request or a tool starts. A child run has a journal of its own, so this judges jobs with none. */
  checkStoreIsUp(what: string): void {
    const isHeld = this.clock.now() > (this.held.get(SESSION) ?? Infinity);
    this.check(!isHeld || Object.keys(this.plan.jobs).length > 1, `${what} started while the store was away`);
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
    this.variation.log?.(`${this.elapsedMs()} ms ${what} ${JSON.stringify(details())}`);
  }

  entriesOf(sessionId: string): Entry[] {
    return this.stored.filter((item) => item.sessionId === sessionId).map(({ entry }) => entry);
  }
}
