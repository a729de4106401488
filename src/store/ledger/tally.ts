import type { Spending } from "../../core/spending.ts";
import { NO_USAGE, type Usage, unpricedTokens } from "../../core/usage.ts";
import type { BilledCall, BillQuery } from "./types.ts";

export const DAY_MS = 86_400_000;

export function dayOf(at: number): string {
  return new Date(at).toISOString().slice(0, 10);
}

/** Adds calls up by day, model, tenant and agent. */
export class Tally {
  readonly #rows = new Map<string, Spending>();

  addCall({ at, model, tenant, agent, usage }: BilledCall): void {
    this.#add({ day: dayOf(at), model, tenant, agent, calls: 1, unpricedTokens: unpricedTokens(usage) }, usage);
  }

  addRows(rows: Iterable<Spending>): void {
    for (const row of rows) this.#add(row, row);
  }

  rows({ tenant, agent }: Partial<BillQuery> = {}): Spending[] {
    const isAsked = (row: Spending): boolean =>
      (tenant === undefined || tenant === (row.tenant ?? null)) && (agent === undefined || agent === row.agent);
    return [...this.#rows.values()].filter(isAsked);
  }

  #add({ day, model, tenant, agent, calls, unpricedTokens }: Omit<Spending, keyof Usage>, usage: Usage): void {
    const id = JSON.stringify([day, model, tenant, agent]);
    const owner = { ...(tenant && { tenant }), ...(agent && { agent }) };
    const row = this.#rows.get(id) ?? { day, model, ...owner, calls: 0, ...NO_USAGE, costUsd: 0, unpricedTokens: 0 };
    this.#rows.set(id, row);
    row.calls += calls;
    row.unpricedTokens += unpricedTokens;
    for (const field of ["input", "output", "cacheRead", "cacheWrite", "costUsd"] as const) {
      row[field] += usage[field] ?? 0;
    }
  }
}
