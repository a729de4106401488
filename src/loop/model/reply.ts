// Turns what a model sent into what may be stored: valid JSON arguments and unique ids.
import type { EmptyKind, Failure, Mend } from "@keelson/policy";
import { canonicalJson } from "../../core/json.ts";
import type { AssistantMessage, ToolCallPart } from "../../core/messages.ts";
import { clipMiddle } from "../../core/text.ts";
import type { ModelRequest, RawToolCall, Reply } from "../../providers/types.ts";
import { TO_MODEL } from "../instructions.ts";
import { readCall } from "./arguments.ts";

const USABLE_ID = /^[\w.:|-]{1,128}$/;
/** The most that OpenAI takes back in one message. A history with more would be refused from then on. */
const MOST_CALLS = 128;

const empty = (kind: EmptyKind, message: string): Failure => ({
  reason: "empty_response",
  empty: kind,
  message,
  waitCanHelp: true,
});

/** Why a reply that arrived whole is of no use, if it is not. */
export function faultIn({ content, finish, resume }: Reply): Failure | undefined {
  const hasOutput = content.some(
    (part) => part.type === "toolCall" || (part.type === "text" && part.text.trim() !== ""),
  );
  switch (finish) {
    case "refusal": {
      const words = content.map((part) => (part.type === "text" ? part.text : "")).join("");
      return {
        reason: "content_policy",
        message: clipMiddle(words, 500) || "The reply was filtered.",
        waitCanHelp: false,
      };
    }
    case "window":
      return {
        reason: "context_overflow",
        message: "The reply ran into the end of the context window.",
        waitCanHelp: false,
      };
    case "malformed_call":
      return { ...empty("error", "The model wrote a tool call that could not be read."), malformedCall: true };
    case "no_message":
      return empty("no_message", "The response held no message.");
    case "error":
      if (!hasOutput) return empty("error", "The reply ended in an error, with no output.");
      return { reason: "server_error", message: "The reply ended in an error.", waitCanHelp: true };
  }
  if (hasOutput || (resume && content.length > 0)) return undefined;
  const reasoned = content.some((part) => part.type === "reasoning");
  return reasoned ? empty("reasoning_only", "The reply held only reasoning.") : empty("blank", "The reply was empty.");
}

export interface AcceptedReply {
  message: AssistantMessage;
  cut?: true;
  refused?: Record<string, string>;
  mends: Set<Mend>;
}

export function acceptReply(
  { content, finish, resume }: Reply,
  { origin, tools }: Pick<ModelRequest, "origin" | "tools">,
  usedIds: Set<string>,
  redact: (text: string) => string,
): AcceptedReply {
  const refusals: [string, string][] = [];
  const calls = content.filter((part) => part.type === "toolCall");
  const mends = new Set<Mend>();
  const made = calls.length > 1 ? new Set<string>() : undefined;

  const acceptCall = (call: RawToolCall, nth: number): ToolCallPart => {
    const id = claimId(call.id, usedIds);
    const { name, args } = readCall(call, tools, mends);
    // Arguments that stop at the output limit may look whole and still be half of what was meant.
    const cutShort = finish === "length" && (!args || nth === calls.length);
    if (nth === MOST_CALLS && calls.length > nth) refusals.push([id, TO_MODEL.tooManyCalls(nth, calls.length - nth)]);
    else if (cutShort) refusals.push([id, TO_MODEL.argumentsCut]);
    else if (!args) refusals.push([id, TO_MODEL.badJson(redact(clipMiddle(call.arguments, 300)).toWellFormed())]);
    else if (made) {
      const identity = canonicalJson([name, args]);
      if (made.has(identity)) {
        refusals.push([id, TO_MODEL.duplicate]);
        mends.add("duplicate_call");
      }
      made.add(identity);
    }
    const { resent: _, ...kept } = call;
    return { ...kept, id, name, arguments: cutShort ? {} : (args ?? {}) };
  };

  const parts: AssistantMessage["content"] = [];
  let nth = 0;
  for (const part of content) {
    if (part.type === "text") parts.push({ ...part, text: redact(part.text) });
    else if (part.type === "reasoning") parts.push(part);
    else if (++nth <= MOST_CALLS) parts.push(acceptCall(part, nth));
  }
  return {
    message: { role: "assistant", content: parts, origin, ...(resume && calls.length === 0 && { resume }) },
    cut: finish === "length" || finish === "pause" || undefined,
    refused: refusals.length > 0 ? Object.fromEntries(refusals) : undefined,
    mends,
  };
}

/** The given id if it is usable and new, else a new one. */
export function claimId(given: string, used: Set<string>): string {
  let id = given;
  for (let n = used.size + 1; !USABLE_ID.test(id) || used.has(id); n++) id = `call_k${n}`;
  used.add(id);
  return id;
}
