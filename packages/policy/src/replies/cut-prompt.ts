// Ollama and LM Studio cut a prompt that does not fit and answer as if nothing had happened. Only the usage shows it.

export interface PromptCounts {
  /** The server's count of this prompt, cached tokens included. */
  reported: number;
  /** `fewestTokens` of all the prompt's text. */
  fewest: number;
  /** The same model's count of the prompt before this one, less any reasoning that it may since have left out. */
  previous?: number;
  /** What has been added since then: its `fewestTokens`, and an ordinary estimate. */
  added?: { fewest: number; estimate: number };
  /** One server counts each time, where a router's counts vary with its choice of host. */
  local?: boolean;
}

/** Half of the smallest window that servers start with. A smaller count is a placeholder. */
export const SMALLEST_CUT_PROMPT = 1_000;

const isBlockSized = (tokens: number): boolean => Math.abs(tokens - Math.round(tokens / 1024) * 1024) <= 8;
const nearlyFillsWindow = (tokens: number): boolean =>
  tokens > 1_500 && tokens > 0.8 * 2 ** Math.ceil(Math.log2(tokens));

const SIGNS: readonly { evidence: string; shows(counts: PromptCounts): boolean }[] = [
  {
    evidence: "the count is the size of a window or half of one, and far too small for the text",
    shows: ({ reported, fewest }) =>
      reported < fewest * 0.75 && (isBlockSized(reported) || nearlyFillsWindow(reported)),
  },
  {
    evidence: "the history grew and the count did not, as when the oldest messages are dropped",
    shows({ reported, fewest, previous, added, local }) {
      if (!previous || !added || reported >= previous + added.fewest / 4) return false;
      return previous + added.fewest - reported > previous * 0.05 && reported < fewest * (local ? 1.6 : 0.9);
    },
  },
];

/** If the server cut the prompt, the most tokens that it is known to take. */
export function findPromptCut(counts: PromptCounts): number | undefined {
  const { reported, previous = 0, added } = counts;
  if (reported < SMALLEST_CUT_PROMPT) return undefined;
  // Some servers report one number always, and some count only what was not in their cache.
  const countsOnlyNew = added && reported >= added.fewest && reported <= added.estimate * 1.25;
  if ((reported === previous || countsOnlyNew) && !isBlockSized(reported)) return undefined;
  return SIGNS.some(({ shows }) => shows(counts)) ? Math.max(reported, previous) : undefined;
}

/** A count that no tokenizer goes much below: a token a word, however well spaces and rules compress. */
export function fewestTokens(text: string): number {
  const words = text.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,4}|[\p{L}\p{N}]{1,16}/gu)?.length ?? 0;
  return Math.min(words, Math.floor(text.length / 4));
}
