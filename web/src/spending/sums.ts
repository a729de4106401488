// The bill, added up for a plot. Pure.
import type { Spending } from "../../../src/core/spending.ts";
import { totalTokens } from "../../../src/core/usage.ts";
import { dollars, short } from "../format.ts";

const DAY_MS = 86_400_000;

export interface Measure {
  of(row: Spending): number;
  show(amount: number): string;
  /** The least amount that `show` tells apart. */
  unit: number;
}

export const MEASURES = {
  Cost: { of: (row) => row.costUsd, show: dollars, unit: 0.0001 },
  Tokens: { of: totalTokens, show: short, unit: 1 },
} satisfies Record<string, Measure>;

/** The last `count` days in UTC, as the bill names them, oldest first. */
export function daysUpTo(now: number, count: number): string[] {
  return Array.from({ length: count }, (_, i) => new Date(now - (count - 1 - i) * DAY_MS).toISOString().slice(0, 10));
}

export function sumOf(rows: readonly Spending[], amountOf: Measure["of"]): number {
  return rows.reduce((sum, row) => sum + amountOf(row), 0);
}

/** Largest first. */
export function sumsBy(
  rows: readonly Spending[],
  nameOf: (row: Spending) => string,
  { of }: Measure,
): [string, number][] {
  const sums = new Map<string, number>();
  for (const row of rows) sums.set(nameOf(row), (sums.get(nameOf(row)) ?? 0) + of(row));
  return [...sums].sort(([, a], [, b]) => b - a);
}
