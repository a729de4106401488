import type { RetryBudgets } from "./budgets.ts";
import type { ModelHealth } from "./health.ts";
import type { Streak } from "./streak.ts";
import type { Failure, Lessons, Remedy, ThinkingLevel } from "./types.ts";

/** What the failed request was like. */
export interface RequestFacts {
  promptTokens: number;
  contextWindow: number;
  maxOutputTokens?: number;
  thinking?: ThinkingLevel;
  /** Levels that this model has refused before. */
  refusedThinking?: readonly ThinkingLevel[];
  /** The request held the parameter that the provider refused, so leaving it out changes something. */
  sentRefusedParameter?: boolean;
  /** `new` when some came after the model's last reply. */
  images?: "new" | "old";
  imageCount?: number;
  /** It held a PDF as a file, not as text. */
  hasPdf?: boolean;
  portable?: boolean;
  /** The history holds reasoning that goes back to a model. */
  hasReasoning?: boolean;
  api?: string;
  /** The config does not name this protocol, so the server may lack it. */
  apiIsGuess?: boolean;
  /** In the order offered. `schema` and `outputSchema` are fingerprints. */
  tools?: readonly { name: string; schema: string }[];
  outputSchema?: string;
  /** The lessons that the request already followed. */
  lessons?: Lessons;
  canCompact?: boolean;
  /** No step has been completed since the last compaction. */
  justCompacted?: boolean;
}

/** Everything that a recovery decision depends on. */
export interface Situation {
  failure: Failure;
  request: RequestFacts;
  /** The model and key that failed, as they stood before this failure. */
  model: ModelHealth;
  key: string;
  /** The whole chain, primary first. */
  models: readonly ModelHealth[];
  /** After a rate limit: the gate is pacing many runs on this key and model, or other runs are getting through. */
  company?: "paced" | "passing";
  /** Without this failure. */
  streak: Streak;
  budgets: RetryBudgets;
  now: number;
  /** In [0, 1). */
  random: number;
}

export type CountedBudget = Exclude<keyof RetryBudgets, `${string}Ms` | "maxAttempts">;

/** One cell of the recovery table. */
export interface Rule {
  /** For people, and for the manual. */
  says: string;
  /** How often the rule may be used on one model in one streak. */
  budget?: CountedBudget;
  /** `undefined` when the rule does not apply. `used` is what has been spent of its budget. */
  plan(situation: Situation, used: number): Remedy | undefined;
}

export function spentOf({ streak, model }: Situation, budget: CountedBudget): number {
  return streak.spent[model.ref]?.[budget] ?? 0;
}
