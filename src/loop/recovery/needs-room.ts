import { compactionThreshold } from "@keelson/policy";
import type { Target } from "../model/target.ts";
import type { Run } from "../run.ts";

/** Whether the history should be compacted before the next attempt. */
export function needsRoom({ session, settings }: Run, { contextWindow, promptTokens }: Target): boolean {
  const { compactionDue, counters } = session.state.run;
  if (compactionDue) return true;
  // A lowered output reservation gets its chance first.
  if (counters.streak.maxOutputTokens) return false;
  return promptTokens > compactionThreshold({ contextWindow, reserveTokens: settings.compaction.reserveTokens });
}
