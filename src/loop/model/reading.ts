// What the words of a whole reply come to: which are reasoning, and whether the rest can stand.
import { type Failure, findLeakedCall, RepetitionWatch, type SplitContext, splitReasoning } from "@keelson/policy";
import { type Message, textOf } from "../../core/messages.ts";
import { headOf } from "../../core/text.ts";
import type { ModelRequest, Reply } from "../../providers/types.ts";

export interface Reading {
  reply: Reply;
  /** Set when the text held reasoning. */
  tags?: "paired" | "unopened";
}

/** Few replies have a tag or a repeat that calls for the prompt, which takes a walk back through the run to find. */
export class ReplyContext implements SplitContext {
  #prompt: string | undefined;

  constructor(
    private readonly request: ModelRequest,
    readonly before: string,
    readonly opensInReasoning: boolean | undefined,
  ) {}

  get prompt(): string {
    this.#prompt ??= `${this.request.system ?? ""}\n${promptOf(this.request.messages)}`;
    return this.#prompt;
  }
}

/** The last thing that the user said. */
export function promptOf(messages: readonly Message[]): string {
  return textOf(messages.findLast((message) => message.role === "user" && !message.note)?.content ?? []);
}

function wordsOf({ content }: Reply, type: "text" | "reasoning" = "text"): string {
  return content.reduce((words, part) => (part.type === type ? words + part.text : words), "");
}

export function separateReasoning(reply: Reply, context: SplitContext): Reading {
  const words = wordsOf(reply);
  const { text, reasoning, unopened } = splitReasoning(words, context);
  if (text === words) return { reply };
  const first = reply.content.find((part) => part.type === "text");
  const content = reply.content.flatMap((part): Reply["content"] => {
    if (part.type !== "text") return [part];
    const own = { ...part, text: part === first ? text : "" };
    const kept = own.text !== "" || own.opaque ? [own] : [];
    return part === first && reasoning.trim() !== "" ? [{ type: "reasoning", text: reasoning }, ...kept] : kept;
  });
  return { reply: { ...reply, content }, tags: unopened ? "unopened" : "paired" };
}

export function repetitionOf(unit: string): Failure {
  const message = `The reply kept repeating ${JSON.stringify(headOf(unit, 12))}, and was dropped.`;
  return { reason: "repetition", message, waitCanHelp: false };
}

/** Judges the text, or with none the reasoning. A reply that went on to make a call has not collapsed. */
export function collapseIn(reply: Reply, context: SplitContext): Failure | undefined {
  const { content, finish } = reply;
  if (finish !== "stop" && finish !== "length") return undefined;
  if (content.some((part) => part.type === "toolCall")) return undefined;
  const watch = new RepetitionWatch(context);
  watch.push(wordsOf(reply) || wordsOf(reply, "reasoning"));
  const unit = watch.end(finish === "length");
  return unit ? repetitionOf(unit) : undefined;
}

/** Why a reply with text and no call is not an answer, if it is not. */
export function falseAnswerIn(reply: Reply, request: ModelRequest, { before = "" }: SplitContext): Failure | undefined {
  if (reply.content.some((part) => part.type === "toolCall")) return undefined;
  const text = wordsOf(reply);
  const families = findLeakedCall({
    text: before + text,
    tools: request.tools.map(({ name }) => name),
    prompt: promptOf(request.messages),
    structured: request.outputSchema !== undefined,
  });
  if (families) {
    return {
      reason: "leaked_call",
      message: `The text holds a tool call, in the markup of ${families}.`,
      waitCanHelp: false,
    };
  }
  if (reply.claimsCalls && reply.finish === "stop" && request.tools.length > 0 && request.toolChoice !== "none") {
    return { reason: "missing_call", message: "The reply ended for a tool call, and held none.", waitCanHelp: false };
  }
  return undefined;
}
