import type { Message } from "../core/messages.ts";
import type { Entry } from "./entries.ts";

const MOST_SESSIONS = 8;
/** A session with fewer live messages is read again in about a millisecond. */
const MANY_MESSAGES = 200;

export interface Reading {
  /** From the last checkpoint on. */
  entries: Entry[];
  /** Where in the journal they end. */
  end: number;
  /** Tells the journal from one that has been replaced or edited since. */
  version: string;
}

/**
 * What was last read of a few long sessions, so that opening one again reads only what has been added. Its messages
 * are then the same objects, which spares rendering them again too.
 */
export class RecentReadings {
  readonly #readings = new Map<string, Reading>();

  take(id: string, version: () => string): Reading | undefined {
    const reading = this.#readings.get(id);
    this.#readings.delete(id);
    return reading?.version && reading.version === version() ? reading : undefined;
  }

  keep(id: string, reading: Reading): void {
    this.#readings.set(id, reading);
    const [oldest] = this.#readings.keys();
    if (oldest !== undefined && this.#readings.size > MOST_SESSIONS) this.#readings.delete(oldest);
  }
}

/** The live entries, given those that follow an earlier reading. */
export function continued(earlier: Reading | undefined, added: Entry[]): Entry[] {
  const checkpoint = added.findLastIndex(({ type }) => type === "checkpoint");
  return earlier && checkpoint < 0 ? earlier.entries.concat(added) : added.slice(Math.max(0, checkpoint));
}

/** A context window bounds text, but not the bytes of images and files. Damage is for each reader to find. */
export function isWorthKeeping(entries: readonly Entry[]): boolean {
  let count = 0;
  for (const entry of entries) {
    if (entry.type === "damaged") return false;
    const messages =
      entry.type === "checkpoint" ? (entry.state.messages as Message[]) : "message" in entry && [entry.message];
    for (const { content } of messages || []) for (const part of content) if ("data" in part) return false;
    count += messages ? messages.length : 0;
  }
  return count >= MANY_MESSAGES;
}
