// Everything that outlives a worker: time, the store, what the tools have done, and what the user was promised.
import type { Entry } from "../../../src/store/entries.ts";
import { InboxState } from "../../../src/store/local/state.ts";
import type { Store } from "../../../src/store/types.ts";
import { memoryStore, type VirtualClock, virtualClock } from "../../../src/testing/index.ts";
import { Dice } from "../dice.ts";
import { Findings } from "./findings.ts";
import { drawPlan, type Message, type Plan, type Task, tasksOf, type Version } from "./plan.ts";

const MOST_WRITES = 1_000;

export interface Variation {
  /** Replaces parts of the seed's plan. */
  plan?: Partial<Plan>;
  /** Puts a layer between each runner and its store. */
  wrapStore?(store: Store): Store;
  log?(line: string): void;
}

export class World extends Findings {
  readonly clock: VirtualClock;
  readonly dice: Dice;
  readonly plan: Plan;
  readonly messages: readonly Message[];
  readonly tasks: ReadonlyMap<string, Task>;
  readonly disk = memoryStore();
  readonly inbox = new InboxState();
  /** Every journal entry that became durable, in order. */
  readonly stored: { sessionId: string; entry: Entry }[] = [];
  /** The number of entries in each write of a journal, and 1 for each write of the inbox. */
  readonly writes: number[] = [];
  /** By task, or by `TASK.STEP`, the idempotency key of each time that it acted. */
  readonly effects = new Map<string, string[]>();
  /** By `TASK.ACTION`, how a wait ended as its tool saw it: a signal's id, or "time". */
  readonly wakeUps = new Map<string, string>();
  /** By message, the id that the runner gave for it. */
  readonly accepted = new Map<string, string>();
  /** The tasks for which a decision or a result has been sent, and those for which it was acknowledged. */
  readonly answers = { sent: new Set<string>(), stored: new Set<string>() };
  /** By signal, when it was first acknowledged. */
  readonly signalled = new Map<string, number>();
  /** The messages whose runs the user has aborted, and resumed. */
  readonly aborted = new Set<string>();
  readonly resumed = new Set<string>();
  /** The marks that have reached the model, and `TASK ended` for each result. */
  readonly heard = new Set<string>();
  version: Version = "first";
  /** Whether the tool `crash` has been repaired. */
  isMended = false;
  /** How often a worker was lost by the plan's faults, and by the tool `crash`. */
  readonly losses = { faults: 0, crashes: 0 };
  /** Whether a call may have been cut off, other than by an abort. */
  disturbed = false;
  lastActivity = 0;
  isOver = false;
  readonly #timers = new Set<() => void>();
  #giveUp = (): void => {};
  readonly ranAway = new Promise<void>((resolve) => {
    this.#giveUp = resolve;
  });

  constructor(
    seed: number,
    readonly variation: Variation,
  ) {
    const clock = virtualClock(seed);
    super(clock, variation.log);
    this.clock = clock;
    this.dice = new Dice(~seed);
    this.plan = { ...drawPlan(this.dice.split()), ...variation.plan };
    this.messages = this.plan.sessions.flatMap(({ messages }) => messages);
    this.tasks = new Map(tasksOf(this.messages).map((task) => [task.id, task]));
    this.log("plan", () => this.plan);
  }

  /** Never resolves once the simulation is over. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.isOver || this.#timers.add(this.clock.after(ms, resolve)));
  }

  /** Returns the number of the write. */
  countWrite(size: number): number {
    if (this.writes.length > MOST_WRITES) this.#giveUp();
    return this.writes.push(size);
  }

  end(): void {
    this.isOver = true;
    for (const cancel of this.#timers) cancel();
  }

  /** Something has happened that the workers may need a moment for. */
  stir(what: string, details: () => unknown = () => ""): void {
    this.lastActivity = this.clock.now();
    this.log(what, details);
  }

  disturb(what: string): void {
    this.disturbed = true;
    this.seen.add(what);
    this.stir(what);
  }

  entriesOf(sessionId: string): Entry[] {
    return this.stored.filter((item) => item.sessionId === sessionId).map(({ entry }) => entry);
  }
}
