/** Every cap and wait of the recovery table. Counts are per model and per step unless they say otherwise. */
export interface RetryBudgets {
  /** The longest rate-limit wait that a run sits out. */
  maxWaitMs: number;
  /** The longest rate-limit wait that a run sits out while a fallback is ready. */
  maxWaitWithFallbackMs: number;
  /** How long a run keeps going round when every model is down. */
  maxOutageMs: number;
  /** The first wait after an outage; it doubles. */
  backoffMs: number;
  /** The first wait after a rate limit that names none; it doubles. */
  rateLimitBackoffMs: number;
  maxBackoffMs: number;
  rateLimitWaits: number;
  transientRetries: number;
  idleRetries: number;
  idleCompactions: number;
  /** Idle timeouts in a row, across all keys and models, that stop the run. */
  idleBreaker: number;
  overflowCompactions: number;
  outputReductions: number;
  parameterChanges: number;
  imageRemovals: number;
  keyRefreshes: number;
  reasoningOnlyRetries: number;
  blankRetries: number;
  noMessageRetries: number;
  emptyErrorRetries: number;
  /** How often the model is asked for the rest of an answer that hit the output limit. */
  continuations: number;
  /** How often the model is asked again for an answer that fits `outputSchema`. */
  outputRetries: number;
  summaryRetries: number;
  toolLoopWarning: number;
  toolLoopStop: number;
  compactionLoopStop: number;
  /** Failed attempts in a row. `null` scales it with the number of keys. */
  maxAttempts: number | null;
  // The rest may be left out of a table of one's own, and then have their defaults.
  leakedCallRetries?: number;
  missingCallRetries?: number;
  repetitionRetries?: number;
  /** How often in a row the model is told to do what it has only announced. */
  announcementRetries?: number;
  /** How often a model that says it cannot reach files, and has not tried, is reminded of its tools. */
  toolReminders?: number;
  imageDrops?: number;
  /** How often a stored run may take its process down without getting any further. */
  maxCrashes?: number;
}

export const DEFAULT_RETRY_BUDGETS: Readonly<Required<RetryBudgets>> = Object.freeze({
  maxWaitMs: 60_000,
  maxCrashes: 3,
  maxWaitWithFallbackMs: 10_000,
  maxOutageMs: 300_000,
  backoffMs: 500,
  rateLimitBackoffMs: 2_000,
  maxBackoffMs: 30_000,
  rateLimitWaits: 3,
  transientRetries: 2,
  idleRetries: 1,
  idleCompactions: 2,
  idleBreaker: 5,
  overflowCompactions: 3,
  outputReductions: 2,
  parameterChanges: 8,
  imageRemovals: 2,
  keyRefreshes: 1,
  reasoningOnlyRetries: 2,
  blankRetries: 2,
  noMessageRetries: 1,
  emptyErrorRetries: 3,
  continuations: 3,
  outputRetries: 2,
  summaryRetries: 2,
  toolLoopWarning: 5,
  toolLoopStop: 10,
  compactionLoopStop: 3,
  maxAttempts: null,
  leakedCallRetries: 3,
  missingCallRetries: 2,
  repetitionRetries: 1,
  announcementRetries: 2,
  toolReminders: 1,
  imageDrops: 4,
});
