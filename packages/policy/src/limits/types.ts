/** What one key may ask of one model. */
export interface RateLimit {
  requestsPerMinute?: number;
  /** Input and output together. */
  tokensPerMinute?: number;
  /** Requests in flight. */
  concurrent?: number;
}

export type BudgetPeriod = "hour" | "day" | "month";

export type RateUnit = "requests" | "tokens" | "input" | "output";

/** `room` is the most that the provider has said was left, and so how much it takes at once. */
export type StatedRates = Partial<Record<RateUnit, { perMinute: number; room: number }>>;

/** The tokens of one call that count against a rate. */
export interface CallSize {
  input: number;
  output: number;
}
