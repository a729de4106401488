import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { useEffect, useState } from "react";
import type { Conversation } from "../src/conversation.ts";
import { poll } from "./api.ts";

// Without `whilePaused`, a message would get no answer until the refund had ended.
const transport = new DefaultChatTransport({ api: "/api/agents/v1/ui/chat", body: { whilePaused: "answer" } });

export function Chat({ start }: { start: Conversation }) {
  const { messages, setMessages, sendMessage, status, error } = useChat({
    id: start.id,
    messages: start.messages,
    transport,
  });
  const [waitsFor, setWaitsFor] = useState(start.waitsFor);
  const isBusy = status === "submitted" || status === "streaming";

  // A reply's stream ends when its run pauses. What a manager or the bank sets off later is read from the server.
  useEffect(() => {
    if (isBusy) return;
    return poll<Conversation>("/api/conversation", (conversation) => {
      setMessages(conversation.messages);
      setWaitsFor(conversation.waitsFor);
      return conversation.isOpen;
    });
  }, [isBusy, setMessages]);

  return (
    <main>
      <h1>Support</h1>
      <ol aria-live="polite">
        {messages.map(({ id, role, parts }) => {
          const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
          return (
            text && (
              <li key={id} className={role}>
                {text}
              </li>
            )
          );
        })}
      </ol>
      <p role="status">
        {waitsFor.includes("approval") && "Waiting for a manager. "}
        {waitsFor.includes("signal") && "Waiting for the bank."}
      </p>
      {error && <p role="alert">The reply was cut off: {error.message}</p>}
      <form action={(form) => void sendMessage({ text: String(form.get("message")) })}>
        <input name="message" aria-label="Message" placeholder="What have I ordered?" autoComplete="off" required />
        <button type="submit" disabled={isBusy}>
          Send
        </button>
      </form>
    </main>
  );
}
