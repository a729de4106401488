// Reading, listing and deleting sessions, none of which takes a lease.
import { dateDamage, decodeLine, newHeader } from "../codec.ts";
import { type Entry, type Header, JOURNAL_FORMAT } from "../entries.ts";
import { newerFormat } from "../errors.ts";
import { continued, type Reading } from "../recent.ts";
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
const READ_TOTALS = `
  select position, line from keelson.entries
  where session = $1 and position < $2 and (left(line, 13) = '{"type":"run.' or (left(line, 17) = '{"type":"message"' and strpos(line, '"totals"') > 0))
  order by position desc limit $3`;
const LIST = `
  select *, lease is not null as held from keelson.sessions
  where length > 0 and (strpos(search_id, $1) > 0 or strpos(search_title, $1) > 0) and tenant = coalesce($4, tenant)
  order by updated_at desc, id offset $2 limit $3`;

export function searchable(text: string): string {
  return text.toLowerCase().toWellFormed().replaceAll("\0", "\ufffd");
}

/** Refuses a newer format. */
export async function findSession(db: Database, id: string): Promise<SessionRow | undefined> {
  const [row] = await db.query<SessionRow>("select * from keelson.sessions where id = $1", [escapeText(id)]);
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
  { live, totalsFrom }: ReadOptions,
): ReturnType<Store["read"]> {
  const row = await findSession(db, id);
  if (!row || row.length === 0) return undefined;
  if (totalsFrom) return { header: headerOf(row), entries: await readTotals(db, row, totalsFrom) };
  if (live) return { header: headerOf(row), entries: await readLiveEntries(db, row) };
  const entries = await readEntries(db, row, 0);
  return { header: headerOf(row), entries: entries.filter((entry) => entry.type !== "checkpoint") };
}

export async function listSessions(
  db: Database,
  { search, offset, limit, tenant }: ListOptions,
): Promise<SessionSummary[]> {
  const page = [
    searchable(search ?? ""),
    offset ?? 0,
    Number.isFinite(limit) ? limit : null,
    tenant === undefined ? null : escapeText(tenant ?? ""),
  ];
  return (await db.query<SessionRow & { held: boolean }>(LIST, page)).map((row) => {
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
