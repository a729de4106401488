// Fills a store with copies of real sessions and their runs, which is far quicker than running them.
import { mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "../../scripts/postgres.mjs";

const MINUTE_MS = 60_000;
/** Each copy has these replaced: in its ids, late in its prompt, and as its tenant. */
export const MARKS = { id: "sample", word: "wordmark", tenant: "tenantmark" };
const TENANTS = 50;
/** One copy in this many is of the blocked run. */
const BLOCKED_EVERY = 10;

/** `jobs` are those of the sessions `sample-done` and `sample-blocked`. A copy is a minute older than the one before. */
export function fillFiles(stateDir, archiveDir, jobs, count) {
  const journals = jobs.map(({ sessionId }) => readFileSync(join(stateDir, "sessions", `${sessionId}.jsonl`), "utf8"));
  mkdirSync(archiveDir, { recursive: true });
  for (let n = 1; n <= count; n++) {
    const which = n % BLOCKED_EVERY === 0 ? 1 : 0;
    const { runId, sessionId, updatedAt } = jobs[which];
    const copy = (text) =>
      text
        .replaceAll(sessionId, `s${n}`)
        .replaceAll(runId, `run_${n}`)
        .replaceAll(MARKS.word, `order${n}x`)
        .replaceAll(MARKS.tenant, `t${n % TENANTS}`)
        .replace(/\b\d{13}\b/g, (time) => time - n * MINUTE_MS);
    const seconds = (updatedAt - n * MINUTE_MS) / 1000;
    for (const [path, text] of [
      [join(stateDir, "sessions", `s${n}.jsonl`), journals[which]],
      [join(archiveDir, `run_${n}.json`), JSON.stringify(jobs[which])],
    ]) {
      writeFileSync(path, copy(text));
      utimesSync(path, seconds, seconds);
    }
  }
}

export async function fillPostgres(url, jobs, count) {
  for (const [which, { runId, sessionId }] of jobs.entries()) {
    const copies = `generate_series(1, ${count}) n`;
    const isOfThis = `(n % ${BLOCKED_EVERY} = 0) = ${which === 1}`;
    const copy = (column) =>
      `replace(replace(replace(replace(${column}, '${sessionId}', 's' || n), '${runId}', 'run_' || n),
        '${MARKS.word}', 'order' || n || 'x'), '${MARKS.tenant}', 't' || n % ${TENANTS})`;
    const older = (column) => `${column} - n * ${MINUTE_MS}::float8`;
    await sql(
      url,
      `insert into keelson.sessions (id, format, cwd, created_at, updated_at, length, totals, standing, tenant, search_id, search_title, search_prompt)
         select 's' || n, format, cwd, ${older("created_at")}, ${older("updated_at")}, length, ${copy("totals")}, standing,
           ${copy("tenant")}, 's' || n, search_title, ${copy("search_prompt")}
         from keelson.sessions, ${copies} where id = '${sessionId}' and ${isOfThis} order by n desc;
       insert into keelson.entries
         select made.key, position, ${copy("line")}
         from keelson.entries, ${copies} join keelson.sessions made on made.id = 's' || n
         where session = (select key from keelson.sessions where id = '${sessionId}') and ${isOfThis};
       insert into keelson.jobs (run_id, session_id, state, accepted_at, updated_at, tenant, agent, status, reason, job)
         select 'run_' || n, 's' || n, state, ${older("accepted_at")}, ${older("updated_at")}, ${copy("tenant")}, agent,
           status, reason, ${copy("job")}
         from keelson.jobs, ${copies} where run_id = '${runId}' and ${isOfThis} order by n desc`,
    );
  }
  await sql(url, "vacuum analyze");
}
