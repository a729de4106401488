// The few changes that are made to a history, other than adding to it. The journal keeps what was there.
import { isImage, isProviderTool, type Message, type TextPart } from "../core/messages.ts";

const IMAGE_NOTE: TextPart = { type: "text", text: "[An image was here. The provider refused it, so it was removed.]" };
const REFUSAL_NOTE: TextPart = { type: "text", text: "[The provider refused what was here, so it was removed.]" };
const OLD_IMAGE_NOTE: TextPart = {
  type: "text",
  text: "[An image was here. It was removed to make room for newer ones; get it again if you need it.]",
};

/** An image is few tokens and many bytes, so compaction alone would let it be uploaded a hundred times. */
const MOST_OLD_IMAGES = 8;
const KEPT_OLD_IMAGES = 3;

const isThought = (part: Message["content"][number]): boolean => part.type === "reasoning" && !isProviderTool(part);
const hasImage = ({ content }: Message): boolean => content.some(isImage);
const firstUnseen = (messages: readonly Message[]): number =>
  messages.findLastIndex(({ role }) => role === "assistant") + 1;

/** Signatures are bound to the conversation before them, so none may cross a change to it. */
export function unsealed(message: Message): Message {
  if (message.role !== "assistant") return message;
  const content = message.content.filter((part) => !isThought(part)).map(({ opaque: _, ...part }) => part);
  return { role: "assistant", content };
}

export function hasReasoning(messages: readonly Message[]): boolean {
  return messages.some(({ content }) => content.some(isThought));
}

export function withoutReasoning(messages: readonly Message[]): Message[] {
  return messages.map((message) =>
    message.role === "assistant"
      ? { ...message, content: message.content.filter((part) => !isThought(part)) }
      : message,
  );
}

/** A paused turn may end in a call that the provider has yet to answer, and only that provider may speak after it. */
export function closePause(messages: Message[], next: Message): void {
  const last = messages.at(-1);
  if (last?.role !== "assistant" || !last.resume || (next.role === "assistant" && next.origin === last.origin)) return;
  const start = messages.findLastIndex(({ role }) => role !== "assistant") + 1;
  messages.push(...messages.splice(start).map(unsealed));
}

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
    const content = message.content.map((part) => (isImage(part) ? IMAGE_NOTE : part));
    return hasImage(message) ? { ...message, content } : message;
  });
}

/** Replaces what came after the model's last reply by notes. Left in, it would get every later message refused too. */
export function withoutRefusedInput(messages: readonly Message[]): Message[] {
  const from = firstUnseen(messages);
  const isOurs = (message: Message): boolean => message.role === "user" && message.note !== undefined;
  return messages.map((message, index) =>
    index < from || isOurs(message) ? message : { ...message, content: [REFUSAL_NOTE] },
  );
}

/** Whether a message's images may leave: the model has seen them, and they are not what this run was asked about. */
function mayRetire(messages: readonly Message[], runId: string): (message: Message, index: number) => boolean {
  const unseen = firstUnseen(messages);
  return (message, index) => index < unseen && !(message.role === "user" && message.runId === runId);
}

/** How many old images should leave now. They go several at a time, since each change costs the prompt cache. */
export function imagesToRetire(messages: readonly Message[], runId: string): number {
  const isOld = mayRetire(messages, runId);
  let count = 0;
  messages.forEach((message, index) => {
    for (const part of message.content) if (isImage(part) && isOld(message, index)) count++;
  });
  return count > MOST_OLD_IMAGES ? count - KEPT_OLD_IMAGES : 0;
}

/** Replaces the first `count` old images by a note. */
export function withoutOldImages(messages: readonly Message[], runId: string, count: number): Message[] {
  return withoutFirstImages(messages, count, mayRetire(messages, runId));
}

export function countImages(messages: readonly Message[]): number {
  return messages.reduce((sum, { content }) => sum + content.filter(isImage).length, 0);
}

/** Replaces all but the last `keep` images by a note, whether or not the model has seen them. */
export function withNewestImages(messages: readonly Message[], keep: number): Message[] {
  return withoutFirstImages(messages, countImages(messages) - keep, () => true);
}

function withoutFirstImages(
  messages: readonly Message[],
  count: number,
  isOld: ReturnType<typeof mayRetire>,
): Message[] {
  let left = count;
  return messages.map((message, index) => {
    if (message.role === "assistant") return left < count ? unsealed(message) : message;
    if (left <= 0 || !hasImage(message) || !isOld(message, index)) return message;
    const content = message.content.map((part) => (isImage(part) && left-- > 0 ? OLD_IMAGE_NOTE : part));
    return { ...message, content };
  });
}
