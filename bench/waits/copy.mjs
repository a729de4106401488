// Fills a database with copies of the one run that is parked in it, in the session `s0`. Each copy can be woken.
import { sql } from "../../scripts/postgres.mjs";

const COLUMNS = `
  select column_name as name, data_type as type from information_schema.columns
  where table_schema = 'keelson' and table_name = $1 and is_identity = 'NO' and is_generated = 'NEVER'`;

export async function copyParkedRun(url, count) {
  const [{ run_id: runId, wake_at: wakeAt }] = await sql(url, "select run_id, wake_at from keelson.jobs");
  const numbers = `generate_series(1, ${count - 1}) n`;
  const renamed = (text) =>
    `regexp_replace(replace(${text}, '${runId}', md5(n::text)::uuid::text), '(^|")s0($|")', '\\1s' || n || '\\2', 'g')`;

  async function copy(table, { join = "", values = {} } = {}) {
    const columns = await sql(url, COLUMNS, [table]);
    const copyOf = ({ name, type }) => values[name] ?? (type === "text" ? renamed(`old.${name}`) : `old.${name}`);
    const into = `keelson.${table} (${columns.map(({ name }) => name)})`;
    await sql(url, `insert into ${into} select ${columns.map(copyOf)} from keelson.${table} old, ${numbers} ${join}`);
  }

  for (const table of ["sessions", "inboxes", "jobs"]) await copy(table);
  await copy("entries", { join: "join keelson.sessions own on own.id = 's' || n", values: { session: "own.key" } });
  const timer = `('drain', null, null, to_timestamp(${wakeAt} / 1000.0), 1, md5('s' || n), null, null)`;
  const timers = `array(select ${timer}::keelson_queue.job_spec from ${numbers})`;
  await sql(url, `select count(*) from keelson_queue.add_jobs(${timers})`);
  await sql(url, "analyze");
}
