// Reading, listing and deleting sessions, none of which takes a lease.
import { dateDamage, decodeLine, newHeader } from "../codec.ts";
import { type Entry, type Header, JOURNAL_FORMAT } from "../entries.ts";
import { newerFormat } from "../errors.ts";
import { continued, type Reading } from "../recent.ts";
import { wordsIn } from "../search.ts";
import { NO_TOTALS, totalsOf } from "../summary.ts";
import type { ListOptions, ReadOptions, SessionSummary, Store } from "../types.ts";
import { type Database, escapeText, unescapeText } from "./database.ts";

export interface SessionRow {
  key: string;
  id: string;
  format: number;
  cwd: string;
  created_at: number;
  updated_at: number;
  epoch: number;
  length: number;
  checkpoint: number;
  totals: string | null;
  standing: string | null;
}

const ENTRIES_PER_READ = 2_000;
const READ_ENTRIES = `
  select position, line from keelson.entries where session = $1 and position >= $2 and position < $3 order by position`;
/** An index has this very condition. */
const READ_TOTALS = `
  select position, line from keelson.entries
  where session = $1 and position < $2 and (left(line, 13) = '{"type":"run.' or (left(line, 17) = '{"type":"message"' and strpos(line, '"totals"') > 0))
  order by position desc limit $3`;
const COLUMNS = "key, id, format, cwd, created_at, updated_at, epoch, length, checkpoint, totals, standing";

export function searchable(text: string): string {
  return text.toLowerCase().toWellFormed().replaceAll("\0", "\ufffd");
}

/** Refuses a newer format. */
export async function findSession(db: Database, id: string): Promise<SessionRow | undefined> {
  const [row] = await db.query<SessionRow>(`select ${COLUMNS} from keelson.sessions where id = $1`, [escapeText(id)]);
  if (row && row.format > JOURNAL_FORMAT) throw newerFormat(`Session ${JSON.stringify(id)}`, row.format);
  return row;
}

export function headerOf(row: SessionRow): Header {
  return newHeader(unescapeText(row.id), unescapeText(row.cwd), row.created_at);
}

async function readEntries(db: Database, row: SessionRow, from: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (let start = from; start < row.length; start += ENTRIES_PER_READ) {
    const range = [row.key, start, Math.min(row.length, start + ENTRIES_PER_READ)];
    for (const { position, line } of await db.query<{ position: number; line: string }>(READ_ENTRIES, range)) {
      entries.push(...decodeLine(line, () => `Entry ${position} of session "${row.id}"`));
    }
  }
  return dateDamage(entries, row.created_at);
}

/** From the last checkpoint on, or from an earlier one if that is damaged. */
export async function readLiveEntries(db: Database, row: SessionRow, earlier?: Reading): Promise<Entry[]> {
  if (earlier && row.checkpoint < earlier.end) return continued(earlier, await readEntries(db, row, earlier.end));
  const live = await readEntries(db, row, row.checkpoint);
  if (row.checkpoint === 0 || live[0]?.type === "checkpoint") return live;
  const all = await readEntries(db, row, 0);
  const checkpoint = all.findLastIndex((entry) => entry.type === "checkpoint");
  return all.slice(Math.max(0, checkpoint));
}

async function readTotals(db: Database, row: SessionRow, isFarEnough: (entry: Entry) => boolean): Promise<Entry[]> {
  const found: Entry[] = [];
  // What is looked for is nearly always among the last few.
  for (let before = row.length, count = 2; ; count = Math.min(count * 8, ENTRIES_PER_READ)) {
    const rows = await db.query<{ position: number; line: string }>(READ_TOTALS, [row.key, before, count]);
    for (const { position, line } of rows) {
      const entry = decodeLine(line, () => "").find(totalsOf);
      if (entry && found.push(entry) && isFarEnough(entry)) return found.reverse();
      before = position;
    }
    if (rows.length < count) return found.reverse();
  }
}

export async function readSession(
  db: Database,
  id: string,
  { live, totalsFrom, after }: ReadOptions,
): ReturnType<Store["read"]> {
  const row = await findSession(db, id);
  if (!row || row.length === 0) return undefined;
  if (totalsFrom) return { header: headerOf(row), entries: await readTotals(db, row, totalsFrom) };
  if (live) return { header: headerOf(row), entries: await readLiveEntries(db, row) };
  const [key, length] = after?.split(" ") ?? [];
  const continues = key === row.key;
  const entries = (await readEntries(db, row, continues ? Number(length) : 0)).filter(
    ({ type }) => type !== "checkpoint",
  );
  const cursor = { at: `${row.key} ${row.length}`, continues };
  return { header: headerOf(row), entries, ...(after !== undefined && { cursor }) };
}

/** Only the conditions that are asked for are in the query, so that the planner can choose an index for them. */
function listQuery({ search, offset = 0, limit, tenant, ids, paused, topLevel }: ListOptions): [string, unknown[]] {
  const values: unknown[] = [offset, Number.isFinite(limit) ? limit : null];
  const given = (value: unknown): string => `$${values.push(value)}`;
  const conditions = ["length > 0"];
  if (tenant !== undefined) conditions.push(`tenant = ${given(escapeText(tenant ?? ""))}`);
  if (ids) conditions.push(`id = any(${given(ids.map(escapeText))})`);
  if (paused) conditions.push(`starts_with(standing, '{"status":"paused"')`);
  // A title cannot match, since its quotes are escaped.
  if (topLevel) conditions.push(`coalesce(strpos(totals, '"parent":"'), 0) = 0`);
  for (const word of wordsIn(search).map((each) => given(searchable(each)))) {
    const isIn = (column: string): string => `strpos(${column}, ${word}) > 0`;
    conditions.push(`(${["search_id", "search_title", "search_prompt"].map(isIn).join(" or ")})`);
  }
  return [
    `select ${COLUMNS}, lease is not null as held from keelson.sessions where ${conditions.join(" and ")}
     order by updated_minute desc, updated_at desc, id offset $1 limit $2`,
    values,
  ];
}

export async function listSessions(db: Database, options: ListOptions): Promise<SessionSummary[]> {
  return (await db.query<SessionRow & { held: boolean }>(...listQuery(options))).map((row) => {
    const summary: SessionSummary = {
      id: unescapeText(row.id),
      createdAt: row.created_at,
      updatedAt: row.updated_at,
      ...(row.totals ? JSON.parse(row.totals) : NO_TOTALS),
      ...(row.standing ? JSON.parse(row.standing) : { status: "idle" }),
    };
    return summary.status === "running" && !row.held ? { ...summary, status: "crashed" } : summary;
  });
}

/** `undefined` when the session is in use. */
export async function deleteSession(db: Database, id: string): Promise<boolean | undefined> {
  const remove = "delete from keelson.sessions where id = $1 and lease is null returning length";
  const [removed] = await db.query<{ length: number }>(remove, [escapeText(id)]);
  if (removed) return removed.length > 0;
  const remains = await db.query("select from keelson.sessions where id = $1", [escapeText(id)]);
  return remains.length > 0 ? undefined : false;
}
