// This process's part in one shared record: the calls that wait for it, and the changes that it owes.
import { type Admission, type Line, type Served, serveLine } from "@keelson/policy";
import type { Clock } from "../../core/clock.ts";
import { FairQueue, type Rank } from "../../core/fair-queue.ts";
import { isObject } from "../../core/json.ts";
import type { SharedRecords } from "../../store/ledger/types.ts";

/** The most calls that one update admits. */
const BATCH = 32;
const LAPSE_CHECK_MS = 500;
const RETRY_MS = 1_000;

export interface LineRules<State, Ask, Grant> {
  create(): State;
  isState(value: unknown): value is State;
  admit(state: State, ask: Ask, holder: string, now: number): Admission<State, Grant>;
  /** Takes back what was granted to a call that no longer wants it. */
  undo(state: State, ask: Ask, grant: Grant, now: number): State;
  /** Takes back whatever a call may have been granted by an update whose answer was lost. */
  withdraw(state: State, ask: Ask, now: number): State;
  holdersIn(state: State): string[];
  lapse(state: State, gone: readonly string[], now: number): State;
}

export interface Waiter<Ask, Grant> extends Rank {
  ask: Ask;
  /** False if it has been served elsewhere meanwhile. */
  take(grant: Grant): boolean;
  /** Told when the store fails. A waiter without it is served from what this process last knew. */
  fail?(error: unknown): void;
}

export interface Sharing {
  records: SharedRecords;
  clock: Clock;
  closed: AbortSignal;
}

/** `about` says what the record is for, to whoever lists it. */
export type StoredLine<State> = Line<State> & { about: unknown };

type Change<State> = (state: State, now: number) => State;

export function lineIn<State>(
  value: unknown,
  isState: (state: unknown) => state is State,
): StoredLine<State> | undefined {
  if (!isObject(value) || !isState(value.state) || !Array.isArray(value.waiting)) return undefined;
  return { about: value.about, state: value.state, waiting: value.waiting.filter(isObject) as never };
}

/** One update at a time, which carries everything that has gathered since the last. */
export class SharedLine<State, Ask, Grant> {
  /** As this process last saw it. */
  state: State;
  /** The last update left a call waiting. */
  isHolding = false;
  readonly #queue = new FairQueue<Waiter<Ask, Grant>>();
  #changes: Change<State>[] = [];
  /** Those that the store would not take, and that `state` already has. */
  #owed: Change<State>[] = [];
  #visiting: Promise<void> | undefined;
  #next: Promise<void> | undefined;
  #cancelTimer: (() => void) | undefined;
  #lapsesCheckedAt = -Infinity;

  constructor(
    readonly id: string,
    public about: unknown,
    private readonly rules: LineRules<State, Ask, Grant>,
    private readonly sharing: Sharing,
  ) {
    this.state = rules.create();
  }

  get size(): number {
    return this.#queue.size;
  }

  get isIdle(): boolean {
    return this.#queue.size === 0 && !this.#visiting && !this.#next && this.#owed.length === 0;
  }

  join(waiter: Waiter<Ask, Grant>): void {
    this.#queue.add(waiter, waiter);
    if (!this.#cancelTimer || this.#queue.peek(1)[0] === waiter) void this.visit();
  }

  leave(waiter: Waiter<Ask, Grant>): void {
    if (this.#queue.remove(waiter) && this.#queue.size === 0) void this.visit();
  }

  /** Resolves once the change is stored, or is owed to a store that failed. */
  change(change: Change<State>): Promise<void> {
    this.#changes.push(change);
    return this.visit();
  }

  visit(): Promise<void> {
    this.#next ??= Promise.resolve(this.#visiting).then(() => {
      this.#next = undefined;
      this.#visiting = this.#visit().then(() => {
        this.#visiting = undefined;
      });
      return this.#visiting;
    });
    return this.#next;
  }

  async #visit(): Promise<void> {
    const { records, clock, closed } = this.sharing;
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    const changes = this.#changes.splice(0);
    let waiters = this.#queue.peek(BATCH);
    let served: Served<State, Grant> | undefined;
    const serve = (line: Line<State>, all: Change<State>[], holder: string): Line<State> => {
      const now = clock.now();
      const state = all.reduce((before, change) => change(before, now), line.state);
      const visit = { holder, now, asks: waiters, count: this.#queue.size, admit: this.rules.admit };
      served = serveLine({ state, waiting: line.waiting }, visit);
      return served.line;
    };

    try {
      const holder = await records.holder();
      const all = [...this.#owed, ...changes, ...(await this.#lapses(holder))];
      await records.update(this.id, (value) => {
        const line = lineIn(value, this.rules.isState) ?? { state: this.rules.create(), waiting: [] };
        return { about: this.about, ...serve(line, all, holder) };
      });
      this.#owed = [];
    } catch (error) {
      for (const { ask } of waiters.slice(0, served?.grants.length ?? 0)) {
        this.#owed.push((state, now) => this.rules.withdraw(state, ask, now));
      }
      for (const waiter of waiters) if (waiter.fail && this.#queue.remove(waiter)) waiter.fail(error);
      waiters = waiters.filter(({ fail }) => !fail);
      this.#owed.push(...changes);
      serve({ state: this.state, waiting: [] }, changes, "");
    }
    if (!served) return;

    this.state = served.line.state;
    this.isHolding = served.waitMs > 0;
    for (const [index, grant] of served.grants.entries()) this.#hand(waiters[index] as Waiter<Ask, Grant>, grant);
    if (this.#next || closed.aborted) return;
    if (this.#queue.size > 0) this.#cancelTimer = clock.after(served.waitMs, () => void this.visit());
    else if (this.#owed.length > 0) this.#cancelTimer = clock.after(RETRY_MS, () => void this.visit());
  }

  #hand(waiter: Waiter<Ask, Grant>, grant: Grant): void {
    if (this.#queue.remove(waiter, true) && waiter.take(grant)) return;
    void this.change((state, now) => this.rules.undo(state, waiter.ask, grant, now));
  }

  async #lapses(self: string): Promise<Change<State>[]> {
    const now = this.sharing.clock.now();
    if (Math.abs(now - this.#lapsesCheckedAt) < LAPSE_CHECK_MS) return [];
    const others = [...new Set(this.rules.holdersIn(this.state))].filter((holder) => holder !== self);
    if (others.length === 0) return [];
    this.#lapsesCheckedAt = now;
    const gone = await this.sharing.records.gone(others);
    return gone.length > 0 ? [(state) => this.rules.lapse(state, gone, now)] : [];
  }
}
