// Stands in for the database's claims: any worker may get a session, and keeps it for as long as its lease lasts.
import { KeelsonError } from "../../../src/core/errors.ts";
import { LocalWakeups } from "../../../src/store/local/wakeups.ts";
import type { Drain, Wakeups, Worker } from "../../../src/store/wakeups.ts";
import type { Life } from "./life.ts";
import type { World } from "./world.ts";

interface Claim {
  life: Life;
  sessionId: string;
  isLost: boolean;
  done?: Promise<unknown>;
}

export class Claims {
  readonly #world: World;
  readonly #wakeups: LocalWakeups;
  readonly #workers = new Map<Life, Worker>();
  readonly #claims = new Set<Claim>();
  #noWorkers = new AbortController();

  constructor(world: World) {
    this.#world = world;
    this.#wakeups = new LocalWakeups(world.inbox);
  }

  wakeupsFor(life: Life): Wakeups {
    const wakeups = this.#wakeups;
    return {
      async wake(sessionId) {
        await life.travel();
        await wakeups.wake(sessionId);
      },
      wakeWebhooks: async () => {},
      flush: async () => {},
      publish: (news) => life.alive && wakeups.publish(news),
      listen: (listener) => wakeups.listen((news) => life.isAwake && listener(news)),
      attach: (worker) => this.#attach(life, worker),
    };
  }

  /** What a worker's sweep does for the wake-ups that were lost with a process or a connection. */
  sweep(): void {
    for (const sessionId of this.#world.inbox.openBySession.keys()) void this.#wakeups.wake(sessionId);
  }

  assertHeld(life: Life, sessionId: string): void {
    for (const claim of this.#claims) if (claim.life === life && claim.sessionId === sessionId) assertHeld(claim);
  }

  async #attach(life: Life, worker: Worker): Promise<{ stopped: Promise<void> }> {
    if (this.#workers.set(life, worker).size === 1) {
      this.#noWorkers = new AbortController();
      const { clock } = this.#world;
      await this.#wakeups.attach({ ...worker, clock, stopping: this.#noWorkers.signal, drain: this.#drain });
    }
    const stopped = new Promise<unknown>((resolve) => {
      const leave = (): void => {
        if (this.#workers.delete(life) && this.#workers.size === 0) this.#noWorkers.abort();
        life.leased.delete(leaveIfDead);
        resolve(Promise.all([...this.#claims].flatMap((claim) => (claim.life === life ? claim.done : []))));
      };
      const leaveIfDead = (): unknown => (life.alive ? life.leased.add(leaveIfDead) : leave());
      life.leased.add(leaveIfDead);
      worker.stopping.addEventListener("abort", leave);
    });
    return { stopped: stopped.then(() => {}) };
  }

  readonly #drain = (sessionId: string): Drain => {
    const world = this.#world;
    const isFree = (life: Life): boolean =>
      life.isAwake && ![...this.#claims].some((claim) => claim.life === life && claim.sessionId === sessionId);
    const free = [...this.#workers].filter(([life]) => isFree(life));
    if (free.length === 0) return { done: world.sleep(1_000), nudge: () => true };

    const [life, worker] = world.dice.pick(free);
    const claim: Claim = { life, sessionId, isLost: false };
    this.#claims.add(claim);
    const drain = worker.drain(sessionId, () => assertHeld(claim));
    const done = new Promise<void>((resolve, reject) => {
      const lose = (): void => {
        claim.isLost = true;
        world.seen.add("takeover");
        resolve();
      };
      life.leased.add(lose);
      claim.done = drain.done.then(resolve, reject).then(() => {
        life.leased.delete(lose);
        this.#claims.delete(claim);
      });
    });
    return { done, nudge: () => drain.nudge() };
  };
}

function assertHeld({ isLost }: Claim): void {
  if (isLost) throw new KeelsonError("store", "The lease has ended.");
}
