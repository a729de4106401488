import { type Failure, fewestTokens, findPromptCut, SMALLEST_CUT_PROMPT } from "@keelson/policy";
import { messageTokens, type TokenAnchor, textTokens } from "../../context/tokens.ts";
import { type Message, textOf } from "../../core/messages.ts";
import type { ModelRequest } from "../../providers/types.ts";

export interface Counted {
  reported: number;
  expected: number;
  /** The count of this run's last request. */
  anchor: TokenAnchor | undefined;
}

const sum = <Item>(items: readonly Item[], of: (item: Item) => number): number =>
  items.reduce((total, item) => total + of(item), 0);

/** Reasoning is left out, as a server may well drop it. */
function fewestIn({ content }: Message): number {
  const calls = content.filter((part) => part.type === "toolCall");
  return fewestTokens(textOf(content)) + sum(calls, (call) => fewestTokens(JSON.stringify(call.arguments)));
}

/** An overflow that the server kept to itself. The reply was written without part of the prompt, so it cannot stand. */
export function cutIn(request: ModelRequest, { reported, expected, anchor }: Counted): Failure | undefined {
  // A healthy step ends here, without a look at the history.
  const grewEnough = reported - (anchor?.tokens ?? 0) >= (expected - (anchor?.tokens ?? 0)) * (anchor ? 0.4 : 0.75);
  if (reported < SMALLEST_CUT_PROMPT || grewEnough) return undefined;

  const { messages, system = "", model } = request;
  const added = messages.slice(anchor?.messages ?? messages.length);
  const contextLimit = findPromptCut({
    reported,
    fewest: fewestTokens(system) + sum(messages, fewestIn),
    previous: anchor && comparableCount(request, anchor),
    added: anchor && { fewest: sum(added, fewestIn), estimate: sum(added, messageTokens) },
    local: model.provider.local,
  });
  if (!contextLimit) return undefined;
  const message = `The server counted ${reported} tokens of a prompt of about ${expected}, so it truncated the prompt to fit its context window. Start it with a larger one, such as by OLLAMA_CONTEXT_LENGTH`;
  return { reason: "context_overflow", message, contextLimit, waitCanHelp: false };
}

/** Another model counts in its own way, and chat templates drop earlier reasoning, whose size is not always known. */
function comparableCount({ messages, origin }: ModelRequest, anchor: TokenAnchor): number | undefined {
  const reply = messages[anchor.messages];
  if (reply?.role !== "assistant" || reply.origin !== origin) return undefined;
  const reasoning = messages.flatMap((message) =>
    message.role === "assistant" ? message.content.filter((part) => part.type === "reasoning") : [],
  );
  if (reasoning.length > 0 && messages.slice(anchor.messages).some(({ role }) => role === "user")) return undefined;
  return Math.max(0, anchor.tokens - sum(reasoning, ({ text }) => textTokens(text)));
}
