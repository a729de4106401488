import { LRUCache } from "lru-cache";
import type { RunEvent } from "../core/events.ts";
import { frame } from "./sse.ts";

const LONG_TEXT = 32 << 10;

/** Run events as frames. Clients share the bytes of a long one, so those that stall do not each hold a copy. */
export class EventFrames {
  readonly #long = new LRUCache<string, { text: string; bytes: Uint8Array }>({
    maxSize: 32 << 20,
    sizeCalculation: ({ bytes }) => bytes.length,
    ttl: 30_000,
    ttlAutopurge: true,
  });

  of(event: RunEvent): string | Uint8Array {
    const { runId, seq: id } = event;
    const text = event.type === "run.end" ? event.result.text : "text" in event ? event.text : "";
    if (text.length < LONG_TEXT) return frame(event, { id });
    const key = `${runId} ${id}`;
    const kept = this.#long.get(key);
    // A result changes when its session is deleted.
    if (kept?.text === text) return kept.bytes;
    const bytes = Buffer.from(frame(event, { id }));
    this.#long.set(key, { text, bytes });
    return bytes;
  }
}
