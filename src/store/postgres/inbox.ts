// Each session's inbox has a version, and a write goes through only if the version is still the one that was read.
// So no lock outlasts a statement, and a process that freezes holds nobody up.
import { randomUUID } from "node:crypto";
import type { Delivery, Depth, InboxChange, Job, JobFilter, RunInbox, SignalHead } from "../inbox.ts";
import { isOpen, labelOf } from "../inbox.ts";
import { NamedMutex } from "../mutex.ts";
import type { Wakeups } from "../wakeups.ts";
import { type Database, escapeText, unescapeText } from "./database.ts";
import { HAS_TIMER, IS_ACTIVE, IS_OPEN, IS_READY } from "./schema.ts";

// A job a line, as the driver reads an array of long texts one character at a time.
const SNAPSHOT = `
  select (select version from keelson.inboxes where session_id = $1),
         (select string_agg(job, chr(10) order by position) from keelson.jobs where session_id = $1 and ${IS_OPEN}) as open,
         (select string_agg(head, chr(10) order by position) from keelson.signals where session_id = $1) as signals,
         (select job from keelson.jobs where run_id = $2) as same_id`;

const NEXT_VERSION = `
  insert into keelson.inboxes values ($1, $3)
  on conflict (session_id) do update set version = $3 where inboxes.version = $2 returning 1`;
/** Tenants take turns: a job goes one round after its tenant's last, and never into a round that is over. */
const NEXT_ROUND = `1 + coalesce(greatest(
  (select max(round) from keelson.jobs where ${IS_READY} and tenant = changed.tenant),
  (select min(round) from keelson.jobs where ${IS_READY} and round > 0)), 0)`;
const insertJobs = (round: string): string => `
  insert into keelson.jobs (session_id, run_id, state, accepted_at, updated_at, wake_at, tenant, agent, status, reason, job, round)
  select $1, changed.*, ${round} from current, unnest(
    $4::text[], $5::text[], $6::float8[], $7::float8[], $8::float8[], $9::text[], $10::text[], $11::text[], $12::text[], $13::text[]
  ) changed (run_id, state, accepted_at, updated_at, wake_at, tenant, agent, status, reason, job)`;
const REPLACE_JOB = `on conflict (run_id) do update set
  (state, updated_at, wake_at, status, reason, job) =
  (excluded.state, excluded.updated_at, excluded.wake_at, excluded.status, excluded.reason, excluded.job)`;

const ADD = `with current as (${NEXT_VERSION}) ${insertJobs(NEXT_ROUND)} on conflict do nothing returning 1`;
const REOPEN = `
  with current as (${NEXT_VERSION}) ${insertJobs(NEXT_ROUND)} ${REPLACE_JOB}, position = default, round = excluded.round
  returning 1`;
/** Round 0 puts a run that has begun ahead of those that have not, when it has lost its worker or its wait is over. */
const UPDATE = `
  with current as (${NEXT_VERSION}), jobs as (
    ${insertJobs("0")} ${REPLACE_JOB}, round = case when excluded.state = 'running' then 0 else jobs.round end
  ), deliveries as (
    insert into keelson.deliveries
    select owed.* from current, unnest($14::text[], $15::text[], $16::integer[], $17::float8[]) owed
    on conflict (id) do update set (body, attempts, due_at) = (excluded.body, excluded.attempts, excluded.due_at)
  ), added as (
    insert into keelson.signals (session_id, id, head, signal) select $1, $18, $19, $20 from current where $18::text is not null
  ), dropped as (
    delete from keelson.signals using current where session_id = $1 and id = any($21::text[])
  )
  select from current`;

const WITH_WORK = `
  select session_id from keelson.jobs where (${IS_READY}) or (${HAS_TIMER} and wake_at <= $1)
  group by session_id order by min(accepted_at), min(position)`;
const DEPTH = `
  select count(*) filter (where state = 'queued')::integer as queued,
         count(*) filter (where state = 'running')::integer as running
  from keelson.jobs where ${IS_ACTIVE}`;
const SIGNALS = "select signal from keelson.signals where session_id = $1 order by position";
const CLAIM_DELIVERIES = `
  with due as (select id from keelson.deliveries where due_at <= $1 order by due_at limit $3 for update skip locked)
  update keelson.deliveries set attempts = attempts + 1, due_at = $2 from due where deliveries.id = due.id
  returning deliveries.id, body, attempts, due_at as "dueAt"`;
const PRUNE_JOBS = `
  with gone as (delete from keelson.jobs where updated_at < $1 and not (${IS_OPEN}) returning 1)
  select count(*)::integer from gone`;
const PRUNE_INBOXES = `
  delete from keelson.inboxes where (session_id, version) in (
    select session_id, version from keelson.inboxes idle
    where not exists (select from keelson.jobs where session_id = idle.session_id)
      and not exists (select from keelson.signals where session_id = idle.session_id))`;

