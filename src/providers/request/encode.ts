import { isClaude } from "../families.ts";
import type { Model } from "../types.ts";

/** Anthropic's test string. One copy in a file or a web page makes Claude refuse every later request. */
export const REFUSAL_TRIGGER = "ANTHROPIC_MAGIC_STRING_TRIGGER_REFUSAL";
const DEFUSED_TRIGGER = `${REFUSAL_TRIGGER.replaceAll("_", " ")} (redacted)`;

/** `JSON.stringify` escapes a surrogate only when it stands alone. An escaped backslash is matched to step over it. */
const LONE_SURROGATE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;

/** JSON whose strings are all well-formed Unicode, as providers demand. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  return json.includes("\\ud") ? json.replace(LONE_SURROGATE, (match) => (match === "\\\\" ? match : "\ufffd")) : json;
}

/** Everything in a request's body passes through here. */
export function toWire(value: unknown, model: Model): string {
  const json = toJson(value);
  return json.includes(REFUSAL_TRIGGER) && isClaude(model) ? json.replaceAll(REFUSAL_TRIGGER, DEFUSED_TRIGGER) : json;
}
