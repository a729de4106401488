import type { Spending } from "../../core/spending.ts";
import { shared } from "../batch.ts";
import { DAY_MS, dayOf } from "../ledger/tally.ts";
import type { Bill, BilledCall } from "../ledger/types.ts";
import { type Database, escapeText, unescapeText } from "./database.ts";

/** A settlement waits this long for the next call to take it along. */
const LINGER_MS = 20;
const RETRY_MS = 1_000;
/** While the database takes nothing. Past this, new calls are given up. */
const MOST_UNWRITTEN = 100_000;

/** The commit does not wait for the disk: the next write to any journal flushes it. Only an unsettled call has a `ref`. */
const WRITE = `
  insert into keelson.calls
  select written.* from set_config('synchronous_commit', 'off', true), unnest(
    $1::text[], $2::float8[], $3::text[], $4::text[], $5::text[], $6::text[],
    $7::float8[], $8::float8[], $9::float8[], $10::float8[], $11::float8[]) written
  on conflict (id) do update set (ref, input, output, cache_read, cache_write, cost) =
    (excluded.ref, excluded.input, excluded.output, excluded.cache_read, excluded.cache_write, excluded.cost)
  where calls.ref is not null`;
const spendingWhere = (condition: string): string => `
  select floor(at / ${DAY_MS}) as day, model, tenant, agent, count(*)::float8 as calls, sum(input) as input,
    sum(output) as output, sum(cache_read) as "cacheRead", sum(cache_write) as "cacheWrite",
    coalesce(sum(cost), 0) as "costUsd",
    coalesce(sum(input + output + cache_read + cache_write) filter (where cost is null), 0) as "unpricedTokens"
  from keelson.calls where at >= $1 and ($2::text is null or agent = $2) and ${condition} group by 1, 2, 3, 4`;
const UNSETTLED = "select id, at, model, input, cost from keelson.calls where ref = $1";

type Row = Required<Omit<Spending, "day">> & { day: number };
type Unwritten = Omit<BilledCall, "ref"> & { ref: string | null };

const COLUMNS: ((call: Unwritten) => unknown)[] = [
  ({ id }) => id,
  ({ at }) => at,
  ({ ref }) => ref && escapeText(ref),
  ({ model }) => escapeText(model),
  ({ tenant = "" }) => escapeText(tenant),
  ({ agent = "" }) => escapeText(agent),
  ({ usage }) => usage.input,
  ({ usage }) => usage.output,
  ({ usage }) => usage.cacheRead,
  ({ usage }) => usage.cacheWrite,
  ({ usage }) => usage.costUsd,
];

/** A call that is there already is changed only if it is unsettled. */
export async function writeCalls(db: Database, calls: readonly Unwritten[]): Promise<void> {
  await db.query(
    WRITE,
    COLUMNS.map((column) => calls.map(column)),
  );
}

/** A row for each call. The calls of all the runs in a process share their statements. */
export function postgresBill(db: Database): Bill {
  let unwritten = new Map<string, Unwritten>();
  let timer: NodeJS.Timeout | undefined;

  const flush: () => Promise<void> = shared(async () => {
    clearTimeout(timer);
    timer = undefined;
    const batch = unwritten;
    if (batch.size === 0) return;
    unwritten = new Map();
    try {
      await writeCalls(db, [...batch.values()]);
    } catch {
      unwritten = new Map([...batch, ...unwritten]);
      if (!db.pool.ending) timer ??= setTimeout(flush, RETRY_MS).unref();
    }
  });

  return {
    begin(call) {
      if (unwritten.size < MOST_UNWRITTEN) unwritten.set(call.id, call);
      return flush();
    },
    settle(call, usage) {
      if (unwritten.size < MOST_UNWRITTEN || unwritten.has(call.id)) {
        unwritten.set(call.id, Object.assign({}, call, { usage, ref: null }));
      }
      timer ??= setTimeout(flush, LINGER_MS).unref();
    },
    flush,
    async spending({ tenant, agent, since }) {
      await flush();
      const values = [since, agent && escapeText(agent)];
      const rows = await (tenant === undefined
        ? db.query<Row>(spendingWhere("true"), values)
        : db.query<Row>(spendingWhere("tenant = $3"), [...values, escapeText(tenant ?? "")]));
      return rows.map(({ day, model, tenant, agent, ...totals }) => ({
        day: dayOf(day * DAY_MS),
        model: unescapeText(model),
        ...(tenant && { tenant: unescapeText(tenant) }),
        ...(agent && { agent: unescapeText(agent) }),
        ...totals,
      }));
    },
    async unsettled(ref) {
      await flush();
      type Open = { id: string; at: number; model: string; input: number; cost: number | null };
      const [row] = await db.query<Open>(UNSETTLED, [escapeText(ref)]);
      if (!row) return undefined;
      const { id, at, model, input, cost } = row;
      const usage = { input, output: 0, cacheRead: 0, cacheWrite: 0, ...(cost !== null && { costUsd: cost }) };
      return { id, at, ref, model: unescapeText(model), usage };
    },
  };
}
