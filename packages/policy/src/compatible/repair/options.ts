import { trimmed } from "../../values.ts";

export interface RepairOptions {
  stopReason?: string;
  /** The reasons that mean a turn was cut short. Default: aborted, timeout, cancelled, interrupted, error. */
  forcedStopReasons?: readonly string[];
  placeholderToolResult?: string;
  placeholderFunctionCallOutput?: string;
}

/** How many changes of each kind a repair made. */
export interface RepairCounts {
  droppedResults: number;
  strippedCalls: number;
  placeholders: number;
}

export const UNKNOWN_OUTCOME =
  "The tool loop was interrupted before this call's result was recorded. The tool may have run: check before calling it again.";

export const DEFAULT_PLACEHOLDER = JSON.stringify({ ok: false, error: UNKNOWN_OUTCOME });

const FORCED_STOP_REASONS = ["aborted", "timeout", "cancelled", "interrupted", "error"];

export function isForcedStop({ stopReason, forcedStopReasons = FORCED_STOP_REASONS }: RepairOptions): boolean {
  const reason = trimmed(stopReason).toLowerCase();
  return reason !== "" && forcedStopReasons.some((forced) => trimmed(forced).toLowerCase() === reason);
}
