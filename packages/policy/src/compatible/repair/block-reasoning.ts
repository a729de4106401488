// OpenAI stores reasoning together with the item that follows it, and refuses either one replayed alone.
import { fieldOf, parseOrUndefined, trimmed } from "../../values.ts";
import {
  blocksOf,
  isCallBlock,
  isResult,
  keepUnlessEmptied,
  resultIdOf,
  unlessSame,
  withBlocks,
  withResultId,
} from "./blocks.ts";
import { idOf, withoutItemId } from "./pairing.ts";

/** Drops signed reasoning that nothing follows in its message. */
export function downgradeOpenAiReasoningBlocks<Message>(messages: readonly Message[]): Message[] {
  const downgraded = messages.flatMap((message) => {
    const blocks = blocksOf(message);
    const lastOutput = blocks.findLastIndex((block) => block != null && fieldOf(block, "type") !== "thinking");
    return keepUnlessEmptied(
      message,
      blocks.filter((block, at) => at < lastOutput || !isSignedReasoning(block)),
    );
  });
  return unlessSame(messages, downgraded);
}

/** Shortens `call_1|fc_2` to `call_1`, in a call that no signed reasoning precedes and in its result. */
export function downgradeOpenAiFunctionCallReasoningPairs<Message>(messages: readonly Message[]): Message[] {
  /** By its old id, the id that the latest such call now has. */
  const currentIds = new Map<string, string>();

  const downgraded = messages.map((message) => {
    if (isResult(message)) return withResultId(message, currentIds.get(resultIdOf(message)) ?? resultIdOf(message));
    let reasoned = false;
    const blocks = blocksOf(message).map((block) => {
      reasoned ||= isSignedReasoning(block);
      if (!isCallBlock(block)) return block;
      const old = idOf(block.id);
      const id = reasoned ? old : withoutItemId(old);
      currentIds.set(old, id);
      return id === old ? block : { ...block, id };
    });
    return withBlocks(message, blocks);
  });
  return unlessSame(messages, downgraded);
}

function isSignedReasoning(block: unknown): boolean {
  if (fieldOf(block, "type") !== "thinking") return false;
  const raw = fieldOf(block, "thinkingSignature");
  const signature = typeof raw === "string" ? parseOrUndefined(raw) : raw;
  return (
    idOf(fieldOf(signature, "id")).startsWith("rs_") && /^reasoning(\.|$)/.test(trimmed(fieldOf(signature, "type")))
  );
}
