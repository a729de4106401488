// Reserve, then settle. A call is admitted while spending and the other calls' reservations are below the limit, so
// however many draw on it at once, the limit is passed by one call at most.
import type { Admission } from "./line.ts";
import { judgeSpending } from "./spending.ts";
import type { BudgetPeriod } from "./types.ts";

/** Calls that settle in other processes are noticed by asking again. */
const ASK_AGAIN_MS = 50;
/** A process that was taken for dead has this long to come back and settle its calls. */
const LAPSED_KEPT_MS = 86_400_000;

export interface Amount {
  costUsd: number;
  tokens: number;
}

export interface Reservation {
  holder: string;
  worst: Amount;
  /** What is charged if its process dies. */
  input: Amount;
}

/** One budget's spending. Plain JSON. */
export interface Account {
  /** When the period that `spent` belongs to ends. Absent for all time. */
  renewsAt?: number;
  spent: Amount;
  reserved: Record<string, Reservation>;
  /** By call, when its reservation lapsed. It tells such a call from one that has been settled. */
  lapsed?: Record<string, number>;
  /** The parts of `spent` that came from other stores, by their names. */
  merged?: Record<string, Amount>;
}

export interface Allowance {
  maxCostUsd?: number;
  maxTokens?: number;
  per?: BudgetPeriod;
}

export interface Draw extends Omit<Reservation, "holder"> {
  id: string;
  allowance: Allowance;
}

export type DrawVerdict = { reserved: true } | { reserved: false; spent: Amount; renewsAt?: number };

const NOTHING: Amount = { costUsd: 0, tokens: 0 };

const plus = (a: Amount, b: Amount): Amount => ({ costUsd: a.costUsd + b.costUsd, tokens: a.tokens + b.tokens });

export function createAccount(): Account {
  return { spent: NOTHING, reserved: {} };
}

/** The account in the period that holds `now`. A call counts in the period in which it is settled. */
export function renewAccount(account: Account, per: BudgetPeriod | undefined, now: number): Account {
  if (!per || now < (account.renewsAt ?? 0)) return account;
  return { renewsAt: endOfPeriod(per, now), spent: NOTHING, reserved: account.reserved, lapsed: account.lapsed };
}

export function reservedIn({ reserved }: Account): Amount {
  return Object.values(reserved).reduce((sum, { worst }) => plus(sum, worst), NOTHING);
}

export function drawOnAccount(
  before: Account,
  draw: Draw,
  holder: string,
  now: number,
): Admission<Account, DrawVerdict> {
  const { id, allowance, worst, input } = draw;
  const { [id]: _repeated, ...reserved } = before.reserved;
  const state = renewAccount({ ...before, reserved }, allowance.per, now);
  const { spent, renewsAt } = state;
  const others = reservedIn(state);
  const verdicts = [
    judgeSpending(allowance.maxCostUsd, spent.costUsd, others.costUsd),
    judgeSpending(allowance.maxTokens, spent.tokens, others.tokens),
  ];
  if (verdicts.includes("spent")) return { state, grant: { reserved: false, spent, renewsAt } };
  if (verdicts.includes("wait")) return { state, waitMs: ASK_AGAIN_MS, isOpenEnded: true };
  return { state: { ...state, reserved: { ...reserved, [id]: { holder, worst, input } } }, grant: { reserved: true } };
}

/**
 * Without `used`, the call was never sent. One whose reservation has lapsed has paid for its input already.
 * Settling a call again changes nothing, so a write whose answer was lost can be repeated.
 */
export function settleAccount(before: Account, draw: Draw, used: Amount | undefined, now: number): Account {
  const { [draw.id]: held, ...reserved } = before.reserved;
  const { [draw.id]: lapsedAt, ...others } = before.lapsed ?? {};
  if (!held && lapsedAt === undefined) return before;
  const recent = Object.entries(others).filter(([, at]) => now - at < LAPSED_KEPT_MS);
  const lapsed = recent.length > 0 ? Object.fromEntries(recent) : undefined;
  const account = renewAccount({ ...before, reserved, lapsed }, draw.allowance.per, now);
  const owed = (field: keyof Amount): number => Math.max(0, (used?.[field] ?? 0) - (held ? 0 : draw.input[field]));
  return { ...account, spent: plus(account.spent, { costUsd: owed("costUsd"), tokens: owed("tokens") }) };
}

/** Charges the input of the calls whose processes have ended, and frees the rest. */
export function lapseAccount(account: Account, gone: readonly string[], now: number): Account {
  const all = Object.entries(account.reserved);
  const lapsed = all.filter(([, { holder }]) => gone.includes(holder));
  return {
    ...account,
    spent: lapsed.reduce((sum, [, { input }]) => plus(sum, input), account.spent),
    reserved: Object.fromEntries(all.filter((entry) => !lapsed.includes(entry))),
    lapsed: { ...account.lapsed, ...Object.fromEntries(lapsed.map(([id]) => [id, now])) },
  };
}

/** Adds what the store named `source` has spent since it was last merged. Its open calls count as lapsed. */
export function mergeAccount(before: Account, other: Account, source: string): Account {
  const [ends, otherEnds] = [before.renewsAt ?? 0, other.renewsAt ?? 0];
  if (otherEnds < ends) return before;
  const account =
    otherEnds > ends
      ? { renewsAt: otherEnds, spent: NOTHING, reserved: before.reserved, lapsed: before.lapsed }
      : before;
  const total = Object.values(other.reserved).reduce((sum, { input }) => plus(sum, input), other.spent);
  const known = account.merged?.[source] ?? NOTHING;
  const more = (field: keyof Amount): number => Math.max(0, total[field] - known[field]);
  const added = { costUsd: more("costUsd"), tokens: more("tokens") };
  return { ...account, spent: plus(account.spent, added), merged: { ...account.merged, [source]: plus(known, added) } };
}

function endOfPeriod(per: BudgetPeriod, now: number): number {
  const date = new Date(now);
  if (per === "month") return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
  const length = per === "day" ? 86_400_000 : 3_600_000;
  return (Math.floor(now / length) + 1) * length;
}
