// One life of a worker's process. Killed, it stops where it is. Frozen, it goes on later, having lost its lease.
import { type Clock, sleep } from "../../../src/core/clock.ts";
import { KeelsonError } from "../../../src/core/errors.ts";
import type { World } from "./world.ts";

const LEASE_MS = 10_000;
const FREEZE_MS = 12_000;

export const never = (): Promise<never> => new Promise(() => {});

export class Life {
  alive = true;
  readonly clock: Clock;
  readonly ended: Promise<undefined>;
  /** What to undo when the lease ends, by a death or a freeze. */
  readonly leased = new Set<() => void>();
  readonly timers = new Set<() => void>();
  /** While it is frozen, what has come due. */
  #overdue: (() => void)[] | undefined;
  #end = (): void => {};

  constructor(readonly world: World) {
    const { now, random } = world.clock;
    this.clock = { now, random, monotonic: now, after: (ms, callback) => this.#after(ms, callback) };
    this.ended = new Promise((resolve) => {
      this.#end = () => resolve(undefined);
    });
  }

  get isAwake(): boolean {
    return this.alive && !this.#overdue;
  }

  kill(): void {
    this.alive = false;
    for (const cancel of this.timers) cancel();
    this.#loseLease();
    this.#end();
  }

  /** The way to the store or back. Nothing gets through while the process is dead or frozen. */
  travel(): Promise<unknown> | undefined {
    const { plan, dice } = this.world;
    return plan.storeMs > 0 || !this.isAwake ? sleep(this.clock, dice.between(0, plan.storeMs)) : undefined;
  }

  /** Makes one write of `size` entries, or as much of it as the plan's fault lets through. */
  async write(size: number, keep: (count: number) => void, undoesErrors = false): Promise<void> {
    if (!this.alive) return never();
    const { world } = this;
    const write = world.countWrite(size);
    const fault = world.plan.faults.find((planned) => planned.write === write);
    const kept = { before: 0, torn: Math.min(fault?.keep ?? 1, size - 1), after: size };
    if (fault?.kind === "error" && undoesErrors) keep(0);
    else keep(fault && fault.kind !== "freeze" ? kept[fault.when] : size);
    if (!fault || (fault.kind === "freeze" && world.plan.workers === 1)) return;

    world.losses.faults++;
    world.disturb(fault.kind === "freeze" ? "freeze" : `${fault.kind} ${fault.when} a write`);
    if (fault.kind === "error") throw new KeelsonError("store", "The connection was lost.");
    if (fault.kind === "crash") this.kill();
    else this.#freeze();
    await this.travel();
  }

  #freeze(): void {
    if (this.#overdue) return;
    const overdue: (() => void)[] = [];
    this.#overdue = overdue;
    void this.world.sleep(LEASE_MS).then(() => this.#loseLease());
    void this.world.sleep(FREEZE_MS).then(() => {
      this.#overdue = undefined;
      this.world.stir("thaw");
      for (const callback of overdue) this.world.clock.after(0, callback);
    });
  }

  #loseLease(): void {
    const leased = [...this.leased];
    this.leased.clear();
    for (const undo of leased) undo();
  }

  #after(ms: number, callback: () => void): () => void {
    if (!this.alive) return () => {};
    const fire = (): void => {
      if (this.#overdue) this.#overdue.push(fire);
      else if (this.timers.delete(cancel)) callback();
    };
    const stop = this.world.clock.after(ms, fire);
    const cancel = (): void => {
      this.timers.delete(cancel);
      stop();
    };
    this.timers.add(cancel);
    return cancel;
  }
}
