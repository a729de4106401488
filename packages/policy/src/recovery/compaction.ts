export interface CompactionLimits {
  contextWindow: number;
  keepRecentTokens: number;
  reserveTokens: number;
}

/** The prompt size above which to compact ahead of need. The reserve is at most a quarter of the window. */
export function compactionThreshold({
  contextWindow,
  reserveTokens,
}: Omit<CompactionLimits, "keepRecentTokens">): number {
  return Math.floor(contextWindow - Math.min(reserveTokens, contextWindow / 4));
}

export interface CutInput extends Omit<CompactionLimits, "reserveTokens"> {
  /** Results have the role `toolResult` or `tool`. */
  messages: readonly { role: string; tokens: number }[];
  /** How often this prompt has been refused or has stalled. Each time, half as much is kept. */
  pressure?: number;
}

/**
 * The index of the first message to keep whole; the length of `messages` to keep none.
 * A cut never falls on a tool result, so a call stays with its results.
 */
export function chooseCompactionCut({ messages, contextWindow, keepRecentTokens, pressure = 0 }: CutInput): number {
  const total = messages.reduce((sum, { tokens }) => sum + tokens, 0);
  const usual = Math.min(keepRecentTokens, contextWindow / 4);
  const allowance = pressure === 0 ? usual : Math.min(usual * 2, total) / 2 ** pressure;
  // The model has not yet read the newest results, so that turn may be larger than the rest.
  const newestAllowance = pressure <= 1 ? Math.max(allowance, Math.min(contextWindow, total) / 2) : allowance;

  let cut = messages.length;
  let kept = 0;
  for (let index = messages.length - 1; index >= 0; index--) {
    const { role, tokens } = messages[index] ?? { role: "", tokens: 0 };
    kept += tokens;
    if (kept > (cut === messages.length ? newestAllowance : allowance)) break;
    if (role !== "toolResult" && role !== "tool") cut = index;
  }
  return cut;
}
