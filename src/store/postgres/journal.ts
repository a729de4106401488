import { setTimeout as delay } from "node:timers/promises";
import { KeelsonError } from "../../core/errors.ts";
import { shared } from "../batch.ts";
import { encodeEntry } from "../codec.ts";
import type { Entry, Header } from "../entries.ts";
import { journalClosed } from "../errors.ts";
import { searchedPrompt } from "../search.ts";
import { statusAfter, totalsOf } from "../summary.ts";
import type { Journal, SavedOutputs, WaitForStore } from "../types.ts";
import { type Database, DatabaseAway, DatabaseFull, escapeText, leaseLost } from "./database.ts";
import type { Lease } from "./lease.ts";
import { searchable } from "./sessions.ts";

/** A session as one writer holds it. Each taking of the session raises its `epoch`. */
export interface Holding {
  header: Header;
  key: string;
  epoch: number;
  length: number;
  lease: Lease;
  entries: Entry[];
  outputs: SavedOutputs;
  release(): Promise<void>;
}

/** Stores nothing unless the epoch is still ours and the journal ends where we think, so it is safe to repeat. */
const APPEND = `
  with fenced as (
    update keelson.sessions set
      length = $4, updated_at = $6, checkpoint = coalesce($7, checkpoint), standing = coalesce($8, standing),
      totals = coalesce($9, totals), search_title = coalesce($10, search_title), tenant = coalesce($11, tenant),
      search_prompt = coalesce(search_prompt, $12)
    where key = $1 and epoch = $2 and length = $3
    returning key
  ), added as (
    insert into keelson.entries
    select key, $3 + n - 1, line from fenced, unnest(string_to_array($5, chr(10))) with ordinality as lines (line, n)
  )
  select from fenced`;
const WAS_APPENDED = "select from keelson.sessions where key = $1 and epoch = $2 and length = $3";

/** An append leaves the lease good for at least this long, so that the tool which follows it may start. */
const LEASE_AHEAD_MS = 500;

export class PostgresJournal implements Journal {
  readonly header: Header;
  readonly outputs: SavedOutputs;
  readonly #db: Database;
  readonly #held: Holding;
  readonly #outageMs: number;
  readonly #flush = shared(() => this.#write());
  #waiting: { entry: Entry; line: string }[] = [];
  #flushed: Promise<void> = Promise.resolve();
  #wait: WaitForStore | undefined;
  #failure: KeelsonError | undefined;
  #closed: Promise<void> | undefined;

  constructor(db: Database, held: Holding, outageMs: number) {
    this.header = held.header;
    this.outputs = held.outputs;
    this.#db = db;
    this.#held = held;
    this.#outageMs = outageMs;
  }

  takeEntries(): Entry[] {
    return this.#held.entries.splice(0);
  }

  async append(entries: readonly Entry[], wait?: WaitForStore): Promise<void> {
    if (this.#closed) throw journalClosed(this.header.id);
    try {
      for (const each of entries.map((entry) => ({ entry, line: encodeEntry(entry) }))) this.#waiting.push(each);
    } catch (error) {
      this.#failure ??= new KeelsonError("store", "An entry cannot be written as JSON.", { cause: error });
    }
    this.#wait = wait;
    this.#flushed = this.#flush();
    return this.#flushed;
  }

  assertHeld(): void {
    if (this.#closed) throw journalClosed(this.header.id);
    if (this.#held.lease.remainingMs <= 0) this.#failure ??= leaseLost();
    if (this.#failure) throw this.#failure;
  }

  close(): Promise<void> {
    this.#closed ??= this.#flushed.then(this.#held.release, this.#held.release);
    return this.#closed;
  }

  async #write(): Promise<void> {
    const batch = this.#waiting.splice(0);
    if (this.#failure) throw this.#failure;
    if (batch.length === 0) return;
    const { key, epoch, length, lease } = this.#held;
    const end = length + batch.length;
    const lines = batch.map(({ line }) => line).join("\n");
    const entries = batch.map(({ entry }) => entry);
    const values = [key, epoch, length, end, lines, ...listedFacts(entries, length)];
    try {
      await this.#patiently(async () => {
        if (lease.lost.aborted) throw leaseLost();
        if ((await this.#db.query(APPEND, values)).length > 0) return;
        // An earlier try may have been stored, and only its answer lost.
        if ((await this.#db.query(WAS_APPENDED, [key, epoch, end])).length === 0) throw leaseLost();
      });
      this.#held.length = end;
      await this.#leaseRenewed();
    } catch (error) {
      this.#failure ??= this.#db.explain(error);
      throw this.#failure;
    }
  }

  /** Tries again for as long as the writer will wait, and through an outage for `outageMs` in any case. */
  async #patiently(work: () => Promise<void>): Promise<void> {
    const deadline = performance.now() + this.#outageMs;
    for (let tries = 1; ; tries++) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof DatabaseAway || error instanceof DatabaseFull) || this.#db.pool.ending) throw error;
        if (!this.#closed && (await this.#wait?.(error, tries))) continue;
        if (performance.now() > deadline) throw error;
        return this.#db.patiently(deadline - performance.now(), work);
      }
    }
  }

  /** After an outage an append can get through a moment before the heartbeat does. */
  async #leaseRenewed(): Promise<void> {
    const { lease } = this.#held;
    const deadline = performance.now() + this.#outageMs;
    while (lease.remainingMs < LEASE_AHEAD_MS) {
      if (lease.lost.aborted || performance.now() > deadline) throw leaseLost();
      await delay(20);
    }
  }
}

/** What these entries change in the session's own row: its time, checkpoint, standing, totals, title and prompt. */
function listedFacts(entries: Entry[], firstPosition: number): unknown[] {
  const checkpoint = entries.findLastIndex((entry) => entry.type === "checkpoint");
  const latest = entries.map(statusAfter).findLast(Boolean);
  const totals = entries.map(totalsOf).findLast(Boolean);
  const prompt = searchedPrompt(entries);
  return [
    entries.at(-1)?.at,
    checkpoint < 0 ? null : firstPosition + checkpoint,
    latest && JSON.stringify(latest),
    totals && JSON.stringify(totals),
    totals && searchable(totals.title),
    totals?.tenant && escapeText(totals.tenant),
    prompt && searchable(prompt),
  ];
}
