// Connections to PostgreSQL, and what their failures mean.
import { setTimeout as delay } from "node:timers/promises";
import pg from "pg";
import { codeOf, KeelsonError, messageOf } from "../../core/errors.ts";

/** A server that answers nothing for this long counts as away. */
const CONNECT_MS = 5_000;
const QUERY_MS = 15_000;
const RETRY_MS = 150;
/** The driver's error, which has no code, for a statement that was never sent because the pool stayed full. */
const NO_FREE_CONNECTION = "timeout exceeded when trying to connect";

/** The database could not be reached, so the statement may or may not have run. */
export class DatabaseAway extends KeelsonError {}

/** The statement did not run, and will once there is room. */
export class DatabaseFull extends KeelsonError {}

/** By SQLSTATE: lost connections, shutdowns, too many clients, conflicts, and a standby after a failover. */
const PASSING = /^(08|57P0[1235]|53300|40|25006|25P03)/;
/** A foreign key: the only ones that can fail are those to a lease that has ended. */
const NO_SUCH_LEASE = "23503";
const DISK_FULL = "53100";
const CURES: Record<string, string> = {
  "28000": "Check the user in the database URL, and the server's pg_hba.conf.",
  "28P01": "Check the user and password in the database URL.",
  "3D000": "Create the database, or correct its name in the URL.",
  "42501": "The user needs the CREATE privilege on the database.",
  [DISK_FULL]: "The database's disk is full: free some space, then resume.",
};

export class Database {
  readonly pool: pg.Pool;
  readonly #config: pg.ClientConfig;
  readonly #statementNames = new Map<string, string>();
  #answers = 0;

  constructor(url: string, connections: number) {
    this.#config = {
      connectionString: cleanUrl(url),
      fallback_application_name: "keelson",
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    };
    this.pool = this.newPool(connections);
  }

  newPool(max: number): pg.Pool {
    // A broken connection also fails its query, which is where it is dealt with. Unheard, it would end the process.
    const pool = new pg.Pool({ ...this.#config, max, idleTimeoutMillis: 60_000, onConnect: limitIdleTransactions });
    return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  }

  newClient(): pg.Client {
    return new pg.Client({ ...this.#config, query_timeout: CONNECT_MS }).on("error", ignore);
  }

  /** One prepared statement, which is its own transaction. `text` is a constant. */
  async query<Row extends pg.QueryResultRow>(text: string, values: unknown[] = []): Promise<Row[]> {
    const name = this.#statementNames.get(text) ?? `keelson_${this.#statementNames.size}`;
    this.#statementNames.set(text, name);
    for (;;) {
      const answersBefore = this.#answers;
      try {
        const { rows } = await this.pool.query<Row>({ name, text, values });
        this.#answers += 1;
        return rows;
      } catch (error) {
        // A database that has answered others meanwhile is busy, not away.
        if (messageOf(error) !== NO_FREE_CONNECTION || this.#answers === answersBefore) throw this.explain(error);
      }
    }
  }

  /** Tries again while the database is away, for up to `ms`. `work` must be safe to repeat. */
  async patiently<T>(ms: number, work: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + ms;
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof DatabaseAway) || this.pool.ending || performance.now() > deadline) throw error;
        await delay(RETRY_MS * (1 + Math.random()));
      }
    }
  }

  /** Keeps only the words of the driver's error, whose other fields may hold the URL. */
  explain(error: unknown): KeelsonError {
    if (error instanceof KeelsonError) return error;
    const code = codeOf(error) ?? "";
    if (code === NO_SUCH_LEASE) return leaseLost();
    const words = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    if (error instanceof pg.DatabaseError && !PASSING.test(code)) {
      const Refusal = code === DISK_FULL ? DatabaseFull : KeelsonError;
      return new Refusal("store", `The database refused: ${words}. ${CURES[code] ?? "See the server's log."}`);
    }
    return new DatabaseAway("store", `The database cannot be reached: ${words}. Check that it is up, and its URL.`);
  }
}

/** A frozen process must not keep row locks. PgBouncer would refuse this as a parameter of the connection. */
function limitIdleTransactions(client: pg.ClientBase): Promise<unknown> {
  return client.query(`set idle_in_transaction_session_timeout = ${CONNECT_MS}`);
}

export function leaseLost(): KeelsonError {
  return new KeelsonError(
    "store",
    "This process lost its lease on the session, having been frozen or cut off from the database. " +
      "Resume the run, unless a worker already has.",
  );
}

export function ignore(): void {}

/** Forgives the spaces and quotes that come with a pasted URL. */
function cleanUrl(url: string): string {
  const clean = url.trim().replace(/^(["'])(.*)\1$/s, "$2");
  // A URL for a Unix socket has no host, which `URL` cannot parse after a user name.
  if (/^postgres(ql)?:\/\//i.test(clean) && URL.canParse(clean.replace("@/", "@localhost/"))) return clean;
  throw new KeelsonError(
    "config",
    "The database URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE, " +
      "with any of # / ? % in the password percent-encoded.",
  );
}

/** Any string as text that PostgreSQL takes: NUL and lone surrogates are escaped as in JSON. */
export function escapeText(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

export function unescapeText(stored: string): string {
  return JSON.parse(`"${stored}"`);
}
