import type { ClassifiedError, ProviderErrorReason } from "../classifier/types.ts";

export type FailureReason = ProviderErrorReason | "idle_timeout" | "leaked_call" | "missing_call" | "repetition";
export type EmptyKind = "reasoning_only" | "blank" | "no_message" | "error";
export type ThinkingLevel = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

/** Why an attempt gave nothing usable: a classified provider error, or a fault that the loop saw itself. */
export interface Failure extends Omit<ClassifiedError, "reason"> {
  reason: FailureReason;
  empty?: EmptyKind;
}

/** What a model's errors have taught about it. */
export interface Lessons {
  contextWindow?: number;
  maxOutputTokens?: number;
  /** Its chat template opens the reasoning, so a reply has only the closing tag. */
  opensInReasoning?: boolean;
  /** Who has had such a reply, while nobody else has. A prompt can ask for one. */
  opensInReasoningFor?: Witness;
  /** From a refused level to the one to send instead; `null` sends none. */
  thinking?: Partial<Record<ThinkingLevel, ThinkingLevel | null>>;
  /** By wire name: `null` drops the parameter. */
  parameters?: Record<string, ParameterChange>;
  /** The protocol to speak in place of the configured one. */
  api?: "openai-chat" | "openai-responses";
  /** The model takes tools only with thinking off. */
  toolsWithoutThinking?: boolean;
  maxTools?: number;
  takesNoPdf?: boolean;
  /** Fingerprints of tool and output schemas. They say nothing of any other schema, so runs can share them. */
  refusedSchemas?: string[];
}

/** A `value` that is a number is a ceiling: it replaces only a larger one. */
export type ParameterChange = null | { rename: string } | { value: string | number };

/** A key, a key on one model, or a whole model that should be left alone for a while. Times are epoch milliseconds. */
export interface Cooldown {
  reason: FailureReason;
  /** Failures since the last success. */
  failures: number;
  since: number;
  until: number;
  /** The provider named this wait, so it is never shortened. */
  stated?: boolean;
  /** Set while only one request's content has met the failure. The cooldown then binds nobody else. */
  witness?: Witness;
  /** Another request has succeeded since that witness failed. */
  disputed?: boolean;
}

/** Who met a failure, as fingerprints: the session, and what its user said. */
export interface Witness {
  session: string;
  content: string;
}

export type Instruction =
  "reasoning_only" | "empty" | "after_compaction" | "malformed_call" | "leaked_call" | "missing_call" | "repetition";

/** What to do about a failure. */
export type Remedy = { learns?: Lessons } & (
  | { action: "retry"; waitMs: number }
  /** `free`: the limit is shared with other runs, so the refusal counts against none of this run's retries. */
  | { action: "wait"; waitMs: number; free?: true }
  | { action: "refresh_key"; waitMs: number }
  | { action: "next_key" }
  /** `mayReturn`: the model that failed is worth another try in a later round. */
  | { action: "next_model"; model: string; mayReturn: boolean }
  | { action: "next_round"; model: string; mayReturn: boolean; waitMs: number }
  | { action: "instruct"; instruction: Instruction; waitMs: number }
  | { action: "change_parameter" }
  /** With `only`, it is enough to drop the reasoning that the history holds so far, or to send its PDFs as text. */
  | { action: "portable_history"; only?: "reasoning" | "pdfs" }
  /** With `keep`, it is enough to remove all but that many of the newest. */
  | { action: "remove_images"; which: "new" | "old"; keep?: number }
  | { action: "lower_output"; maxOutputTokens: number }
  | { action: "compact" }
  | { action: "stop" }
);

export type Decision = Remedy & {
  /** Usually the failure's reason; `retry_limit` when the overall cap decided. */
  reason: FailureReason | "retry_limit";
  /** The counter that this decision spends from. */
  spends?: string;
  /** What to cool down. */
  cools?: "key" | "key_on_model" | "model";
};
