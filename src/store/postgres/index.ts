import { KeelsonError } from "../../core/errors.ts";
import { onDemand } from "../../core/on-demand.ts";
import { sessionInUse } from "../errors.ts";
import { checkSessionId } from "../ids.ts";
import { withOwnBookmarks } from "../own-bookmarks.ts";
import type { Store } from "../types.ts";
import type { Wakeups } from "../wakeups.ts";
import { postgresBill } from "./bill.ts";
import { postgresBookmarks } from "./bookmarks.ts";
import { Database, ignore } from "./database.ts";
import { postgresHealth } from "./health.ts";
import { postgresInbox } from "./inbox.ts";
import { Leases } from "./lease.ts";
import { postgresNotes } from "./notes.ts";
import { Opener } from "./opening.ts";
import type { PostgresOptions } from "./options.ts";
import { postgresOutputs } from "./outputs.ts";
import { postgresRecords } from "./records.ts";
import { migrate } from "./schema.ts";
import { deleteSession, findSession, listSessions, readSession } from "./sessions.ts";

const loadWakeups = onDemand(() => import("./workers/wakeups.ts"));

/** What a copy into the database builds on. It is kept off the store, so that the public types do not need those of the driver. */
export interface Backend {
  db: Database;
  leases: Leases;
}

const backends = new WeakMap<Store, Backend>();

export function backendOf(store: Store): Backend {
  const backend = backends.get(store);
  if (!backend) throw new TypeError("This needs a store that postgresStore made.");
  return backend;
}

/** Connects, and creates or upgrades the schema `keelson`. */
export async function postgresStore(url: string, options: PostgresOptions = {}): Promise<Store> {
  const { connections = 10, leaseMs = 12_000, outageMs = 30_000 } = options;
  if (!(connections >= 1 && leaseMs >= 3_000 && outageMs >= 0)) {
    throw new KeelsonError("usage", "postgresStore needs connections >= 1, leaseMs >= 3000 and outageMs >= 0.");
  }
  const db = new Database(url, connections);
  try {
    await migrate(db);
  } catch (error) {
    await db.pool.end();
    throw db.explain(error);
  }
  const leases = new Leases(db, leaseMs);
  const opener = new Opener(db, leases, outageMs);
  let wakeups: Promise<Wakeups> | undefined;
  const inbox = postgresInbox(db, () => {
    wakeups ??= loadWakeups()
      .then(({ postgresWakeups }) => postgresWakeups(db, leases))
      .catch((error: unknown) => {
        wakeups = undefined;
        throw error;
      });
    return wakeups;
  });
  const ledger = { bill: postgresBill(db), records: postgresRecords(db, leases) };
  let closed: Promise<void> | undefined;

  const store: Store = {
    async open(id, openOptions) {
      checkSessionId(id);
      return opener.open(id, openOptions);
    },
    async read(id, readOptions = {}) {
      checkSessionId(id);
      return readSession(db, id, readOptions);
    },
    async outputs(id) {
      const row = await findSession(db, id);
      return row && postgresOutputs(db, { id, key: row.key, epoch: row.epoch }, outageMs);
    },
    bookmarks: postgresBookmarks(db),
    async list(listOptions = {}) {
      await leases.reapFully();
      return listSessions(db, listOptions);
    },
    async delete(id) {
      checkSessionId(id);
      await leases.reapFully();
      const deleted = await deleteSession(db, id);
      if (deleted === undefined) throw sessionInUse(id);
      return deleted;
    },
    health: postgresHealth(db),
    notes: postgresNotes(db),
    ledger,
    inbox: async () => inbox,
    signals: inbox.signals,
    close() {
      closed ??= opener
        .closeAll()
        .then(() => ledger.bill.flush())
        .then(() => leases.close())
        .then(() => db.pool.end().catch(ignore));
      return closed;
    },
  };
  backends.set(store, { db, leases });
  return withOwnBookmarks(store);
}
