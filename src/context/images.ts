import type { Message, TextPart } from "../core/messages.ts";
import { unsealed } from "./plan.ts";

const NOTE: TextPart = { type: "text", text: "[An image was here. The provider refused it, so it was removed.]" };

const hasImage = ({ content }: Message): boolean => content.some((part) => part.type === "image");
const firstUnseen = (messages: readonly Message[]): number =>
  messages.findLastIndex(({ role }) => role === "assistant") + 1;

/** `new` when an image came after the model's last reply, which makes it the first suspect. */
export function imagesIn(messages: readonly Message[]): "new" | "old" | undefined {
  const last = messages.findLastIndex(hasImage);
  if (last < 0) return undefined;
  return last >= firstUnseen(messages) ? "new" : "old";
}

/** Replaces the new images, or with `old` all of them, by a note. */
export function withoutImages(messages: readonly Message[], which: "new" | "old"): Message[] {
  const from = which === "new" ? firstUnseen(messages) : 0;
  return messages.map((message, index) => {
    if (index < from) return message;
    if (message.role === "assistant") return unsealed(message);
    return hasImage(message)
      ? { ...message, content: message.content.map((part) => (part.type === "image" ? NOTE : part)) }
      : message;
  });
}
