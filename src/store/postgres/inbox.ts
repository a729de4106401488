// Each session's inbox has a version, and a write goes through only if the version is still the one that was read.
// So no lock outlasts a statement, and a process that freezes holds nobody up.
import { randomUUID } from "node:crypto";
import type { Delivery, Depth, Inbox, InboxChange, Job } from "../inbox.ts";
import { Turns } from "../turns.ts";
import { type Database, escapeText, unescapeText } from "./database.ts";

const IS_OPEN = "state in ('queued', 'running', 'paused')";

/** SQL: whether a row of `keelson.jobs` needs a worker at the time `now`. */
export function hasWorkAt(now: string): string {
  return `${IS_OPEN} and (state <> 'paused' or wake_at <= ${now})`;
}

// A job a line, as the driver reads an array of long texts one character at a time.
const SNAPSHOT = `
  select (select version from keelson.inboxes where session_id = $1),
         (select string_agg(job, chr(10) order by position) from keelson.jobs where session_id = $1 and ${IS_OPEN}) as open,
         (select job from keelson.jobs where run_id = $2) as same_id`;

const NEXT_VERSION = `
  insert into keelson.inboxes values ($1, $3)
  on conflict (session_id) do update set version = $3 where inboxes.version = $2 returning 1`;
const INSERT_JOBS = `
  insert into keelson.jobs (session_id, run_id, state, accepted_at, updated_at, wake_at, job)
  select $1, changed.* from current, unnest($4::text[], $5::text[], $6::float8[], $7::float8[], $8::float8[], $9::text[]) changed`;
const ADD = `with current as (${NEXT_VERSION}) ${INSERT_JOBS} on conflict do nothing returning 1`;
const REOPEN = `
  with current as (${NEXT_VERSION}) ${INSERT_JOBS} on conflict (run_id) do update
  set (position, state, updated_at, wake_at, job) = (default, excluded.state, excluded.updated_at, null, excluded.job)
  returning 1`;
const UPDATE = `
  with current as (${NEXT_VERSION}), jobs as (
    ${INSERT_JOBS} on conflict (run_id) do update
    set (state, updated_at, wake_at, job) = (excluded.state, excluded.updated_at, excluded.wake_at, excluded.job)
  ), deliveries as (
    insert into keelson.deliveries
    select owed.* from current, unnest($10::text[], $11::text[], $12::integer[], $13::float8[]) owed
    on conflict (id) do update set (body, attempts, due_at) = (excluded.body, excluded.attempts, excluded.due_at)
  )
  select from current`;

const WITH_WORK = `
  select session_id from keelson.jobs where ${hasWorkAt("$1")}
  group by session_id order by min(accepted_at), min(position)`;
const DEPTH = `
  select count(*) filter (where state = 'queued')::integer as queued,
         count(*) filter (where state = 'running')::integer as running
  from keelson.jobs where ${IS_OPEN}`;
const CLAIM_DELIVERIES = `
  with due as (select id from keelson.deliveries where due_at <= $1 order by due_at limit $3 for update skip locked)
  update keelson.deliveries set attempts = attempts + 1, due_at = $2 from due where deliveries.id = due.id
  returning deliveries.id, body, attempts, due_at as "dueAt"`;
const PRUNE_JOBS = `
  with gone as (delete from keelson.jobs where updated_at < $1 and state not in ('queued', 'running') returning 1)
  select count(*)::integer from gone`;
const PRUNE_INBOXES = `
  delete from keelson.inboxes where (session_id, version) in (
    select session_id, version from keelson.inboxes idle
    where not exists (select from keelson.jobs where session_id = idle.session_id))`;

interface Snapshot {
  version: string | null;
  open: Job[];
  sameId: Job | undefined;
}

const parse = (stored: string): Job => JSON.parse(stored);

export function postgresInbox(db: Database): Inbox {
  // Writers in one process take turns rather than spoil each other's tries.
  const turns = new Turns();

  async function snapshot(sessionId: string, runId?: string): Promise<Snapshot> {
    type Row = { version: string | null; open: string | null; same_id: string | null };
    const [row] = (await db.query<Row>(SNAPSHOT, [escapeText(sessionId), runId])) as [Row];
    return {
      version: row.version,
      open: row.open?.split("\n").map(parse) ?? [],
      sameId: row.same_id ? parse(row.same_id) : undefined,
    };
  }

  async function write(statement: string, sessionId: string, seen: Snapshot, columns: unknown[]): Promise<boolean> {
    return (await db.query(statement, [escapeText(sessionId), seen.version, randomUUID(), ...columns])).length > 0;
  }

  return {
    add: (job, admit) =>
      turns.during(job.sessionId, async () => {
        for (;;) {
          const seen = await snapshot(job.sessionId, job.runId);
          if (seen.sameId) return seen.sameId;
          admit?.(seen.open);
          if (await write(ADD, job.sessionId, seen, jobColumns([job]))) return undefined;
        }
      }),

    reopen: (job) =>
      turns.during(job.sessionId, async () => {
        for (;;) {
          const seen = await snapshot(job.sessionId, job.runId);
          if (seen.sameId?.state !== "ended" || seen.sameId.starts !== job.starts) return false;
          if (await write(REOPEN, job.sessionId, seen, jobColumns([job]))) return true;
        }
      }),

    update: (sessionId, change) =>
      turns.during(sessionId, async () => {
        for (;;) {
          const seen = await snapshot(sessionId);
          const made = change(seen.open);
          const { jobs = [], deliveries = [] }: InboxChange = made;
          if (jobs.length + deliveries.length === 0) return made;
          if (await write(UPDATE, sessionId, seen, [...jobColumns(jobs), ...deliveryColumns(deliveries)])) return made;
        }
      }),

    async get(runId) {
      const [row] = await db.query<{ job: string }>("select job from keelson.jobs where run_id = $1", [
        escapeText(runId),
      ]);
      return row && parse(row.job);
    },

    openJobs: async (sessionId) => (await snapshot(sessionId)).open,

    async sessionsWithWork(now) {
      return (await db.query<{ session_id: string }>(WITH_WORK, [now])).map((row) => unescapeText(row.session_id));
    },

    depth: async () => (await db.query<Depth>(DEPTH))[0] as Depth,

    async claimDeliveries(now, until, limit) {
      const claimed = await db.query<Delivery>(CLAIM_DELIVERIES, [now, until, limit]);
      return claimed.map((delivery) => ({ ...delivery, body: unescapeText(delivery.body) }));
    },

    async settleDelivery(id, retryAt) {
      if (retryAt === undefined) await db.query("delete from keelson.deliveries where id = $1", [id]);
      else await db.query("update keelson.deliveries set due_at = $2 where id = $1", [id, retryAt]);
    },

    async prune(before) {
      const [gone] = await db.query<{ count: number }>(PRUNE_JOBS, [before]);
      await db.query(PRUNE_INBOXES);
      return gone?.count ?? 0;
    },
  };
}

function jobColumns(jobs: readonly Job[]): unknown[] {
  const fields = ["runId", "state", "acceptedAt", "updatedAt", "wakeAt"] as const;
  return [...fields.map((field) => jobs.map((job) => job[field])), jobs.map((job) => JSON.stringify(job))];
}

function deliveryColumns(deliveries: readonly Delivery[]): unknown[] {
  const stored = deliveries.map((delivery) => ({ ...delivery, body: escapeText(delivery.body) }));
  return (["id", "body", "attempts", "dueAt"] as const).map((field) => stored.map((delivery) => delivery[field]));
}
