// graphile-worker's jobs are only wake-ups: "there is work", now or at a time. The work itself is in the inbox, so one
// that is lost or doubled does no harm. Only graphile-worker's public functions and view are used.
import { Logger, runMigrations, type WorkerPoolOptions } from "graphile-worker";
import { type Database, escapeText, unescapeText } from "../database.ts";
import type { Lease } from "../lease.ts";
import { HAS_TIMER, IS_OPEN, IS_READY, LOCK_SPACE } from "../schema.ts";

const SCHEMA = "keelson_queue";
export const TASKS = { sessions: "drain", webhooks: "deliver" } as const;
export const NUDGE_CHANNEL = "keelson_nudge";

/** Silent: it would log each wake-up, and each poll of an outage. Our own log tells of the same failures. */
export const QUEUE_OPTIONS: WorkerPoolOptions = { schema: SCHEMA, logger: new Logger(() => () => {}) };

/** A wake-up takes the place of one with the same key that still waits. */
const wakeUp = (task: string, key: string, at = "null"): string =>
  `${SCHEMA}.add_job('${task}', job_key => ${key}, run_at => to_timestamp(${at} / 1000.0), max_attempts => 1) is null`;

const CALL_WORKER = wakeUp(TASKS.sessions, "'now'");
const WAKE = `
  select case
    when exists (select from keelson.drains where session_id = $1) then pg_notify('${NUDGE_CHANNEL}', $1) is null
    when due <= $2 then ${CALL_WORKER}
    when due is not null then ${wakeUp(TASKS.sessions, "md5($1)", "due")} end
  from (
    select min(coalesce(wake_at, 0)) as due from keelson.jobs
    where session_id = $1 and ${IS_OPEN} and (state <> 'paused' or wake_at is not null)
  ) next`;
const WAKE_WEBHOOKS = `
  select ${wakeUp(TASKS.webhooks, "'webhooks'", "min(due_at)")} from keelson.deliveries having count(*) > 0`;

const UNCLAIMED = "not exists (select from keelson.drains where session_id = jobs.session_id)";
/** Timers that are due go first, then the jobs by their round, but for the new jobs of tenants that are full. */
const CLAIM = `
  insert into keelson.drains
  select session_id, $1 from (
    (select session_id from keelson.jobs where ${HAS_TIMER} and wake_at <= $2 and ${UNCLAIMED} order by wake_at limit $3)
    union all
    (select session_id from keelson.jobs where ${IS_READY} and ${UNCLAIMED}
     and (round = 0 or tenant <> all($4::text[])) order by round, position limit $3)
    limit $3
  ) due group by session_id order by session_id
  on conflict do nothing returning session_id`;
const CLAIMED = "select session_id from keelson.drains where lease = $1";
const UNCLAIM = "delete from keelson.drains where session_id = $1 and lease = $2";

/** graphile-worker unlocks the wake-ups of a dead worker after four hours, and would then keep them for ever. */
const DISCARD_SPENT = `
  select from ${SCHEMA}.complete_jobs(array(select id from ${SCHEMA}.jobs where attempts > 0 and locked_at is null))`;

export class WorkQueue {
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

  async wake(sessionId: string): Promise<void> {
    await this.#db.query(WAKE, [escapeText(sessionId), Date.now()]);
  }

  async wakeWebhooks(): Promise<void> {
    await this.#db.query(WAKE_WEBHOOKS);
  }

  /** Passes a wake-up on to a worker with room. */
  async callWorker(): Promise<void> {
    await this.#db.query(`select ${CALL_WORKER}`);
  }

  /** Takes up to `count` sessions that have work and no worker. A claim ends with its lease. */
  claim(lease: Lease, count: number, fullTenants: string[] = []): Promise<string[]> {
    return this.#sessions(CLAIM, [lease.id, Date.now(), count, fullTenants.map(escapeText)]);
  }

  claimed(lease: Lease): Promise<string[]> {
    return this.#sessions(CLAIMED, [lease.id]);
  }

  async unclaim(sessionId: string, lease: Lease): Promise<void> {
    await this.#db.query(UNCLAIM, [escapeText(sessionId), lease.id]);
  }

  async tidy(): Promise<void> {
    await this.#db.query(DISCARD_SPENT);
  }

  async #sessions(query: string, values: unknown[]): Promise<string[]> {
    return (await this.#db.query<{ session_id: string }>(query, values)).map((row) => unescapeText(row.session_id));
  }
}
