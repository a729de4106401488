import { fileNameOf } from "../file/names.ts";
import { checkScope } from "../ids.ts";
import { fitNotes } from "../notes.ts";
import type { NoteStore } from "../types.ts";
import { type Database, escapeText, unescapeText } from "./database.ts";

const NOTES_PER_READ = 200;
const READ = `
  select position, note from keelson.notes where scope = $1 and ($2::bigint is null or position < $2)
  order by position desc limit ${NOTES_PER_READ}`;
const APPEND = "insert into keelson.notes (scope, note) values ($1, $2)";

/** A scope goes by its file name, which is all that a copy from a file store knows of it. */
export function postgresNotes(db: Database): NoteStore {
  return {
    async read(scope, maxChars) {
      checkScope(scope);
      const notes: string[] = [];
      let before: string | undefined;
      do {
        const rows = await db.query<{ position: string; note: string }>(READ, [fileNameOf(scope), before]);
        notes.push(...rows.map(({ note }) => unescapeText(note)));
        before = rows[NOTES_PER_READ - 1]?.position;
      } while (before !== undefined && notes.join("").length < maxChars);
      return fitNotes(notes, maxChars);
    },
    async append(scope, text) {
      checkScope(scope);
      await db.query(APPEND, [fileNameOf(scope), escapeText(text)]);
    },
  };
}

/** Adds those of the notes that the scope does not have yet, and returns how many. */
export async function mergeNotes(db: Database, fileName: string, notes: readonly string[]): Promise<number> {
  const rows = await db.query<{ note: string }>("select note from keelson.notes where scope = $1", [fileName]);
  const had = new Set(rows.map(({ note }) => note));
  const added = notes.map(escapeText).filter((note) => !had.has(note));
  for (const note of added) await db.query(APPEND, [fileName, note]);
  return added.length;
}
