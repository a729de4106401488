import { DEFAULT_RETRY_BUDGETS } from "./budgets.ts";

export interface BreakerInput {
  idleTimedOut: boolean;
  /** A whole reply arrived. Billed tokens and half a stream are not progress. */
  madeProgress?: boolean;
}

/** Counts idle timeouts without progress. Other failures leave the count as it is. */
export function stepIdleTimeoutBreaker(
  count: number,
  { idleTimedOut, madeProgress }: BreakerInput,
  limit: number = DEFAULT_RETRY_BUDGETS.idleBreaker,
): { count: number; tripped: boolean } {
  const next = madeProgress ? 0 : count + (idleTimedOut ? 1 : 0);
  return { count: next, tripped: idleTimedOut && next >= limit };
}
