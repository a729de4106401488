// The sessions that one worker holds: it claims as many as it has room for, drains each, and gives it back.
import { sleep, systemClock } from "../../../core/clock.ts";
import { messageOf } from "../../../core/errors.ts";
import { shared } from "../../batch.ts";
import type { Drain, Worker } from "../../wakeups.ts";
import { type Database, ignore, leaseLost } from "../database.ts";
import type { Lease, Leases } from "../lease.ts";
import type { WorkQueue } from "./queue.ts";

/** Keeps a session whose store keeps failing from being tried in a tight loop. */
const PAUSE_AFTER_FAILURE_MS = 1_000;

export interface Backend {
  db: Database;
  leases: Leases;
  queue: WorkQueue;
}

export class Claims {
  readonly #backend: Backend;
  readonly #worker: Worker;
  readonly #drains = new Map<string, Drain>();
  readonly #working = new Set<Promise<void>>();
  /** The sessions that wait for one of their tenant's `maxRuns`. */
  readonly #heldBack = new Set<{ tenant: string }>();
  #answerWasLost = false;
  #onRoom = ignore;

  constructor(backend: Backend, worker: Worker) {
    this.#backend = backend;
    this.#worker = worker;
  }

  get room(): number {
    return this.#worker.stopping.aborted ? 0 : this.#worker.capacity - this.#working.size + this.#heldBack.size;
  }

  nudge(sessionId: string): void {
    this.#drains.get(sessionId)?.nudge();
  }

  nudgeAll(): void {
    for (const drain of this.#drains.values()) drain.nudge();
  }

  readonly fill = shared(async () => {
    const { leases, queue } = this.#backend;
    while (this.room > 0) {
      const lease = await leases.current();
      // A claim may have gone through although its answer was lost, and nobody else can take such a session.
      const orphans = this.#answerWasLost ? await queue.claimed(lease) : [];
      for (const sessionId of orphans) if (!this.#drains.has(sessionId)) await queue.unclaim(sessionId, lease);
      this.#answerWasLost = true;
      const fullTenants = new Set(Array.from(this.#heldBack, ({ tenant }) => tenant));
      const claimed = await queue.claim(lease, this.room, [...fullTenants]);
      this.#answerWasLost = false;
      for (const sessionId of claimed) this.#start(sessionId, lease);
      if (claimed.length === 0) return;
    }
  });

  /** Resolves when the worker has room, or is stopping. */
  async whenFree(): Promise<void> {
    while (this.room <= 0 && !this.#worker.stopping.aborted) {
      await new Promise<void>((resolve) => {
        this.#onRoom = resolve;
      });
    }
  }

  /** Resolves when no session is held. */
  async ended(): Promise<void> {
    this.#onRoom();
    await this.fill().catch(ignore);
    await Promise.all(this.#working);
  }

  #start(sessionId: string, lease: Lease): void {
    const working = this.#drain(sessionId, lease)
      .catch(ignore)
      .then(() => {
        this.#working.delete(working);
        this.fill().catch(ignore).then(this.#onRoom);
      });
    this.#working.add(working);
  }

  async #lendRoom(tenant: string, waiting: Promise<unknown>): Promise<void> {
    const session = { tenant };
    const refill = (): unknown => this.fill().catch(ignore).then(this.#onRoom);
    this.#heldBack.add(session);
    refill();
    await waiting.catch(ignore);
    this.#heldBack.delete(session);
    refill();
  }

  async #drain(sessionId: string, lease: Lease): Promise<void> {
    const { db, leases, queue } = this.#backend;
    const { log, stopping } = this.#worker;
    const unpin = leases.pin(sessionId, lease);
    // Checked between the read and the write of an update. A successor's first act changes the inbox's version, so a
    // write that is delayed past the lease fails, and its second try meets this check.
    const assertHeld = (): void => {
      if (lease.remainingMs <= 0) throw leaseLost();
    };
    const drain = this.#worker.drain(sessionId, assertHeld, (tenant, waiting) => void this.#lendRoom(tenant, waiting));
    this.#drains.set(sessionId, drain);
    await drain.done.catch(async (error: unknown) => {
      log("error", "session.stalled", { sessionId, error: messageOf(error) });
      if (!lease.lost.aborted) await sleep(systemClock, PAUSE_AFTER_FAILURE_MS, stopping);
    });
    unpin();
    // While our lease lives, nobody else could take a session that we failed to give back. A worker that is
    // stopping need not insist, since its lease is about to end.
    await db.patiently(Number.POSITIVE_INFINITY, () =>
      queue.unclaim(sessionId, lease).catch((error: unknown) => {
        if (!stopping.aborted) throw error;
      }),
    );
    if (this.#drains.get(sessionId) === drain) this.#drains.delete(sessionId);
    // Sets the timer of a pause. A job may also have come just as the drain ended, and its nudge have found nobody.
    await queue.wake(sessionId);
  }
}
