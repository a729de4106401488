// Taking a session, and giving it back.
import { setTimeout as delay } from "node:timers/promises";
import { JOURNAL_FORMAT } from "../entries.ts";
import { busyOnce, NamedMutex } from "../mutex.ts";
import { isWorthKeeping, RecentReadings } from "../recent.ts";
import type { Journal, OpenOptions } from "../types.ts";
import { type Database, escapeText, ignore, leaseLost } from "./database.ts";
import { PostgresJournal } from "./journal.ts";
import type { Lease, Leases } from "./lease.ts";
import { postgresOutputs } from "./outputs.ts";
import { findSession, headerOf, readLiveEntries, type SessionRow, searchable } from "./sessions.ts";

const POLL_MS = 50;
/** Closing waits no longer than this for a database that is away; the release goes on behind it. */
const RELEASE_WAIT_MS = 1_000;

/** Our own lease may be there already, after a try whose answer was lost. */
const TAKE = `
  insert into keelson.sessions (id, lease, format, cwd, created_at, updated_at, search_id)
  values ($1, $2, ${JOURNAL_FORMAT}, coalesce($3, $4), $5, $5, $6)
  on conflict (id) do update set lease = $2, epoch = sessions.epoch + 1, cwd = coalesce($3, sessions.cwd)
  where sessions.format <= ${JOURNAL_FORMAT} and (sessions.lease is null or sessions.lease = $2)
  returning *`;
const RELEASE = `
  with unused as (delete from keelson.sessions where id = $1 and lease = $2 and length = 0)
  update keelson.sessions set lease = null where id = $1 and lease = $2 and length > 0`;

export class Opener {
  readonly #db: Database;
  readonly #leases: Leases;
  readonly #outageMs: number;
  readonly #recent = new RecentReadings();
  readonly #mutex = new NamedMutex();
  readonly #journals = new Set<Journal>();

  constructor(db: Database, leases: Leases, outageMs: number) {
    this.#db = db;
    this.#leases = leases;
    this.#outageMs = outageMs;
  }

  async open(id: string, options: OpenOptions): Promise<Journal> {
    const waiting = busyOnce(options);
    await this.#mutex.take(id, waiting);
    let lease: Lease | undefined;
    const tryOnce = async (): Promise<Journal | undefined> => {
      options.signal?.throwIfAborted();
      lease = await this.#leases.forSession(id);
      if (lease.lost.aborted) throw leaseLost();
      const row = await this.#take(id, lease, options);
      if (row) return this.#journalOf(id, row, lease);
      await Promise.all([findSession(this.#db, id), this.#leases.reap()]);
      return undefined;
    };
    try {
      for (;;) {
        const journal = await this.#db.patiently(this.#outageMs, tryOnce);
        if (journal) return journal;
        waiting.onBusy?.();
        await delay(POLL_MS);
      }
    } catch (error) {
      await this.#release(id, lease);
      throw error;
    }
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#journals].map((journal) => journal.close()));
  }

  async #take(id: string, lease: Lease, { cwd, createdAt }: OpenOptions): Promise<SessionRow | undefined> {
    const folders = [cwd === undefined ? null : escapeText(cwd), escapeText(process.cwd())];
    const values = [escapeText(id), lease.id, ...folders, createdAt ?? Date.now(), searchable(id)];
    return (await this.#db.query<SessionRow>(TAKE, values))[0];
  }

  async #journalOf(id: string, row: SessionRow, lease: Lease): Promise<Journal> {
    const { key, epoch, length } = row;
    const entries = await readLiveEntries(
      this.#db,
      row,
      this.#recent.take(id, () => key),
    );
    if (isWorthKeeping(entries)) this.#recent.keep(id, { entries: [...entries], end: length, version: key });
    const outputs = postgresOutputs(this.#db, { id, key, epoch }, this.#outageMs);
    const release = (): Promise<void> => {
      this.#journals.delete(journal);
      return this.#release(id, lease);
    };
    const held = { header: headerOf(row), key, epoch, length, lease, entries, outputs, release };
    const journal = new PostgresJournal(this.#db, held, this.#outageMs);
    this.#journals.add(journal);
    return journal;
  }

  /** Never gives up: while our lease lives, nobody else could take a session that we failed to give back. */
  #release(id: string, lease: Lease | undefined): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, RELEASE_WAIT_MS);
      const giveBack = async (): Promise<unknown> => lease && this.#db.query(RELEASE, [escapeText(id), lease.id]);
      void this.#db
        .patiently(Number.POSITIVE_INFINITY, giveBack)
        .catch(ignore)
        .then(() => {
          this.#mutex.release(id);
          clearTimeout(timer);
          resolve();
        });
    });
  }
}
