import { expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";

const thresholdOf800 = { contextWindowTokens: 1000, reserveTokensFloor: 150, softThresholdTokens: 50 };

test.each([
  [{ tokenCount: 800 }, true],
  [{ tokenCount: 799 }, false],
  [{ tokenCount: Number.NaN }, true],
  [{ entry: undefined }, false],
  [{ entry: { memoryFlushCompactionCount: 0 } }, false],
  [{ entry: { memoryFlushCompactionCount: 0, compactionCount: 1 } }, true],
  [{ contextWindowTokens: 200 }, false],
])("with %o a flush runs: %s", (input, runs) => {
  expect(
    policy.shouldRunMemoryFlush({ ...thresholdOf800, entry: {}, resolveFreshSessionTotalTokens: () => 900, ...input }),
  ).toBe(runs);
});

test.each([
  [{}, []],
  [{ promptTokenEstimate: 100 }, ["shouldReadTranscriptForOutput", "shouldReadTranscript", "shouldReadSessionLog"]],
  [{ hasFreshPersistedPromptTokens: false }, ["shouldReadTranscript", "shouldReadSessionLog"]],
  [{ forceFlushTranscriptBytes: 1 }, ["shouldCheckTranscriptSizeForForcedFlush", "shouldReadSessionLog"]],
  [{ promptTokenEstimate: 100, forceFlushTranscriptBytes: 1, isHeartbeat: true }, []],
  [{ promptTokenEstimate: 100, forceFlushTranscriptBytes: 1, hasSessionEntry: false }, []],
])("with %o the read plan is %j", (input, reads) => {
  const { flushThreshold, canAttemptFlush, ...flags } = policy.resolveMemoryFlushReadPlan({
    ...thresholdOf800,
    ...{ memoryFlushWritable: true, isHeartbeat: false, isCli: false, hasSessionEntry: true },
    ...{ hasFreshPersistedPromptTokens: true, persistedPromptTokens: 600, promptTokenEstimate: 99 },
    ...{ transcriptOutputReadBufferTokens: 100, forceFlushTranscriptBytes: 0 },
    ...input,
  });
  expect([flushThreshold, canAttemptFlush]).toEqual([800, !input.isHeartbeat]);
  expect(Object.keys(flags).filter((flag) => flags[flag])).toEqual(reads);
});

const project = (input) =>
  policy.resolveMemoryFlushProjection({
    ...{
      forceFlushTranscriptBytes: 0,
      hasFreshPersistedPromptTokens: true,
      persistedPromptTokens: 500,
      promptTokenEstimate: 3,
    },
    resolveEffectivePromptTokens: (prompt, output = 0, estimate = 0) => prompt + output + estimate,
    ...input,
  });

test("the projection starts from the larger fresh count", () => {
  expect(project({ transcriptPromptTokens: 600, transcriptOutputTokens: 20 })).toEqual({
    promptTokensSnapshot: 600,
    hasFreshPromptTokensSnapshot: true,
    projectedTokenCount: 623,
    tokenCountForFlush: 623,
    shouldPersistTranscriptPromptTokens: true,
    shouldForceFlushByTranscriptSize: false,
  });
  expect(project({ transcriptPromptTokens: 400 })).toMatchObject({
    promptTokensSnapshot: 500,
    shouldPersistTranscriptPromptTokens: false,
  });
  expect(project({ hasFreshPersistedPromptTokens: false })).toMatchObject({
    promptTokensSnapshot: 0,
    tokenCountForFlush: undefined,
  });
});

test("a size limit of 0 is off, as it is in the read plan", () => {
  const forced = (limit) =>
    project({ transcriptByteSize: 10, forceFlushTranscriptBytes: limit }).shouldForceFlushByTranscriptSize;
  expect([0, 10, 11].map(forced)).toEqual([false, true, false]);
});
