export * from "./approval.ts";
export type { ToolCapability } from "./capabilities.ts";
export * from "./scheduling.ts";
