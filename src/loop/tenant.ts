import type { Budget } from "../core/spending.ts";
import type { KeySource } from "../providers/types.ts";

/** What an application says of one tenant. None of it is stored. */
export interface TenantSettings {
  /** By provider, in place of the config's keys for that provider. */
  keys?: Record<string, KeySource[]>;
  /** Its runs are charged to these as well as to the config's. */
  budgets?: Budget[];
  /** Its runs that may be at work at once, in all processes together. */
  maxRuns?: number;
}

/** A run's tenant, as it stood when the run began or was resumed. */
export interface Tenant extends TenantSettings {
  name?: string;
  budgets: Budget[];
}

export const NO_TENANT: Tenant = { budgets: [] };
