import type { ThinkingLevel } from "@keelson/policy";

/** Tokens for each level, for the models that take a budget. Every such Claude and Gemini model allows the largest. */
export const THINKING_BUDGETS: Record<ThinkingLevel, number> = {
  off: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 24_576,
};
