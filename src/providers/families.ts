// What a model's id tells about it. A wrong guess costs one refused request, from which the loop learns.
import { presetOf } from "./presets.ts";
import type { Model } from "./types.ts";

const THINKS_UNASKED =
  /(^|\/|openai\.)(o\d|gpt-([5-9]|oss))|gemini-(2\.5|[3-9])|deepseek-(r1|reasoner|flash|v[4-9])|grok-(3-mini|[4-9])|qwen3|qwq|glm-(4\.[5-9]|[5-9])|kimi-k(2\.[5-9]|[3-9])|claude-[a-z]+-[5-9]|magistral|thinking/i;

export function thinksUnasked(model: Model): boolean {
  return THINKS_UNASKED.test(model.id) && !/non-reasoning|-chat\b/.test(model.id);
}

/** On any protocol. */
export function isClaude(model: Model): boolean {
  return model.provider.api === "anthropic" || /claude|anthropic/i.test(model.id);
}

/** 4.5 for `claude-sonnet-4-5-20250929`, 3.7 for `claude-3-7-sonnet`. */
export function claudeVersion(model: Model): number | undefined {
  const match = /claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?/i.exec(model.id);
  return match ? Number(`${match[1]}.${match[2] ?? 0}`) : undefined;
}

/** Its thinking holds only while the system prompt, tools and messages before it stay as they were. */
export function bindsThinking(model: Model): boolean {
  return (claudeVersion(model) ?? 0) >= 5.1;
}

/** Kimi K2 writes a call's name into its id, and copies the form of the ids that it sees. */
export function readsCallIds(model: Model): boolean {
  return model.provider.api === "openai-chat" && /kimi-?k2/i.test(model.id);
}

/** Its nearest to no thinking is `between_tools`, and it refuses `disabled`. */
export function thinksBetweenTools(model: Model): boolean {
  return model.provider.api === "anthropic" && /sonnet/i.test(model.id) && (claudeVersion(model) ?? 0) >= 5.5;
}

/** Aliases such as `gemini-flash-latest` count as current. */
export function isEarlyGemini(model: Model): boolean {
  return /gemini-[12]\b/i.test(model.id);
}

/** Anthropic demands `max_tokens`. This much is within the model's limit and leaves most of its window for input. */
export function defaultMaxTokens(model: Model): number {
  const version = claudeVersion(model) ?? 3.5;
  const limit = version >= 3.7 ? 32_000 : version >= 3.5 ? 8192 : 4096;
  return Math.min(limit, Math.ceil((model.contextWindow ?? Infinity) / 4));
}

/** A server of which nothing is known is tried, since a refusal is mended. */
export function takesPdf({ pdf, provider }: Model): boolean {
  const preset = presetOf(provider);
  if (pdf !== undefined || !preset || provider.adapter) return pdf ?? true;
  return !preset.local && (provider.api !== "openai-chat" || preset.quirks?.pdf === true);
}
