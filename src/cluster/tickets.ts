// A ticket is a graphile-worker job that says "drain this session". The work itself is in the inbox, so a ticket that
// is lost or doubled does no harm: the sweep issues another, and only the worker that claims the session drains it.
import { Logger, runMigrations, type WorkerPoolOptions } from "graphile-worker";
import { type Database, escapeText } from "../store/postgres/database.ts";
import { hasWorkAt } from "../store/postgres/inbox.ts";
import type { Lease } from "../store/postgres/lease.ts";
import { LOCK_SPACE } from "../store/postgres/schema.ts";

const SCHEMA = "keelson_queue";
export const TASK = "drain";
export const NUDGE_CHANNEL = "keelson_nudge";

/** Silent: it would log each ticket, and each poll of an outage. Our own log tells of the same failures. */
export const QUEUE_OPTIONS: WorkerPoolOptions = { schema: SCHEMA, logger: new Logger(() => () => {}) };

/**
 * The key makes a second ticket take the place, and the turn, of one that still waits. A session whose run has lost
 * its worker goes ahead of those that have not begun.
 */
const ticketFor = (session: string): string => `
  ${SCHEMA}.add_job('${TASK}', json_build_object('session', ${session}),
    job_key => md5(${session}), job_key_mode => 'preserve_run_at', max_attempts => 1,
    priority => -(exists (select from keelson.jobs its where its.session_id = ${session} and state = 'running'))::integer)`;

const WAKE = `
  select case when exists (select from keelson.drains where session_id = $1)
    then pg_notify('${NUDGE_CHANNEL}', $1) is null else ${ticketFor("$1::text")} is null end`;

const SWEEP = `
  select ${ticketFor("waiting.session_id")} is null from (
    select session_id from keelson.jobs where ${hasWorkAt("$1")}
    group by session_id order by min(position)
  ) waiting
  where not exists (select from keelson.drains where session_id = waiting.session_id)
    and not exists (select from ${SCHEMA}.jobs where key = md5(waiting.session_id) and attempts = 0)`;

/** Our own lease may be there already, after a try whose answer was lost. */
const CLAIM = `
  insert into keelson.drains values ($1, $2)
  on conflict (session_id) do update set lease = $2 where drains.lease = $2 returning 1`;
const UNCLAIM = "delete from keelson.drains where session_id = $1 and lease = $2";

/** graphile-worker unlocks the tickets of a dead worker after four hours, and would then keep them for ever. */
const DISCARD_SPENT = `
  select from ${SCHEMA}.complete_jobs(array(select id from ${SCHEMA}.jobs where attempts > 0 and locked_at is null))`;

/** Each ticket uses up a number of this 32-bit sequence, though its table has one row. */
const REWIND_TASK_IDS = `
  select setval(pg_get_serial_sequence('${SCHEMA}._private_tasks', 'id'), max(id)) from ${SCHEMA}._private_tasks`;

export class Tickets {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Creates or upgrades the queue's schema, one process at a time. */
  async migrate(): Promise<void> {
    const turn = this.#db.newClient();
    const pgPool = this.#db.newPool(1);
    try {
      await turn.connect();
      const lock = `select pg_try_advisory_lock(${LOCK_SPACE.queueMigration}, 0) as got, pg_sleep(0.005)`;
      while (!(await turn.query(lock)).rows[0].got);
      await runMigrations({ ...QUEUE_OPTIONS, pgPool });
    } catch (error) {
      throw this.#db.explain(error);
    } finally {
      await Promise.allSettled([turn.end(), pgPool.end()]);
    }
  }

  /** Nudges the worker that has the session, or else issues a ticket. */
  async wake(sessionId: string): Promise<void> {
    await this.#db.query(WAKE, [escapeText(sessionId)]);
  }

  /** Issues a ticket for each session that has work, but neither a worker nor a ticket. */
  async sweep(): Promise<void> {
    await this.#db.query(SWEEP, [Date.now()]);
  }

  /** A claim ends with its lease. */
  async claim(sessionId: string, lease: Lease): Promise<boolean> {
    return (await this.#db.query(CLAIM, [escapeText(sessionId), lease.id])).length > 0;
  }

  async unclaim(sessionId: string, lease: Lease): Promise<void> {
    await this.#db.query(UNCLAIM, [escapeText(sessionId), lease.id]);
  }

  async tidy(): Promise<void> {
    await this.#db.query(REWIND_TASK_IDS);
    await this.#db.query(DISCARD_SPENT);
  }
}
