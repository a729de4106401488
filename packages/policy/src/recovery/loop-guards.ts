import type { RetryBudgets } from "./budgets.ts";

const LONGEST_CYCLE = 4;
/** A loop counts as caused by a compaction when it begins within this many steps of it. */
const RIGHT_AFTER = 3;

/** Watches steps for repeats in constant space. Plain JSON. */
export interface LoopGuard {
  /** The last signatures, newest first. */
  recent: string[];
  /** At index `n`: how many steps in a row have matched the step `n + 1` before them. */
  matches: number[];
  /** Steps since the last compaction, if there was one. */
  sinceCompaction?: number;
}

export type LoopVerdict =
  | { action: "continue" }
  | { action: "warn"; reason: "tool_loop"; repeats: number }
  | { action: "stop"; reason: "tool_loop" | "compaction_loop"; repeats: number };

export function createLoopGuard(): LoopGuard {
  return { recent: [], matches: [] };
}

/** `signature` stands for a step's calls and their results, so a changing result is never a loop. */
export function observeToolStep(guard: LoopGuard, signature: string): LoopGuard {
  const matches: number[] = [];
  for (const earlier of guard.recent)
    matches.push(earlier === signature ? (guard.matches[matches.length] ?? 0) + 1 : 0);
  return {
    recent: [signature, ...guard.recent.slice(0, LONGEST_CYCLE - 1)],
    matches,
    sinceCompaction: guard.sinceCompaction === undefined ? undefined : guard.sinceCompaction + 1,
  };
}

/** The tool-loop count goes on, as a compaction must not hide a loop that began before it. */
export function observeCompaction(guard: LoopGuard): LoopGuard {
  return { ...guard, sinceCompaction: 0 };
}

/** Warns once, at the step that completes the `toolLoopWarning`th repeat. */
export function judgeLoop(
  { matches, sinceCompaction }: LoopGuard,
  budgets: Pick<RetryBudgets, "toolLoopWarning" | "toolLoopStop" | "compactionLoopStop">,
): LoopVerdict {
  for (let period = 1; period <= matches.length; period++) {
    const matched = matches[period - 1] ?? 0;
    const length = matched + period;
    if (matched < period) continue;
    const repeats = Math.floor(length / period);
    if (sinceCompaction !== undefined && sinceCompaction - length < RIGHT_AFTER) {
      const repeatsSince = Math.floor(Math.min(length, sinceCompaction) / period);
      if (repeatsSince >= budgets.compactionLoopStop) {
        return { action: "stop", reason: "compaction_loop", repeats: repeatsSince };
      }
    }
    if (repeats >= budgets.toolLoopStop) return { action: "stop", reason: "tool_loop", repeats };
    if (length === budgets.toolLoopWarning * period) return { action: "warn", reason: "tool_loop", repeats };
  }
  return { action: "continue" };
}
