// A process holds its sessions by one lease. Two things keep the lease: an advisory lock, which the server frees at
// once when the process is killed, and a heartbeat, which stops when it is frozen or cut off.
import { setTimeout as delay } from "node:timers/promises";
import type pg from "pg";
import { KeelsonError } from "../../core/errors.ts";
import { type Database, DatabaseAway, ignore } from "./database.ts";
import { keepLink, type Link } from "./link.ts";
import { LOCK_SPACE } from "./schema.ts";

/** How long a lease is in doubt before it ends: time for a live holder to replace a broken connection. */
const DOUBT_MS = 500;
/** After an outage that it saw itself, a process gives the others this long to come back as well. */
const AMNESTY_MS = 1_500;
/** A holder stops trusting its lease this long before anyone else could end it. */
const MARGIN_MS = 200;

export class Lease {
  readonly id: number;
  readonly #lost = new AbortController();
  /** On two clocks: the steady one stands still while the machine sleeps, and the other can be set back. */
  #trustedUntil = { steady: 0, wall: 0 };

  constructor(id: number) {
    this.id = id;
  }

  /** Aborts when the lease is known to have ended. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** How much longer nobody else can have this holder's sessions. */
  get remainingMs(): number {
    if (this.lost.aborted) return 0;
    return Math.min(this.#trustedUntil.steady - performance.now(), this.#trustedUntil.wall - Date.now());
  }

  trustFor(ms: number): void {
    this.#trustedUntil = { steady: performance.now() + ms, wall: Date.now() + ms };
  }

  end(): void {
    this.#lost.abort();
  }
}

const CREATE = "insert into keelson.leases (expires_at) values (now() + $1 * interval '1 ms') returning id";
const RENEW = `
  update keelson.leases set expires_at = now() + $2 * interval '1 ms', doubted_since = null where id = $1`;
// Shared, because the server may not yet have noticed that this holder's last connection is dead.
const LOCK = `select pg_advisory_lock_shared(${LOCK_SPACE.lease}, $1)`;

const END_DEAD_LEASES = `
  with doubted as (
    update keelson.leases set doubted_since = now() where id in (
      select id from keelson.leases
      where doubted_since is null and (expires_at < now() or pg_try_advisory_xact_lock(${LOCK_SPACE.lease}, id))
      for no key update skip locked)
  )
  delete from keelson.leases where doubted_since < now() - interval '${DOUBT_MS} ms' returning id`;

/** Keeps this process in possession of a lease, taking a new one whenever the last is lost. */
export class Leases {
  readonly #db: Database;
  readonly #leaseMs: number;
  readonly #pinned = new Map<string, Lease>();
  #link: Link | undefined;
  #lease: Lease | undefined;
  #droppedAt = Number.NEGATIVE_INFINITY;
  #closed = false;

  constructor(db: Database, leaseMs: number) {
    this.#db = db;
    this.#leaseMs = leaseMs;
  }

  /** The first call starts the keeping. */
  async current(): Promise<Lease> {
    if (this.#closed) throw new KeelsonError("store", "The store is closed. Make a new one.");
    this.#link ??= keepLink(this.#db, {
      connected: (client) => this.#attach(client),
      beat: async (client) => (await this.#renew(client)) || this.#attach(client),
      dropped: () => {
        this.#droppedAt = performance.now();
        this.#lease?.trustFor(Math.min(this.#lease.remainingMs, DOUBT_MS - MARGIN_MS));
      },
    });
    for (let waited = 0; waited < 1_000; waited += 5) {
      if (this.#lease && this.#lease.remainingMs > 0) return this.#lease;
      await delay(5);
    }
    throw new DatabaseAway("store", "The database cannot be reached, so no session can be taken. Check that it is up.");
  }

  /**
   * Until the returned function is called, this process opens the session under this lease or not at all. Else a worker
   * that froze between taking a job and opening its session could wake, get a new lease, and run the job a second time.
   */
  pin(sessionId: string, lease: Lease): () => void {
    this.#pinned.set(sessionId, lease);
    return () => this.#pinned.delete(sessionId);
  }

  async forSession(sessionId: string): Promise<Lease> {
    return this.#pinned.get(sessionId) ?? this.current();
  }

  /** Doubts the leases of holders that seem dead, and ends those doubted long enough. Says whether it ended any. */
  async reap(): Promise<boolean> {
    if (performance.now() - this.#droppedAt < AMNESTY_MS) return false;
    return (await this.#db.query(END_DEAD_LEASES)).length > 0;
  }

  /** For a caller that looks only once, and so must wait out any doubt. */
  async reapFully(): Promise<void> {
    await this.reap();
    if ((await this.#db.query("select from keelson.leases where doubted_since is not null")).length === 0) return;
    await delay(DOUBT_MS + 10);
    await this.reap();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#link?.close();
    if (!this.#lease) return;
    this.#lease.end();
    await this.#db.query("delete from keelson.leases where id = $1", [this.#lease.id]).catch(ignore);
  }

  async #attach(client: pg.Client): Promise<void> {
    do {
      this.#lease ??= new Lease((await client.query(CREATE, [this.#leaseMs])).rows[0].id);
      await client.query(LOCK, [this.#lease.id]);
    } while (!(await this.#renew(client)));
  }

  async #renew(client: pg.Client): Promise<boolean> {
    const lease = this.#lease;
    if (!lease) return false;
    const askedAt = performance.now();
    if ((await client.query(RENEW, [lease.id, this.#leaseMs])).rowCount === 1) {
      lease.trustFor(this.#leaseMs - MARGIN_MS - (performance.now() - askedAt));
      return true;
    }
    this.#lease = undefined;
    lease.end();
    return false;
  }
}
