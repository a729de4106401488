import { type Clock, steadyClock } from "../../core/clock.ts";
import { KeelsonError, messageOf } from "../../core/errors.ts";
import { fingerprint } from "../../core/hash.ts";
import type { JsonObject } from "../../core/json.ts";
import { isAttachment, type Message } from "../../core/messages.ts";
import type { Entry, EntryBody } from "../../store/entries.ts";
import type { Journal, WaitForStore } from "../../store/types.ts";
import { copyOf, isDueAfterCompaction, isDueBetweenRuns } from "./checkpoint.ts";
import { FileSaver } from "./file-saver.ts";
import { apply, fold } from "./fold.ts";
import type { SessionState } from "./state.ts";
import { openCalls } from "./waits.ts";

/** A session's bookmark moves each time that its journal has grown by this many entries. */
export const BOOKMARK_ENTRIES = 2_000;

/** An open journal and the state that it folds to. */
export class Session {
  readonly state: SessionState;
  /** What the store said about lines that it could not read. */
  readonly damage: string[];
  /** Names the session to a provider's prompt cache without telling it the id. */
  readonly cacheKey: string;
  /** The tool call ids in use. */
  readonly callIds = new Set<string>();
  /** Dates the entries, and does not jump while the session is open. Times that other processes judge are on `wallClock`. */
  readonly clock: Clock;
  /** Set by the run. Without it, a commit fails as soon as the store does. */
  waitForStore: WaitForStore | undefined;
  /** Set by whoever opens the session, if its store keeps bookmarks. No step waits for it, but the run's result does. */
  moveBookmark: (() => Promise<void>) | undefined;
  #isBookmarkDue = false;
  #bookmarking: Promise<void> | undefined;
  /** The entries of the whole journal, less its checkpoints. */
  #count: number;
  #sinceCheckpoint: number;
  #unwritten: Entry[] = [];
  #written: Promise<void> = Promise.resolve();
  readonly #files = new FileSaver();
  #plainUpTo: Message | undefined;
  #closed = false;

  /** Frees the journal if it cannot be folded. */
  static async open(id: string, journal: Journal, clock: Clock): Promise<Session> {
    try {
      return new Session(id, journal, clock);
    } catch (error) {
      await journal.close();
      throw error;
    }
  }

  private constructor(
    readonly id: string,
    readonly journal: Journal,
    readonly wallClock: Clock,
  ) {
    const entries = journal.takeEntries();
    this.clock = steadyClock(wallClock);
    this.#sinceCheckpoint = entries.length;
    this.#count = entries.length + (entries[0]?.type === "checkpoint" ? (entries[0].after ?? 0) - 1 : 0);
    this.cacheKey = fingerprint(id, 32);
    this.state = fold(entries);
    for (const { content } of this.state.messages) {
      for (const part of content) if (part.type === "toolCall") this.callIds.add(part.id);
    }
    // A compaction may have dropped the reply of a call that still waits.
    for (const { call } of openCalls(this.state)) this.callIds.add(call.id);
    this.damage = entries.flatMap((entry) => (entry.type === "damaged" ? entry.message : []));
  }

  /**
   * Whether the history holds an image or a file. Each step asks, so what is known to hold none is not read again.
   * No rewrite of the history puts one before a message that it keeps.
   */
  hasAttachments(): boolean {
    const { messages } = this.state;
    const last = messages.findLast((message) => message === this.#plainUpTo || message.content.some(isAttachment));
    if (last && last !== this.#plainUpTo) return true;
    this.#plainUpTo = messages.at(-1);
    return false;
  }

  /** Changes the state now. The entry reaches the store, with its neighbours, at the next `commit`. */
  record(body: EntryBody): void {
    if (this.#closed) return;
    if (body.type === "message" || body.type === "steer" || body.type === "tool.end") {
      body.message = this.#files.adopt(body.message);
    }
    // Not a spread: adding a field after one makes V8 build a new object shape every time.
    const entry: Entry = Object.assign(body, { at: this.clock.now() });
    if (body.type === "run.start" && isDueBetweenRuns(this.state, this.#sinceCheckpoint)) this.#checkpoint(entry.at);
    apply(this.state, entry);
    this.#unwritten.push(entry);
    this.#sinceCheckpoint += 1;
    if (++this.#count % BOOKMARK_ENTRIES === 0) this.#isBookmarkDue = true;
    if (body.type === "compaction" && isDueAfterCompaction(this.state, this.#sinceCheckpoint))
      this.#checkpoint(entry.at);
  }

  /** Resolves once everything recorded so far is durable. Call it before acting. */
  commit(): Promise<void> {
    if (this.#closed) return Promise.reject(new KeelsonError("store", "The run no longer holds its session."));
    if (this.#unwritten.length > 0) this.#written = this.#append(this.#unwritten.splice(0));
    return this.#written;
  }

  /** Whatever is recorded later, as by a tool that ignored abort, goes nowhere. */
  async close(): Promise<void> {
    this.#closed = true;
    if (this.#bookmarking) await this.#bookmarking;
    await this.journal.close();
  }

  #checkpoint(at: number): void {
    this.#unwritten.push({
      type: "checkpoint",
      state: copyOf(this.state) as unknown as JsonObject,
      after: this.#count,
      at,
    });
    this.#sinceCheckpoint = 0;
  }

  async #append(entries: Entry[]): Promise<void> {
    const isBookmarkDue = this.#isBookmarkDue;
    this.#isBookmarkDue = false;
    try {
      const saving = this.#files.save(this.journal.outputs);
      if (saving) await saving;
      await this.journal.append(entries, this.waitForStore);
    } catch (error) {
      throw asStoreError(error);
    }
    if (!isBookmarkDue || this.#closed || !this.moveBookmark) return;
    // If it fails, views read from the bookmark before, and the next move makes up for it.
    this.#bookmarking = (this.#bookmarking ?? Promise.resolve()).then(this.moveBookmark).catch(() => {});
  }
}

export function asStoreError(error: unknown): KeelsonError {
  return error instanceof KeelsonError ? error : new KeelsonError("store", messageOf(error), { cause: error });
}
