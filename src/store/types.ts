import type { Cooldown, Lessons } from "@keelson/policy";
import type { RunStatus } from "../core/run.ts";
import type { Signal } from "../core/waits.ts";
import type { Entry, Header, SessionTotals } from "./entries.ts";
import type { Inbox } from "./inbox.ts";
import type { Ledger } from "./ledger/types.ts";

/** Everything that outlives a process. Failures are thrown as `KeelsonError` with the code `store`. */
export interface Store {
  /** Takes the session's lock, waiting its turn. A session that is new is stored with its first entry. */
  open(sessionId: string, options: OpenOptions): Promise<Journal>;
  /** Takes no lock. Gives the whole journal without its checkpoints, or with `live` the last checkpoint and what follows. */
  read(sessionId: string, options?: ReadOptions): Promise<StoredJournal | undefined>;
  /** Reads a session's saved outputs without its lock. Without it, forking a session that has files waits for the lock. */
  outputs?(sessionId: string): Promise<Pick<SavedOutputs, "open"> | undefined>;
  /** Without them, or without `cursor` in what `read` gives, each process reads a journal whole for its first view. */
  readonly bookmarks?: Bookmarks;
  /** Most recently changed first. */
  list(options?: ListOptions): Promise<SessionSummary[]>;
  /** Removes the journal and its saved output. False if there is none; refuses a session that is in use. */
  delete(sessionId: string): Promise<boolean>;
  /** Where a store on this machine keeps its files. The sandbox hides it. */
  readonly folder?: string;
  readonly health: HealthStore;
  readonly notes: NoteStore;
  /** Without one, each runner keeps its bill, budgets and gates in its own memory. */
  readonly ledger?: Ledger;
  /** Loaded on first use, since only stored runs need it. Always the same one, and closed with the store. */
  inbox(): Promise<Inbox>;
  /** The session's unread signals, for a run that is not a stored one and must not take the inbox. */
  signals?(sessionId: string): Promise<readonly Signal[]>;
  close(): Promise<void>;
}

export interface StoredJournal {
  header: Header;
  entries: Entry[];
  /** Answers `after`: where these entries end, and whether they follow the earlier ones or are the whole journal. */
  cursor?: { at: string; continues: boolean };
}

export interface ReadOptions {
  live?: boolean;
  /** The `cursor.at` of an earlier reading, or `""` for the first. Only what was added since is needed. */
  after?: string;
  /** Only the entries that have `totals` are needed, from the last one that matches. A store may give more. */
  totalsFrom?(entry: Entry): boolean;
}

/** For each long session, bytes from which a view can begin near the journal's end. Losing them costs only time. */
export interface Bookmarks {
  /** Takes no lock. */
  read(sessionId: string): Promise<Uint8Array | undefined>;
  /** Replaces the session's bookmark, which is deleted with the session. Only its holder calls this. */
  write(sessionId: string, bytes: Uint8Array): Promise<void>;
}

export interface OpenOptions {
  /** For the header. Without it an existing header keeps its own, and a new one gets the process's. */
  cwd?: string;
  /** For the header of a new session that is a copy of an older one. */
  createdAt?: number;
  /** Gives up waiting for the lock, rejecting with the signal's reason. */
  signal?: AbortSignal;
  /** Called once if another holder makes this one wait. */
  onBusy?(): void;
}

/** Told that the store is full or away, and how many tries have failed. Resolves true when it is time for another. */
export type WaitForStore = (trouble: Error, tries: number) => Promise<boolean>;

/** One session, held by one writer. */
export interface Journal {
  readonly header: Header;
  /** The entries from the last checkpoint on, as they stood at opening. Hands them over once, and keeps no copy. */
  takeEntries(): Entry[];
  /**
   * Resolves when the entries are durable. Calls may overlap and keep their order; after one fails, all later fail.
   * A journal whose trouble may pass holds the entries, and tries again for as long as `wait` says so.
   */
  append(entries: readonly Entry[], wait?: WaitForStore): Promise<void>;
  /** Throws if this writer may have lost the session. Called right before a tool starts, with no `await` between. */
  assertHeld(): void;
  readonly outputs: SavedOutputs;
  /** Frees the lock. Later appends fail. Safe to call twice. */
  close(): Promise<void>;
}

/** Files, and tool output that was too long for the history. */
export interface SavedOutputs {
  /** `name` is made of letters, digits, `-` and `_`. An output of the same name is replaced. */
  create(name: string): Promise<OutputWriter>;
  /** `undefined` unless `path` is one of this session's own saved outputs. */
  open(path: string): Promise<OutputReader | undefined>;
}

export interface OutputWriter {
  /** What the model gives to `read`: a real path in the file store, `output://NAME` in the others. */
  readonly path: string;
  write(bytes: Uint8Array): Promise<void>;
  close(): Promise<void>;
}

export interface OutputReader {
  readonly size: number;
  read(position: number, length: number): Promise<Uint8Array>;
  close(): Promise<void>;
}

export interface ListOptions {
  limit?: number;
  offset?: number;
  /** Each of its words is found in the id, the title or the first prompt, whatever the case. */
  search?: string;
  /** Only these sessions. An older custom store may ignore this, `paused` and `topLevel`. */
  ids?: readonly string[];
  /** Only those whose last run is paused. */
  paused?: boolean;
  /** Leaves out the sessions of child agents. */
  topLevel?: boolean;
  /** `null` finds the sessions that have none. */
  tenant?: string | null;
}

export interface SessionSummary extends SessionTotals {
  id: string;
  createdAt: number;
  updatedAt: number;
  /** Of the last run. `crashed` is a run with no end whose session nobody holds; `idle` is a session with no run. */
  status: RunStatus | "running" | "crashed" | "idle";
  reason?: string;
}

/** What the provider said when the cooldown began. */
type LastRefusal = { status?: number; message?: string };

/** `key` is a fingerprint; `model` is `provider/model`. With no `model` the key is benched for every model. */
export type HealthRecord =
  | ({ kind: "cooldown"; provider: string; key?: string; model?: string } & Cooldown & LastRefusal)
  | { kind: "lessons"; provider: string; model: string; lessons: Lessons; until: number };

/** Cooldowns and lessons, shared by every process that uses the store. */
export interface HealthStore {
  /** Called before every attempt, so it is cheap while nothing changes. */
  read(): Promise<ReadonlyMap<string, HealthRecord>>;
  /** Atomic across processes. Returning `undefined` removes the record. */
  update(id: string, change: (record: HealthRecord | undefined) => HealthRecord | undefined): Promise<void>;
}

/** Durable notes that sessions of one scope (any string of 1 to 200 characters) leave for each other. */
export interface NoteStore {
  /** The newest notes that fit in `maxChars`, oldest first; empty when there are none. */
  read(scope: string, maxChars: number): Promise<string>;
  append(scope: string, text: string): Promise<void>;
}
