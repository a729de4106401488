import { callsOf, type Message, type ToolCallPart } from "../core/messages.ts";
import { clipMiddle } from "../core/text.ts";
import type { CompactionPlan } from "./plan.ts";
import { dataTokens } from "./tokens.ts";
import { clipTokens, earlierSummary, plainText } from "./transcript.ts";

/** Characters for each argument list and outcome, tried in turn: naming every call matters more than its details. */
const DETAIL = [600, 200, 80];

/** A record made without a model: what was asked, the calls made, and their outcomes. */
export function digest({ old, requests }: CompactionPlan, maxTokens: number): string {
  const messages = old.filter((message) => message.role !== "user" || !(message.note || requests.includes(message)));
  let lines = "";
  for (const chars of DETAIL) {
    lines = digestLines(messages, chars).join("\n");
    if (dataTokens(lines) <= maxTokens / 2) break;
  }
  const earlier = clipTokens(earlierSummary(old), Math.max(maxTokens - dataTokens(lines), maxTokens / 3));
  return `${earlier}\n${clipTokens(lines, maxTokens - dataTokens(earlier))}`.trim();
}

function digestLines(messages: readonly Message[], chars: number): string[] {
  const brief = (text: string): string => clipMiddle(text.trim(), chars).replace(/\s+/g, " ");
  let calls: ToolCallPart[] = [];
  return messages.flatMap((message) => {
    const text = plainText(message);
    if (message.role === "user") return `- The user said: ${brief(text)}`;
    if (message.role === "assistant") {
      calls = callsOf(message);
      return calls.length > 0 ? [] : `- You answered: ${brief(text)}`;
    }
    const args = JSON.stringify(calls.find((call) => call.id === message.toolCallId)?.arguments ?? {});
    return `- You called ${message.toolName} ${brief(args)}, which ${message.isError ? "failed" : "returned"}: ${brief(text)}`;
  });
}
