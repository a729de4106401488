import { KeelsonError } from "../../core/errors.ts";
import type { Database } from "./database.ts";

/** The first key of each advisory lock that Keelson takes. */
export const LOCK_SPACE = { migration: 0x6b656c00, lease: 0x6b656c01, queueMigration: 0x6b656c02 };

/** Conditions on `keelson.jobs`, each of which has an index. */
export const IS_OPEN = "state in ('queued', 'running', 'paused')";
export const IS_ACTIVE = "state in ('queued', 'running')";
export const IS_READY = `${IS_ACTIVE} and wake_at is null`;
export const HAS_TIMER = "wake_at is not null";

/**
 * Add to the end, and never change one that has been released. JSON is kept as text, because jsonb refuses NUL and
 * lone surrogates. Times from Keelson's own clock are epoch milliseconds.
 */
const MIGRATIONS = [
  `create table keelson.leases (
     id integer generated always as identity (cycle) primary key,
     expires_at timestamptz not null,
     doubted_since timestamptz
   );
   create table keelson.sessions (
     key bigint generated always as identity primary key,
     id text collate "C" not null unique,
     format integer not null,
     cwd text not null,
     created_at float8 not null,
     updated_at float8 not null,
     lease integer references keelson.leases on delete set null,
     epoch integer not null default 1,
     length integer not null default 0,
     checkpoint integer not null default 0,
     totals text,
     standing text,
     search_id text not null,
     search_title text not null default ''
   ) with (fillfactor = 70);
   create index on keelson.sessions (lease) where lease is not null;
   create table keelson.entries (
     session bigint not null references keelson.sessions on delete cascade,
     position integer not null,
     line text not null,
     primary key (session, position)
   );
   create table keelson.outputs (
     session bigint not null references keelson.sessions on delete cascade,
     name text not null,
     start bigint not null,
     bytes bytea not null,
     primary key (session, name, start)
   );
   create table keelson.health (id text primary key, record text not null);
   create table keelson.notes (
     scope text not null,
     position bigint generated always as identity,
     note text not null,
     primary key (scope, position)
   );
   create table keelson.inboxes (session_id text primary key, version uuid not null);
   create table keelson.jobs (
     run_id text primary key,
     session_id text not null,
     position bigint generated always as identity,
     state text not null,
     accepted_at float8 not null,
     updated_at float8 not null,
     wake_at float8,
     job text not null
   );
   create index on keelson.jobs (session_id, position) where state in ('queued', 'running', 'paused');
   create table keelson.deliveries (id text primary key, body text not null, attempts integer not null, due_at float8 not null);
   create table keelson.drains (
     session_id text primary key,
     lease integer not null references keelson.leases on delete cascade
   );`,
  // The results in older jobs are searched as text, since PostgreSQL's JSON functions refuse some of them.
  `alter table keelson.sessions add tenant text not null default '';
   create index on keelson.sessions (tenant) where tenant <> '';
   alter table keelson.jobs
     add tenant text not null default '', add agent text not null default '',
     add status text, add reason text, add round bigint not null default 0;
   update keelson.jobs set
     wake_at = case when state = 'paused' then wake_at end,
     status = case when state in ('queued', 'running') then state else substring(job from '"status":"([a-z]+)"') end,
     reason = case when state in ('paused', 'ended') then substring(job from '"status":"[a-z]+","reason":"([a-z_]+)"') end;
   create index on keelson.jobs (state) where state in ('queued', 'running');
   create index on keelson.jobs (round, position) where state in ('queued', 'running') and wake_at is null;
   create index on keelson.jobs (tenant, round) where state in ('queued', 'running') and wake_at is null;
   create index on keelson.jobs (wake_at) where wake_at is not null;
   create index on keelson.jobs (accepted_at, position);
   create index on keelson.jobs (status, accepted_at, position);
   create index on keelson.jobs (tenant, accepted_at, position);
   create table keelson.signals (
     session_id text not null,
     id text not null,
     position bigint generated always as identity,
     head text not null,
     signal text not null,
     primary key (session_id, id)
   );`,
  `create table keelson.calls (
     id text collate "C" primary key,
     at float8 not null,
     ref text,
     model text not null,
     tenant text not null,
     agent text not null,
     input float8 not null,
     output float8 not null,
     cache_read float8 not null,
     cache_write float8 not null,
     cost float8
   );
   create index on keelson.calls (at);
   create index on keelson.calls (tenant, at);
   create index on keelson.calls using hash (ref) where ref is not null;
   create table keelson.records (id text primary key, value text not null, version integer not null) with (fillfactor = 50);`,
  // An index on `updated_at` itself would be rewritten by every append. The minute changes only now and then.
  String.raw`alter table keelson.sessions
     add search_prompt text,
     add updated_minute float8 generated always as (floor(updated_at / 60000)) stored;
   update keelson.sessions set search_prompt = (
     select lower(regexp_replace(left(substring(line from '"text":"((?:[^"\\]|\\.)*)"'), 20000), '\\[nrt]', ' ', 'g'))
     from keelson.entries
     where session = key and position < 8 and starts_with(line, '{"type":"message","message":{"role":"user"')
     order by position limit 1
   );
   create index on keelson.entries (session, position)
     where (left(line, 13) = '{"type":"run.' or (left(line, 17) = '{"type":"message"' and strpos(line, '"totals"') > 0));
   create index on keelson.sessions (updated_minute);
   create index on keelson.sessions (updated_minute) where starts_with(standing, '{"status":"paused"');
   create index on keelson.jobs (reason, accepted_at, position) where reason is not null;
   create index on keelson.jobs (agent, accepted_at, position) where agent <> '';`,
  `create table keelson.bookmarks (
     session bigint primary key references keelson.sessions on delete cascade,
     bytes bytea not null
   );`,
];

/** Safe when many processes start at once: one migrates, and the others find it done. */
export async function migrate(db: Database): Promise<void> {
  const client = await db.pool.connect();
  const count = async (query: string): Promise<number> => Number((await client.query(query)).rows[0].count);
  try {
    await client.query("begin");
    await client.query("select pg_advisory_xact_lock($1, 0)", [LOCK_SPACE.migration]);
    checkEncoding((await client.query("show server_encoding")).rows[0].server_encoding);
    // Asked first, since even `if not exists` needs the right to create.
    if (!(await count("select count(*) from pg_tables where schemaname = 'keelson' and tablename = 'migrations'"))) {
      await client.query("create schema if not exists keelson");
      await client.query("create table keelson.migrations (version integer primary key, at timestamptz default now())");
    }
    const applied = await count("select count(*) from keelson.migrations");
    if (applied > MIGRATIONS.length) {
      const versions = `version ${applied}, and this Keelson knows ${MIGRATIONS.length}`;
      throw new KeelsonError("store", `The database's schema is at ${versions}. Upgrade Keelson to use it.`);
    }
    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index >= applied) await client.query(`${migration}; insert into keelson.migrations values (${index + 1})`);
    }
    await client.query("commit");
    client.release();
  } catch (error) {
    client.release(true);
    throw error;
  }
}

function checkEncoding(encoding: string): void {
  if (encoding === "UTF8" || encoding === "SQL_ASCII") return;
  throw new KeelsonError("store", `The database's encoding is ${encoding}. Create one with ENCODING 'UTF8'.`);
}