interface Snapshot {
  version: string | null;
  open: Job[];
  signals: SignalHead[];
  sameId: Job | undefined;
}

const parseLines = <Value>(lines: string | null): Value[] => lines?.split("\n").map((line) => JSON.parse(line)) ?? [];

export function postgresInbox(db: Database, wakeups: () => Promise<Wakeups>): RunInbox {
  // Writers in one process take turns rather than spoil each other's tries.
  const mutex = new NamedMutex();

  async function snapshot(sessionId: string, runId?: string): Promise<Snapshot> {
    type Row = Record<"version" | "open" | "signals" | "same_id", string | null>;
    const [row] = (await db.query<Row>(SNAPSHOT, [escapeText(sessionId), runId])) as [Row];
    return {
      version: row.version,
      open: parseLines(row.open),
      signals: parseLines(row.signals),
      sameId: parseLines<Job>(row.same_id)[0],
    };
  }

  async function write(statement: string, sessionId: string, seen: Snapshot, columns: unknown[]): Promise<boolean> {
    return (await db.query(statement, [escapeText(sessionId), seen.version, randomUUID(), ...columns])).length > 0;
  }

  async function readJobs(query: string, values: unknown[]): Promise<Job[]> {
    return (await db.query<{ job: string }>(query, values)).map((row) => JSON.parse(row.job));
  }

  return {
    wakeups,

    add: (job, admit) =>
      mutex.during(job.sessionId, async () => {
        for (;;) {
          const seen = await snapshot(job.sessionId, job.runId);
          if (seen.sameId) return seen.sameId;
          admit?.(seen.open);
          if (await write(ADD, job.sessionId, seen, jobColumns([job]))) return undefined;
        }
      }),

    reopen: (job) =>
      mutex.during(job.sessionId, async () => {
        for (;;) {
          const seen = await snapshot(job.sessionId, job.runId);
          if (seen.sameId?.state !== "ended" || seen.sameId.starts !== job.starts) return false;
          if (await write(REOPEN, job.sessionId, seen, jobColumns([job]))) return true;
        }
      }),

    update: (sessionId, change) =>
      mutex.during(sessionId, async () => {
        for (;;) {
          const seen = await snapshot(sessionId);
          const made = change(seen.open, seen.signals);
          const { jobs = [], deliveries = [], addSignal, dropSignals = [] }: InboxChange = made;
          if (jobs.length + deliveries.length + dropSignals.length === 0 && !addSignal) return made;
          const columns = [...jobColumns(jobs), ...deliveryColumns(deliveries), ...signalColumns(made)];
          if (await write(UPDATE, sessionId, seen, columns)) return made;
        }
      }),

    get: async (runId) => (await readJobs("select job from keelson.jobs where run_id = $1", [escapeText(runId)]))[0],
    list: (filter) => readJobs(...listQuery(filter)),
    openJobs: async (sessionId) => (await snapshot(sessionId)).open,

    async signals(sessionId) {
      return (await db.query<{ signal: string }>(SIGNALS, [escapeText(sessionId)])).map((row) =>
        JSON.parse(row.signal),
      );
    },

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

/** One statement for each set of filters, so that each is planned for its own index. */
function listQuery({ offset, limit, ...filter }: JobFilter): [string, unknown[]] {
  const columns = (["status", "reason", "tenant", "agent"] as const).filter((name) => filter[name] !== undefined);
  const conditions = columns.map((name, index) => `and ${name} = $${index + 3}`).join(" ");
  return [
    `select job from keelson.jobs where status is not null ${conditions}
     order by accepted_at desc, position desc offset $1 limit $2`,
    [offset, limit, ...columns.map((name) => escapeText(filter[name] ?? ""))],
  ];
}

const JOB_COLUMNS: ((job: Job) => unknown)[] = [
  (job) => job.runId,
  (job) => job.state,
  (job) => job.acceptedAt,
  (job) => job.updatedAt,
  (job) => (isOpen(job) ? job.wakeAt : undefined),
  (job) => escapeText(job.tenant ?? ""),
  (job) => escapeText(job.agent ?? ""),
  (job) => labelOf(job)?.status,
  (job) => labelOf(job)?.reason,
  (job) => JSON.stringify(job),
];

function jobColumns(jobs: readonly Job[]): unknown[] {
  return JOB_COLUMNS.map((column) => jobs.map(column));
}

function deliveryColumns(deliveries: readonly Delivery[]): unknown[] {
  const stored = deliveries.map((delivery) => ({ ...delivery, body: escapeText(delivery.body) }));
  return (["id", "body", "attempts", "dueAt"] as const).map((field) => stored.map((delivery) => delivery[field]));
}

function signalColumns({ addSignal: added, dropSignals = [] }: InboxChange): unknown[] {
  const row = added && [escapeText(added.id), JSON.stringify({ ...added, payload: undefined }), JSON.stringify(added)];
  return [...(row ?? [null, null, null]), dropSignals.map(escapeText)];
}
