// A memory flush lets the model save notes shortly before compaction takes the details away.
import { isFiniteNumber } from "../../values.ts";

/** A flush is due at the window less the other two. */
export interface MemoryFlushThreshold {
  contextWindowTokens: number;
  reserveTokensFloor: number;
  softThresholdTokens: number;
}

export interface MemoryFlushEntry {
  compactionCount?: number;
  /** What `compactionCount` was at the last flush. */
  memoryFlushCompactionCount?: number;
}

export interface MemoryFlushReadPlan {
  flushThreshold: number;
  canAttemptFlush: boolean;
  shouldReadTranscriptForOutput: boolean;
  shouldReadTranscript: boolean;
  shouldCheckTranscriptSizeForForcedFlush: boolean;
  shouldReadSessionLog: boolean;
}

export interface MemoryFlushProjection {
  promptTokensSnapshot: number;
  hasFreshPromptTokensSnapshot: boolean;
  projectedTokenCount?: number;
  tokenCountForFlush?: number;
  shouldPersistTranscriptPromptTokens: boolean;
  shouldForceFlushByTranscriptSize: boolean;
}

/** What is known about the prompt's size without reading the transcript. */
export interface PromptTokenCounts {
  hasFreshPersistedPromptTokens: boolean;
  persistedPromptTokens?: number;
  promptTokenEstimate?: number;
}

export function hasAlreadyFlushedForCurrentCompaction(entry: MemoryFlushEntry): boolean {
  return entry.memoryFlushCompactionCount === (entry.compactionCount ?? 0);
}

/** True once per compaction, from the threshold on. A window too small to have a threshold never flushes. */
export function shouldRunMemoryFlush<Entry extends MemoryFlushEntry>(
  input: MemoryFlushThreshold & {
    entry?: Entry;
    tokenCount?: number;
    /** Asked only when `tokenCount` is missing or not positive. */
    resolveFreshSessionTotalTokens?: (entry: Entry) => number | undefined;
  },
): boolean {
  const { entry } = input;
  const threshold = thresholdOf(input);
  if (!entry || !(threshold > 0) || hasAlreadyFlushedForCurrentCompaction(entry)) return false;
  const tokens = positive(input.tokenCount) ?? positive(input.resolveFreshSessionTotalTokens?.(entry)) ?? 0;
  return tokens >= threshold;
}

/** Whether the transcript must be read before deciding, so that most turns can skip the read. */
export function resolveMemoryFlushReadPlan(
  input: MemoryFlushThreshold &
    PromptTokenCounts & {
      memoryFlushWritable: boolean;
      isHeartbeat: boolean;
      isCli: boolean;
      hasSessionEntry: boolean;
      transcriptOutputReadBufferTokens: number;
      /** 0 turns the forced flush off. */
      forceFlushTranscriptBytes: number;
    },
): MemoryFlushReadPlan {
  const { hasFreshPersistedPromptTokens: fresh, persistedPromptTokens = 0, promptTokenEstimate: estimate } = input;
  const flushThreshold = thresholdOf(input);
  const canAttemptFlush = input.memoryFlushWritable && !input.isHeartbeat && !input.isCli;
  const active = canAttemptFlush && input.hasSessionEntry;
  const nearThreshold =
    isFiniteNumber(estimate) &&
    flushThreshold > 0 &&
    persistedPromptTokens + estimate >= flushThreshold - input.transcriptOutputReadBufferTokens;

  const shouldReadTranscript = active && (!fresh || nearThreshold);
  const shouldCheckSize = active && positive(input.forceFlushTranscriptBytes) !== undefined;
  return {
    flushThreshold,
    canAttemptFlush,
    shouldReadTranscriptForOutput: active && fresh && nearThreshold,
    shouldReadTranscript,
    shouldCheckTranscriptSizeForForcedFlush: shouldCheckSize,
    shouldReadSessionLog: shouldReadTranscript || shouldCheckSize,
  };
}

/** The size that the next prompt will have, from what was stored and what the transcript says. */
export function resolveMemoryFlushProjection(
  input: PromptTokenCounts & {
    transcriptByteSize?: number;
    /** 0 turns the forced flush off. */
    forceFlushTranscriptBytes: number;
    transcriptPromptTokens?: number;
    transcriptOutputTokens?: number;
    resolveEffectivePromptTokens(promptTokens: number, outputTokens?: number, estimate?: number): number | undefined;
  },
): MemoryFlushProjection {
  const persisted = input.hasFreshPersistedPromptTokens ? (positive(input.persistedPromptTokens) ?? 0) : 0;
  const fromTranscript = positive(input.transcriptPromptTokens) ?? 0;
  const snapshot = Math.max(persisted, fromTranscript);
  const projected =
    snapshot > 0
      ? input.resolveEffectivePromptTokens(snapshot, input.transcriptOutputTokens, input.promptTokenEstimate)
      : undefined;
  const byteLimit = positive(input.forceFlushTranscriptBytes);
  return {
    promptTokensSnapshot: snapshot,
    hasFreshPromptTokensSnapshot: snapshot > 0,
    projectedTokenCount: projected,
    tokenCountForFlush: positive(projected),
    shouldPersistTranscriptPromptTokens: fromTranscript > persisted,
    shouldForceFlushByTranscriptSize: byteLimit !== undefined && (input.transcriptByteSize ?? 0) >= byteLimit,
  };
}

function thresholdOf(input: MemoryFlushThreshold): number {
  return input.contextWindowTokens - input.reserveTokensFloor - input.softThresholdTokens;
}

function positive(value: number | undefined): number | undefined {
  return isFiniteNumber(value) && value > 0 ? value : undefined;
}
