// A checkpoint makes a session quick to open, at the price of storing its state again. It is written only when the
// entries that it spares a reader outweigh it, so a journal stays within a fixed multiple of what happened.
import type { Message } from "../../core/messages.ts";
import type { SessionState } from "./state.ts";

/** Roughly what an entry takes beyond its message, and a message beyond its text. */
const ENTRY_BYTES = 250;
const MESSAGE_BYTES = 100;
/** Fewer entries than this are read in about a millisecond. */
const FEW_ENTRIES = 256;

/** The history has just shrunk, so only the lists that grow all through a run can make a checkpoint too dear. */
export function isDueAfterCompaction({ run }: SessionState, entries: number): boolean {
  return entries >= run.recoveries.length + run.steerIds.length;
}

/** A session of many short runs may never compact, and is mostly the entries around its messages. */
export function isDueBetweenRuns({ messages }: SessionState, entries: number): boolean {
  return entries >= FEW_ENTRIES && entries * ENTRY_BYTES * 2 >= messages.reduce((sum, each) => sum + bytesOf(each), 0);
}

/** Messages never change, so the copy shares them. */
export function copyOf({ messages, ...rest }: SessionState): SessionState {
  return { messages: [...messages], ...structuredClone(rest) };
}

function bytesOf({ content }: Message): number {
  let bytes = MESSAGE_BYTES;
  for (const part of content) bytes += "text" in part ? part.text.length : JSON.stringify(part).length;
  return bytes;
}
