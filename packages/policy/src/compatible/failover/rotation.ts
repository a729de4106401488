// Whether to try another auth profile, and what to do when there is none. Reasons are the caller's own strings.

export type PromptFailureAction<Reason = string, Level = string> =
  | { kind: "retry-rotated" }
  | { kind: "retry-thinking"; thinkLevel: Level }
  | { kind: "throw-failover"; reason: Reason }
  | { kind: "unhandled" };

export type AssistantFailureAction<Reason = string> =
  { kind: "retry-rotated" } | { kind: "throw-failover"; reason: Reason } | { kind: "unhandled" };

export interface AssistantFailure {
  timedOut: boolean;
  timedOutDuringCompaction: boolean;
  failoverFailure: boolean;
}

export function resolveRetryableFailureReason<Reason extends string>(input: {
  reason?: Reason | null;
  nonRetryableReasons?: readonly string[];
}): Reason | null {
  return input.reason && !input.nonRetryableReasons?.includes(input.reason) ? input.reason : null;
}

/** The reason to report when no auth profile is left. */
export function resolveAuthProfileFailoverReason<Reason extends string>(input: {
  allInCooldown: boolean;
  unavailableReason?: Reason | null;
  classifiedReason?: Reason | null;
  cooldownFallbackReason: Reason;
  defaultReason: Reason;
}): Reason {
  if (input.allInCooldown) return input.unavailableReason ?? input.cooldownFallbackReason;
  return input.classifiedReason ?? input.defaultReason;
}

export function shouldAttemptPromptFailureRotation(input: {
  promptFailoverFailure: boolean;
  promptFailoverReason?: string | null;
  nonRotatableReasons?: readonly string[];
}): boolean {
  return (
    input.promptFailoverFailure && !input.nonRotatableReasons?.some((reason) => reason === input.promptFailoverReason)
  );
}

/** A timeout during compaction says nothing about the profile. */
export function shouldAttemptAssistantFailureRotation(failure: AssistantFailure): boolean {
  return failure.failoverFailure || (failure.timedOut && !failure.timedOutDuringCompaction);
}

export function resolvePromptFailureActionDecision<Reason extends string | null, Level extends string = string>(input: {
  canRotate: boolean;
  fallbackThinking?: Level;
  fallbackConfigured: boolean;
  promptFailoverFailure: boolean;
  promptFailoverReason: Reason;
}): PromptFailureAction<Reason, Level> {
  if (input.canRotate) return { kind: "retry-rotated" };
  if (input.fallbackThinking) return { kind: "retry-thinking", thinkLevel: input.fallbackThinking };
  if (input.fallbackConfigured && input.promptFailoverFailure) {
    return { kind: "throw-failover", reason: input.promptFailoverReason };
  }
  return { kind: "unhandled" };
}

export function resolveAssistantFailureActionDecision<Reason extends string | null>(
  input: AssistantFailure & { canRotate: boolean; shouldThrowFailover: boolean; failoverReason: Reason },
): AssistantFailureAction<Reason> {
  if (!shouldAttemptAssistantFailureRotation(input)) return { kind: "unhandled" };
  if (input.canRotate) return { kind: "retry-rotated" };
  return input.shouldThrowFailover ? { kind: "throw-failover", reason: input.failoverReason } : { kind: "unhandled" };
}
