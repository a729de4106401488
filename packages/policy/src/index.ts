export { classifyProviderError } from "./classifier/classify.ts";
export type { ClassifiedError, ProviderError, ProviderErrorReason, RefusedParameter } from "./classifier/types.ts";
export * from "./compatible/index.ts";
export * from "./limits/index.ts";
export * from "./portable-schemas/index.ts";
export * from "./recovery/index.ts";
export * from "./replies/index.ts";
