import type { UIMessage } from "ai";
import { Hono } from "hono";
import type { Message, Runner, WaitKind } from "keelson";
import { type SignedIn, sessionIdOf, signedIn } from "./sign-in.ts";

export interface Conversation {
  id: string;
  messages: UIMessage[];
  /** A run has not ended, so more is to come. */
  isOpen: boolean;
  waitsFor: WaitKind[];
}

/** What was said. Tool calls, their results and Keelson's own notes to the model are left out. */
function shown(message: Message, index: number): UIMessage[] {
  if (message.role === "toolResult" || (message.role === "user" && message.note)) return [];
  const text = message.content.map((part) => (part.type === "text" ? part.text : "")).join("");
  return text ? [{ id: String(index), role: message.role, parts: [{ type: "text", text }] }] : [];
}

/** Each account has one conversation, which its page loads from here. */
export const conversation = (runner: Runner) =>
  new Hono<SignedIn>().get("/", signedIn, async (c) => {
    const id = sessionIdOf(c.var.account);
    // In this order: if no run is open, the messages that are read next hold its answer.
    const { open = [] } = (await runner.runs.ofSession(id)) ?? {};
    const { messages = [] } = (await runner.sessions.read(id)) ?? {};
    return c.json({
      id,
      messages: messages.flatMap(shown),
      isOpen: open.length > 0,
      waitsFor: open.flatMap(({ waits = [] }) => waits.map(({ kind }) => kind)),
    } satisfies Conversation);
  });
