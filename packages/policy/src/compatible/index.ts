// The functions that keep the names and shapes of `openclaw-agent-orchestration`.
export * from "./batches/index.ts";
export * from "./errors/index.ts";
export * from "./failover/index.ts";
export * from "./loop-state/index.ts";
export * from "./memory-flush/index.ts";
export * from "./repair/index.ts";
export * from "./retry/index.ts";
export * from "./schemas/index.ts";
export * from "./tool-choice/index.ts";
