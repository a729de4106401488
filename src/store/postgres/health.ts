import { parseJson } from "../../core/json.ts";
import { shared } from "../batch.ts";
import { NamedMutex } from "../mutex.ts";
import { isHealthRecord } from "../shapes.ts";
import type { HealthRecord, HealthStore } from "../types.ts";
import { type Database, escapeText, ignore, unescapeText } from "./database.ts";

// Each changes a row only if it is still what was read.
const INSERT = "insert into keelson.health values ($1, $2) on conflict do nothing returning id";
const UPDATE = "update keelson.health set record = $3 where id = $1 and record = $2 returning id";
const DELETE = "delete from keelson.health where id = $1 and record = $2 returning id";

export function postgresHealth(db: Database): HealthStore {
  const mutex = new NamedMutex();
  let known = new Map<string, HealthRecord>();

  const refresh = shared(async () => {
    const rows = await db.query<{ id: string; record: string }>("select id, record from keelson.health");
    known = new Map();
    for (const row of rows) {
      const record = recordOf(row.record);
      if (record) known.set(unescapeText(row.id), record);
    }
  });

  async function tryUpdate(id: string, change: Parameters<HealthStore["update"]>[1]): Promise<boolean> {
    const [row] = await db.query<{ record: string }>("select record from keelson.health where id = $1", [id]);
    const before = row?.record;
    const after: string | undefined = JSON.stringify(change(recordOf(before)));
    if (after === before) return true;
    const statement = before === undefined ? INSERT : after === undefined ? DELETE : UPDATE;
    const values = [id, before, after].filter((value) => value !== undefined);
    return (await db.query(statement, values)).length > 0;
  }

  return {
    async read() {
      // While the database is away, what was last known will do: it is the journal that stops a run.
      await refresh().catch(ignore);
      return known;
    },
    update: (id, change) =>
      mutex.during(id, async () => {
        while (!(await tryUpdate(escapeText(id), change)));
      }),
  };
}

function recordOf(stored: string | undefined): HealthRecord | undefined {
  const record = stored && parseJson(stored);
  return isHealthRecord(record) ? record : undefined;
}
