// Failures and decisions in words.
import type { Decision } from "@keelson/policy";

const REMEDIES: Record<string, string> = {
  retry: "try again",
  wait: "wait, then try again",
  refresh_key: "refresh the key",
  next_key: "take the next key",
  next_model: "move to",
  next_round: "go round again, from",
  instruct: "tell the model to go on",
  change_parameter: "change the refused parameter",
  portable_history: "send the history in a plainer form",
  remove_images: "replace the refused images with a note",
  lower_output: "reserve less room for output",
  compact: "compact the history",
  continue: "ask for the rest",
  warn: "warn the model",
} satisfies Partial<Record<Decision["action"] | "continue" | "warn", string>>;

/** A decision in words, such as "move to openai/gpt-5". */
export function describeRemedy(action: string, nextModel = "the next model"): string {
  const words = Object.hasOwn(REMEDIES, action) ? REMEDIES[action] : action.replaceAll("_", " ");
  return action === "next_model" || action === "next_round" ? `${words} ${nextModel}` : `${words}`;
}

const BROKEN_CONNECTIONS: [signs: RegExp, words: string][] = [
  [/ECONNREFUSED/, "connection refused"],
  [/ENOTFOUND|EAI_AGAIN/, "host not found"],
  [/E(NET|HOST)(UNREACH|DOWN)/, "host unreachable"],
  [/ECONN(RESET|ABORTED)|EPIPE|(connection|socket) (was )?(closed|lost|reset|hang up)/i, "connection lost"],
];

/** Every broken connection is recovered from as a `timeout`, which is not what a person would call it. */
export function describeFailure({ reason, message = "" }: { reason: string; message?: string }): string {
  const broken = reason === "timeout" ? BROKEN_CONNECTIONS.find(([signs]) => signs.test(message)) : undefined;
  return broken?.[1] ?? reason.replaceAll("_", " ");
}
