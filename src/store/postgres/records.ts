import { parseJson } from "../../core/json.ts";
import type { SharedRecords } from "../ledger/types.ts";
import { type Database, escapeText, unescapeText } from "./database.ts";
import type { Leases } from "./lease.ts";

const READ = "select value, version from keelson.records where id = $1";
/** Changes the row only if it is still the version that was read. */
const WRITE = `
  insert into keelson.records values ($1, $2, $3::integer + 1)
  on conflict (id) do update set (value, version) = ($2, ($3::integer + 1) % 1000000000) where records.version = $3
  returning version`;
const LIST = "select id, value from keelson.records where starts_with(id, $1)";
const LIVING = "select id::text from keelson.leases";
const MOST_REMEMBERED = 1_000;

type Row = { value: string; version: number };

/** A process is named by its lease, and so its reservations lapse when its sessions do. */
export function postgresRecords(db: Database, leases: Leases): SharedRecords {
  /** What this process wrote last. While no other writes, an update needs no read. */
  const written = new Map<string, Row>();
  const read = async (id: string): Promise<Row | undefined> => (await db.query<Row>(READ, [escapeText(id)]))[0];

  return {
    read: async (id) => parseJson((await read(id))?.value ?? "null"),
    async update(id, change) {
      let row = written.get(id) ?? (await read(id));
      written.delete(id);
      for (; ; row = await read(id)) {
        const value = JSON.stringify(change(parseJson(row?.value ?? "null")));
        const [stored] = await db.query<Pick<Row, "version">>(WRITE, [escapeText(id), value, row?.version ?? 0]);
        if (!stored) continue;
        if (written.size >= MOST_REMEMBERED) written.clear();
        return void written.set(id, { value, version: stored.version });
      }
    },
    async list(prefix) {
      const rows = await db.query<{ id: string; value: string }>(LIST, [prefix]);
      return rows.map(({ id, value }) => ({ id: unescapeText(id), value: parseJson(value) }));
    },
    holder: async () => String((await leases.current()).id),
    async gone(holders) {
      await leases.reap();
      const living = new Set((await db.query<{ id: string }>(LIVING)).map(({ id }) => id));
      return holders.filter((holder) => !living.has(holder));
    },
  };
}
