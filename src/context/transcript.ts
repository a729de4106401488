import { type Message, textOf } from "../core/messages.ts";
import { clipMiddle } from "../core/text.ts";
import { SUMMARY_HEADING } from "./plan.ts";
import { dataTokens } from "./tokens.ts";

const MAX_DATA_CHARS = 8_000;

/** The text of the earlier summary, which is always a history's first message. */
export function earlierSummary(messages: readonly Message[]): string {
  const [first] = messages;
  return first?.role === "user" && first.note === "summary" ? textOf(first.content).replace(SUMMARY_HEADING, "") : "";
}

export function plainText({ content }: Message): string {
  return content.map((part) => (part.type === "text" ? part.text : part.type === "image" ? "[an image]" : "")).join("");
}

/** The history as text for a model to read, one string for each turn, so that a call stays with its results. */
export function transcriptTurns(messages: readonly Message[]): string[] {
  const turns: string[] = [];
  for (const message of messages) {
    if (message.role === "toolResult") {
      const label = message.isError ? "failed" : "returned";
      turns.push(
        `${turns.pop() ?? ""}\n[${message.toolName} ${label}] ${clipMiddle(plainText(message), MAX_DATA_CHARS)}`,
      );
    } else if (message.role === "assistant") {
      const calls = message.content.flatMap((part) =>
        part.type === "toolCall"
          ? `\n[called ${part.name}] ${clipMiddle(JSON.stringify(part.arguments), MAX_DATA_CHARS)}`
          : [],
      );
      turns.push(`[assistant] ${plainText(message)}${calls.join("")}`);
    } else if (!message.note) turns.push(`[user] ${plainText(message)}`);
  }
  return turns;
}

/** Keeps the head and the tail of text that is over `maxTokens`. */
export function clipTokens(text: string, maxTokens: number): string {
  const tokens = dataTokens(text);
  return tokens <= maxTokens ? text : clipMiddle(text, Math.floor((text.length * maxTokens) / tokens));
}
