export { classifyProviderError } from "./classifier/classify.ts";
export type { ClassifiedError, ProviderError, ProviderErrorReason, RefusedParameter } from "./classifier/types.ts";
export { DEFAULT_RETRY_BUDGETS, type RetryBudgets } from "./recovery/budgets.ts";
export type * from "./recovery/types.ts";
