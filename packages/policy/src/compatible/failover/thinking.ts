/** The word boundary leaves out "unsupported values:", which lists the opposite. */
const SUPPORTED_LIST = /\bsupported values(?: are)?:\s*([^.\n]*)/i;
const QUOTED = /["'`]([^"'`\\]+)\\*["'`]/g;
/** Not after a hyphen, where it is part of a model's name, as in "kimi-k2-thinking". */
const ABOUT_THINKING = /(?<![a-z-])(think|reasoning|effort)/i;

/** The next thinking level to try after a provider refused one, or undefined when the error suggests none. */
export function pickFallbackThinkingLevel<Level extends string>(input: {
  message?: string;
  attempted: ReadonlySet<Level>;
  /** From the provider's word for a level to the caller's. */
  normalizeThinkLevel(raw: string): Level | null | undefined;
  offLevel?: Level;
}): Level | undefined {
  const { attempted, offLevel } = input;
  const message = input.message ?? "";
  const listed = supportedValues(message);
  for (const value of listed) {
    const level = input.normalizeThinkLevel(value);
    if (level && !attempted.has(level)) return level;
  }
  const refusesThinking = listed.length === 0 && /not supported/i.test(message) && ABOUT_THINKING.test(message);
  return refusesThinking && offLevel && !attempted.has(offLevel) ? offLevel : undefined;
}

export function resolveFallbackThinkingDecision<Level extends string>(input: {
  aborted: boolean;
  fallbackThinking?: Level;
  provider: string;
  modelId: string;
}): { thinkLevel: Level; warningMessage: string } | undefined {
  const { provider, modelId, fallbackThinking: thinkLevel } = input;
  if (input.aborted || !thinkLevel) return undefined;
  return {
    thinkLevel,
    warningMessage: `${provider}/${modelId} refused the thinking level; retrying with ${thinkLevel}.`,
  };
}

function supportedValues(message: string): string[] {
  const list = SUPPORTED_LIST.exec(message)?.[1] ?? "";
  const quoted = Array.from(list.matchAll(QUOTED), (match) => match[1] ?? "");
  const values = quoted.length > 0 ? quoted : list.split(/[,[\]()]|\b(?:and|or)\b/i);
  return values.map((value) => value.trim()).filter((value) => value !== "");
}
