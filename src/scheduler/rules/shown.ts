// Whether a chat client still has the conversation that it was shown, or has edited or compacted it.
import { callsOf, type Message, textOf } from "../../core/messages.ts";

/** What one side said before the other spoke. */
interface Stretch {
  isReply: boolean;
  pieces: string[];
}

/** Whether the client's `earlier` messages are the end of the session's, as far as a client sees those. */
export function isEndOf(session: readonly Message[], earlier: readonly Message[]): boolean {
  const calls = earlier.flatMap((message) => (message.role === "assistant" ? callsOf(message) : []));
  const clientTools = new Set(calls.map(({ name }) => name));
  const ours = stretchesOf(session, (tool) => clientTools.has(tool));
  // A message that has had no answer was not shown back.
  if (ours.at(-1)?.isReply === false) ours.pop();
  const theirs = stretchesOf(earlier, (tool) => clientTools.has(tool));
  return theirs.length <= ours.length && theirs.every((each, at) => endsWith(ours.at(at - theirs.length), each));
}

/** Without Keelson's own notes and the server's tools. Ids and spacing are left out, as clients change them. */
function stretchesOf(messages: readonly Message[], isClients: (tool: string) => boolean): Stretch[] {
  const stretches: Stretch[] = [];
  for (const message of messages) {
    if (message.role === "user" ? message.note : message.role === "toolResult" && !isClients(message.toolName))
      continue;
    const isReply = message.role === "assistant";
    const called = isReply ? callsOf(message).flatMap(({ name }) => (isClients(name) ? name : [])) : [];
    const piece = (textOf(message.content) + called.join()).replace(/\s+/g, "");
    if (stretches.at(-1)?.isReply !== isReply) stretches.push({ isReply, pieces: [] });
    stretches.at(-1)?.pieces.push(piece);
  }
  return stretches;
}

/** A client may have only the last of an agent's steps, and leaves out a message of its own that failed. */
function endsWith(ours: Stretch | undefined, theirs: Stretch): boolean {
  const wanted = theirs.pieces.join("");
  let end = "";
  for (const piece of ours?.pieces.toReversed() ?? []) {
    end = piece + end;
    if (end.length >= wanted.length) break;
  }
  return end === wanted;
}
