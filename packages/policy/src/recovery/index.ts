export { type BreakerInput, stepIdleTimeoutBreaker } from "./breaker.ts";
export { DEFAULT_RETRY_BUDGETS, type RetryBudgets } from "./budgets.ts";
export { type CompactionLimits, type CutInput, chooseCompactionCut, compactionThreshold } from "./compaction.ts";
export { cooldownMs, nextCooldown } from "./cooldown.ts";
export { decideRecovery } from "./decide.ts";
export type { KeyHealth, ModelHealth } from "./health.ts";
export {
  createLoopGuard,
  judgeLoop,
  type LoopGuard,
  type LoopVerdict,
  observeCompaction,
  observeToolStep,
} from "./loop-guards.ts";
export { lessonsFromLevels, mergeLessons, resolveThinkingLevel, THINKING_LEVELS } from "./parameters.ts";
export { chooseRoute, type Route, type RouteInput } from "./route.ts";
export { bindsWitness, blame, isAboutModel } from "./sharing.ts";
export type { RequestFacts, Rule, Situation } from "./situation.ts";
export { advanceStreak, createStreak, type FailedAttempt, type Streak } from "./streak.ts";
export { RECOVERY_TABLE, type RecoveryRow } from "./table.ts";
export type * from "./types.ts";
