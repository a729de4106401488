import type { Spending } from "../../core/spending.ts";
import type { Usage } from "../../core/usage.ts";

/** What has been spent, and what is reserved, by every process that uses the store. */
export interface Ledger {
  readonly bill: Bill;
  readonly records: SharedRecords;
}

/** One call to a model. */
export interface BilledCall {
  id: string;
  /** When it began, in epoch milliseconds. */
  at: number;
  /** Names its run and its place among that run's calls. */
  ref: string;
  model: string;
  tenant?: string;
  agent?: string;
  /** An estimate of its input, until it is settled. */
  usage: Usage;
}

export interface BillQuery {
  tenant?: string | null;
  agent?: string;
  since: number;
}

/**
 * Every call, entered before it is sent and corrected afterwards, so one that a crash cuts off stays at its estimate.
 * Writing never fails: what the store will not take is kept for the next write.
 */
export interface Bill {
  begin(call: BilledCall): Promise<void> | undefined;
  /** May be written a moment later. */
  settle(call: BilledCall, usage: Usage): void;
  /** Writes what has been settled. */
  flush(): Promise<void> | undefined;
  /** In any order. */
  spending(query: BillQuery): Promise<Spending[]>;
  /** The call with this `ref`, if it began after about `since` and was never settled. */
  unsettled(ref: string, since: number): Promise<BilledCall | undefined>;
}

/** Small JSON values that processes change in turn: gates, and the accounts of budgets. */
export interface SharedRecords {
  read(id: string): Promise<unknown>;
  /** Atomic across processes. `change` may be called more than once, and its last value is the one stored. */
  update(id: string, change: (value: unknown) => unknown): Promise<void>;
  /** The values whose ids begin with `prefix`, which is made of small letters. */
  list(prefix: string): Promise<{ id: string; value: unknown }[]>;
  /** Names this process in what it reserves. */
  holder(): Promise<string>;
  /** Those of `holders` whose processes have ended. */
  gone(holders: readonly string[]): Promise<string[]>;
}
