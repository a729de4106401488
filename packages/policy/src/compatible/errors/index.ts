export * from "./categories.ts";
export * from "./failover-error.ts";
export * from "./pages.ts";
export {
  classifyFailoverReason,
  classifyFailoverReasonFromHttpStatus,
  type FailoverReason,
  isFailoverErrorMessage,
  isModelNotFoundErrorMessage,
  isTimeoutError,
  isTimeoutErrorMessage,
  resolveFailoverStatus,
} from "./reasons.ts";
