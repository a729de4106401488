// What has been spent, as the runner reports it.
import { isObject } from "../core/json.ts";
import type { Spending, UsageQuery } from "../core/spending.ts";
import { totalOf, type Usage } from "../core/usage.ts";
import type { Bill } from "../store/ledger/types.ts";
import { misuse } from "./inputs/options.ts";

const ORDER = ["day", "model", "tenant", "agent"] as const;

export async function spendingOf(bill: Bill, query: UsageQuery = {}): Promise<Spending[]> {
  if (!isObject(query as unknown)) throw misuse("Usage is asked for with an object, such as { tenant, since }.");
  const { tenant, agent, since = 0, ...others } = query;
  const [unknown] = Object.keys(others);
  if (unknown) throw misuse(`Usage cannot be asked for by \`${unknown}\`. Use \`tenant\`, \`agent\` or \`since\`.`);
  for (const [what, name] of Object.entries({ tenant: tenant ?? undefined, agent })) {
    if (name !== undefined && (typeof name !== "string" || !name)) throw misuse(`\`${what}\` must be a name.`);
  }
  const rows = await bill.spending({ tenant, agent, since: timeOf(since) });
  return rows.sort((a, b) => {
    const field = ORDER.find((name) => a[name] !== b[name]) ?? "day";
    return (a[field] ?? "") < (b[field] ?? "") ? -1 : 1;
  });
}

export async function usageOf(bill: Bill, query?: UsageQuery): Promise<Required<Usage>> {
  const { unpricedTokens, ...usage } = totalOf(await spendingOf(bill, query));
  return usage;
}

function timeOf(since: number | Date | string): number {
  const date = new Date(typeof since === "string" && !/^\d{4}-\d\d/.test(since.trim()) ? Number.NaN : since);
  if (date.getUTCFullYear() <= 9_999) return Math.max(0, date.getTime());
  throw misuse('`since` must be a date, epoch milliseconds, or text such as "2026-12-01" or "2026-12-01T09:00:00Z".');
}
