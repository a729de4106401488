// Shared limits and the bill, as plain data.
import type { BudgetPeriod, RateLimit } from "@keelson/policy";
import type { Usage } from "./usage.ts";

export type { BudgetPeriod, RateLimit };

/** What many runs may spend together. It has `maxCostUsd`, `maxTokens` or both. */
export interface Budget {
  name: string;
  maxCostUsd?: number;
  maxTokens?: number;
  /** In UTC. Left out, the budget never renews. */
  per?: BudgetPeriod;
  /** Makes one budget of the tenants' budgets that have this name. */
  shared?: boolean;
}

export interface UsageQuery {
  /** `null` finds the runs that have none. */
  tenant?: string | null;
  agent?: string;
  /** Counts the calls that began at this time or later: epoch milliseconds, a date, or a date in ISO 8601. */
  since?: number | Date | string;
}

/** What one model was paid on one day, for one tenant and agent. */
export interface Spending extends Required<Usage> {
  /** In UTC, such as `2026-12-29`. */
  day: string;
  model: string;
  tenant?: string;
  agent?: string;
  calls: number;
  /** Those of its tokens that have no price, and so are not in its cost. */
  unpricedTokens: number;
}

/** A budget in its present period. */
export interface BudgetReport extends Budget {
  /** Set for a tenant's own. */
  tenant?: string;
  spent: { costUsd: number; tokens: number };
  /** The worst case of the calls that are under way. */
  reserved: { costUsd: number; tokens: number };
  /** Of each limit that it has, what is not spent. */
  left: { costUsd?: number; tokens?: number };
  /** Epoch milliseconds. */
  renewsAt?: number;
}

/** The gate of one key and model, with the rates that it keeps to now. */
export interface GateReport extends RateLimit {
  model: string;
  /** A fingerprint; empty where no key is needed. */
  key: string;
  /** Set for a tenant's own key. */
  tenant?: string;
  /** Where the rates come from. */
  source: "config" | "headers" | "refusals";
  /** Calls that wait, in every process. */
  waiting: number;
  /** Calls that hold one of the `concurrent` places. */
  inFlight?: number;
  /** After a refusal, when it opens again, in epoch milliseconds. */
  closedUntil?: number;
}

export interface LimitsReport {
  budgets: BudgetReport[];
  gates: GateReport[];
}
