import { isFiniteNumber } from "../../values.ts";

export type RetryIterationOutcome<Result> = { kind: "continue" } | { kind: "return"; result: Result };

/** Runs iterations until one returns or the cap is reached. It never waits, and it lets a throw through. */
export async function executeBoundedRetryLoop<Result>(loop: {
  maxIterations: number;
  /** `iteration` counts from 1. */
  executeIteration(at: { iteration: number }): RetryIterationOutcome<Result> | Promise<RetryIterationOutcome<Result>>;
  onRetryLimit(at: { iterations: number; maxIterations: number }): Result | Promise<Result>;
}): Promise<Result> {
  const { maxIterations } = loop;
  let iterations = 0;
  while (iterations < maxIterations) {
    const outcome = await loop.executeIteration({ iteration: ++iterations });
    if (outcome.kind === "return") return outcome.result;
  }
  return loop.onRetryLimit({ iterations, maxIterations });
}

/** The cap on attempts, which grows with the keys or profiles there are to try. It is always a finite whole number. */
export function resolveScaledRetryIterations(input: {
  candidateCount: number;
  baseIterations?: number;
  perCandidateIterations?: number;
  minIterations?: number;
  maxIterations?: number;
}): number {
  const candidates = Math.max(1, whole(Math.min(input.candidateCount, Number.MAX_SAFE_INTEGER), 1));
  const base = Math.max(0, whole(input.baseIterations, 24));
  const perCandidate = Math.max(0, whole(input.perCandidateIterations, 8));
  const min = Math.max(1, whole(input.minIterations, 32));
  const max = Math.max(min, whole(input.maxIterations, 160));
  return Math.min(max, Math.max(min, base + candidates * perCandidate));
}

function whole(value: number | undefined, fallback: number): number {
  return isFiniteNumber(value) ? Math.floor(value) : fallback;
}
