// What a session would have kept for a conversation that has none: its key, its summary and its signed reasoning.
// It is found again by a hash of the messages so far, and is only a cache: without it a request costs more.
import { LRUCache } from "lru-cache";
import type { ClientRequest } from "../../core/client.ts";
import type { RunEvent } from "../../core/events.ts";
import { fingerprint } from "../../core/hash.ts";
import { type AssistantMessage, callsOf, isFile, type Message } from "../../core/messages.ts";

const KEPT_MS = 6 * 3_600_000;

function cacheOf<Value extends object>(maxSize: number): LRUCache<string, Value> {
  return new LRUCache({
    maxSize,
    ttl: KEPT_MS,
    updateAgeOnGet: true,
    sizeCalculation: (value) => JSON.stringify(value).length + 200,
  });
}

export interface Conversation {
  history: Message[];
  conversation: ClientRequest["conversation"];
  hear(event: RunEvent): void;
}

export class Conversations {
  readonly #keys = cacheOf<Record<string, string>>(4 << 20);
  readonly #compacted = cacheOf<readonly Message[]>(48 << 20);
  readonly #replies = cacheOf<AssistantMessage>(32 << 20);

  /** `owner` keeps tenants and agents apart. */
  find(owner: unknown, sent: readonly Message[]): Conversation {
    const marks = marksOf(owner, sent);
    const [cacheKey = "", last = ""] = [marks[0], marks.at(-1)];
    const restored = sent.map((message, at) =>
      message.role === "assistant" ? restore(message, this.#replies.get(replyKey(marks[at - 1], message))) : message,
    );
    const upTo = marks.findLastIndex((mark) => this.#compacted.has(mark));
    const history = [...(this.#compacted.get(marks[upTo] ?? "") ?? []), ...restored.slice(upTo + 1)];
    let key: string | undefined;
    // A later summary tells of this run's own work, which the next request with these messages has yet to do.
    let hasReplied = false;
    return {
      history,
      conversation: { cacheKey, keys: this.#keys.get(cacheKey) },
      hear: (event) => {
        if (event.type === "attempt.start") key = event.key;
        if (event.type === "compaction.end" && event.messages && !hasReplied)
          this.#compacted.set(last, lasting(event.messages, sent));
        if (event.type !== "attempt.end") return;
        hasReplied = true;
        if (key) this.#keys.set(cacheKey, { ...this.#keys.get(cacheKey), [event.model]: key });
        if (event.reply && callsOf(event.reply).length > 0) this.#replies.set(replyKey(last, event.reply), event.reply);
      },
    };
  }
}

/** For each message, a hash of it and of those before it, without what clients change: reasoning and cache marks. */
function marksOf(owner: unknown, messages: readonly Message[]): string[] {
  let mark = JSON.stringify(owner);
  return messages.map(({ role, content }) => {
    let text = `${mark}\0${role}`;
    for (const part of content) {
      if (part.type === "text") text += `\0${part.file?.sha256 ?? part.file?.url ?? ""}${part.text}`;
      else if (part.type === "image") text += "url" in part ? part.url : part.data;
      else if (part.type === "toolCall") text += `\0${part.name}${JSON.stringify(part.arguments)}`;
    }
    mark = fingerprint(text, 32);
    return mark;
  });
}

const replyKey = (before: string | undefined, reply: AssistantMessage): string =>
  `${before} ${callsOf(reply).at(-1)?.id}`;

/** A provider refuses a tool turn that has lost its signatures, and another protocol has no place for them. */
function restore(sent: AssistantMessage, written: AssistantMessage | undefined): AssistantMessage {
  if (!written || sent.content.some(({ opaque }) => opaque && !opaque.field && !opaque.phase)) return sent;
  const opaques = new Map(callsOf(written).map(({ id, opaque }) => [id, opaque]));
  const said = sent.content.filter(({ type }) => type !== "reasoning");
  const content = [
    ...written.content.filter(({ type }) => type === "reasoning"),
    ...said.map((part) => (part.type === "toolCall" ? { ...part, opaque: opaques.get(part.id) } : part)),
  ];
  return { role: "assistant", content, origin: written.origin };
}

/** Without the cache marks of that one request, and with the files that its store had taken over. */
function lasting(messages: readonly Message[], sent: readonly Message[]): Message[] {
  const files = new Map(
    sent.flatMap(({ content }) => content.flatMap((part) => (isFile(part) ? [[part.file.sha256, part.file]] : []))),
  );
  const revive = (key: string, value: { sha256?: string }): unknown =>
    (key === "file" && files.get(value?.sha256)) || value;
  return JSON.parse(JSON.stringify(withoutCacheMarks(messages), revive));
}

/** Marks that stayed in a history would soon be more than a provider takes. */
export function withoutCacheMarks(messages: readonly Message[]): Message[] {
  const unmarked = <Holder extends object>(holder: Holder): Holder => {
    const { wire } = holder as { wire?: { fields?: object } };
    if (!wire?.fields || !("cache_control" in wire.fields)) return holder;
    const { cache_control, ...fields } = wire.fields;
    return { ...holder, wire: { ...wire, fields } };
  };
  return messages.map((message) => unmarked({ ...message, content: message.content.map(unmarked) } as Message));
}
