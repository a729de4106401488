import type { Bookmarks } from "../types.ts";
import { type Database, escapeText } from "./database.ts";

const READ = "select bytes from keelson.bookmarks join keelson.sessions on key = session where id = $1";
/** Not fenced: a late one from an earlier holder is still true of the entries before it. */
const WRITE = `
  insert into keelson.bookmarks select key, $2 from keelson.sessions where id = $1
  on conflict (session) do update set bytes = excluded.bytes`;

export function postgresBookmarks(db: Database): Bookmarks {
  return {
    read: async (id) => (await db.query<{ bytes: Buffer }>(READ, [escapeText(id)]))[0]?.bytes,
    write: async (id, bytes) => void (await db.query(WRITE, [escapeText(id), bytes])),
  };
}
