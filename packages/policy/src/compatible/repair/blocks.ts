// Block transcripts: an assistant's content is a list of blocks, and a result is a message with the role "toolResult".
import { type Fields, fieldOf, isRecord, listOf } from "../../values.ts";
import { idOf } from "./pairing.ts";

const CALL_TYPES = new Set<unknown>(["toolCall", "toolUse", "functionCall"]);

export function isCallBlock(block: unknown): block is Fields {
  return CALL_TYPES.has(fieldOf(block, "type"));
}

export function isResult(message: unknown): message is Fields {
  return fieldOf(message, "role") === "toolResult";
}

export function blocksOf(message: unknown): readonly unknown[] {
  return isRecord(message) && message.role === "assistant" ? listOf(message.content) : [];
}

export function resultIdOf(result: Fields): string {
  return idOf(result.toolCallId) || idOf(result.toolUseId);
}

/** The result, answering `id` in whichever fields it uses for that. */
export function withResultId<Result extends Fields>(result: Result, id: string): Result {
  const old = resultIdOf(result);
  if (old === id) return result;
  return {
    ...result,
    ...(result.toolCallId === old && { toolCallId: id }),
    ...(result.toolUseId === old && { toolUseId: id }),
  };
}

/** The same message when the blocks are the same, so that what a caller has cached about it stays valid. */
export function withBlocks<Message>(message: Message, blocks: readonly unknown[]): Message {
  return sameItems(blocksOf(message), blocks) ? message : { ...message, content: blocks };
}

/** As `withBlocks`, but a message that has lost all its blocks is dropped. */
export function keepUnlessEmptied<Message>(message: Message, blocks: readonly unknown[]): Message[] {
  return blocks.length === 0 && blocksOf(message).length > 0 ? [] : [withBlocks(message, blocks)];
}

/** `before` itself when nothing has changed, so that a caller can tell with `===`. */
export function unlessSame<Message>(before: readonly Message[], after: Message[]): Message[] {
  return sameItems(before, after) ? (before as Message[]) : after;
}

function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((item, at) => item === b[at]);
}
