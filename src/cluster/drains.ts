// What a worker does with a ticket.
import { sleep } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import type { JobContext } from "../jobs/change.ts";
import { drainSession, type SessionDrain } from "../jobs/drain.ts";
import { takeNext } from "../jobs/rules.ts";
import type { Inbox } from "../store/inbox.ts";
import { ignore, leaseLost } from "../store/postgres/database.ts";
import type { Backend } from "../store/postgres/index.ts";
import type { Lease } from "../store/postgres/lease.ts";
import type { Tickets } from "./tickets.ts";

/** Keeps a session whose store keeps failing from being tried in a tight loop. */
const PAUSE_AFTER_FAILURE_MS = 1_000;

export class Drains {
  readonly #context: JobContext;
  readonly #backend: Backend;
  readonly #tickets: Tickets;
  readonly #stopping: AbortSignal;
  /** A session is here from before its claim until after its release. */
  readonly #taken = new Map<string, SessionDrain | undefined>();
  readonly #working = new Set<Promise<void>>();

  constructor(context: JobContext, backend: Backend, tickets: Tickets, stopping: AbortSignal) {
    this.#context = context;
    this.#backend = backend;
    this.#tickets = tickets;
    this.#stopping = stopping;
  }

  nudge(sessionId: string): void {
    this.#taken.get(sessionId)?.nudge();
  }

  nudgeAll(): void {
    for (const drain of this.#taken.values()) drain?.nudge();
  }

  /** Never rejects: what is left undone stays in the inbox, and gets another ticket. */
  async work(sessionId: string): Promise<void> {
    if (this.#taken.has(sessionId)) return this.nudge(sessionId);
    this.#taken.set(sessionId, undefined);
    const working = this.#claimAndDrain(sessionId)
      .finally(() => this.#taken.delete(sessionId))
      .then(() => this.#passOnLateWork(sessionId))
      .catch(ignore);
    this.#working.add(working);
    await working;
    this.#working.delete(working);
  }

  /** Resolves when no session is being drained. */
  async ended(): Promise<void> {
    await Promise.all(this.#working);
  }

  /** A job may have come just as the drain ended, and its nudge have found nobody. */
  async #passOnLateWork(sessionId: string): Promise<void> {
    const { inbox, clock } = this.#context;
    if (takeNext(await inbox.openJobs(sessionId), clock.now()).taken) await this.#tickets.wake(sessionId);
  }

  async #claimAndDrain(sessionId: string): Promise<void> {
    const { db, leases } = this.#backend;
    const lease = await leases.current();
    const unpin = leases.pin(sessionId, lease);
    try {
      if (this.#stopping.aborted || !(await this.#tickets.claim(sessionId, lease))) return;
      const inbox = fenced(this.#context.inbox, lease);
      const drain = drainSession({ ...this.#context, inbox }, sessionId, this.#stopping);
      this.#taken.set(sessionId, drain);
      await drain.done;
    } catch (error) {
      this.#context.log("error", "session.stalled", { sessionId, error: messageOf(error) });
      if (!lease.lost.aborted) await sleep(this.#context.clock, PAUSE_AFTER_FAILURE_MS, this.#stopping);
    } finally {
      unpin();
      // While our lease lives, nobody else could take a session that we failed to give back. A worker that is
      // stopping need not insist, since its lease is about to end.
      await db.patiently(Number.POSITIVE_INFINITY, () =>
        this.#tickets.unclaim(sessionId, lease).catch((error: unknown) => {
          if (!this.#stopping.aborted) throw error;
        }),
      );
    }
  }
}

/**
 * The lease is checked between the read and the write of an update. A successor's first act changes the inbox's
 * version, so a write that is delayed past the lease fails, and its second try meets this check.
 */
function fenced(inbox: Inbox, lease: Lease): Inbox {
  return {
    ...inbox,
    update: (sessionId, change) =>
      inbox.update(sessionId, (open) => {
        if (lease.remainingMs <= 0) throw leaseLost();
        return change(open);
      }),
  };
}
