import { KeelsonError } from "../../core/errors.ts";
import { fs } from "../../core/node.ts";
import { shared } from "../batch.ts";
import { encodeEntry } from "../codec.ts";
import type { Entry, Header } from "../entries.ts";
import { journalClosed } from "../errors.ts";
import type { Journal, SavedOutputs, WaitForStore } from "../types.ts";
import { diskError, mayPass, syncData, writeAll } from "./disk.ts";
import type { HeldFile } from "./lock.ts";
import type { Loaded } from "./repair.ts";

export interface JournalPlace {
  path: string;
  outputs: SavedOutputs;
  /** Makes a new file's name durable. */
  syncName(): Promise<void>;
  onClose(): void;
}

/** Writes at once, so that order is kept and a killed process loses nothing; flushes off the main thread. */
export class FileJournal implements Journal {
  readonly header: Header;
  readonly outputs: SavedOutputs;
  readonly #file: HeldFile;
  readonly #place: JournalPlace;
  readonly #flush = shared(() => this.#sync());
  #entries: Entry[];
  #size: number;
  #isNew: boolean;
  /** Text that the disk has not taken yet, and text that it has taken but not flushed. */
  #unwritten = "";
  #unflushed = "";
  #wait: WaitForStore | undefined;
  #flushed: Promise<void> = Promise.resolve();
  #failure: KeelsonError | undefined;
  #gaveUp = false;
  #closed: Promise<void> | undefined;

  constructor(file: HeldFile, loaded: Loaded, place: JournalPlace) {
    this.header = loaded.header;
    this.outputs = place.outputs;
    this.#file = file;
    this.#place = place;
    this.#entries = loaded.entries;
    this.#size = loaded.size;
    this.#isNew = loaded.size === 0;
  }

  takeEntries(): Entry[] {
    const entries = this.#entries;
    this.#entries = [];
    return entries;
  }

  append(entries: readonly Entry[], wait?: WaitForStore): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    if (this.#closed) return Promise.reject(journalClosed(this.header.id));
    if (entries.length === 0) return this.#flushed;
    const isBehind = this.#unwritten !== "";
    try {
      const lines = entries.reduce((text, entry) => `${text}${encodeEntry(entry)}\n`, "");
      const isFirst = this.#size === 0 && !isBehind;
      this.#unwritten += isFirst ? `${JSON.stringify(this.header)}\n${lines}` : lines;
      if (!isBehind) this.#write();
    } catch (error) {
      if (!wait || !mayPass(error)) {
        this.#unwritten = "";
        return Promise.reject(this.#fail(error));
      }
    }
    this.#wait = wait;
    this.#flushed = this.#flush();
    return this.#flushed;
  }

  assertHeld(): void {
    if (this.#failure) throw this.#failure;
    if (this.#closed) throw journalClosed(this.header.id);
    if (!this.#file.isLost()) return;
    const message = `${this.#place.path} was removed, replaced or taken over while in use. Check it, then resume.`;
    throw this.#fail(new KeelsonError("store", message));
  }

  close(): Promise<void> {
    const release = (): void => this.#release();
    this.#closed ??= this.#flushed.then(release, release);
    return this.#closed;
  }

  #write(): void {
    try {
      this.#size += writeAll(this.#file.fd, this.#unwritten, this.#size);
    } catch (error) {
      this.#takeBackPartialWrite();
      throw error;
    }
    this.#unflushed += this.#unwritten;
    this.#unwritten = "";
  }

  async #sync(): Promise<void> {
    if (this.#gaveUp) throw this.#failure;
    const { fd } = this.#file;
    for (let tries = 1; ; tries++) {
      let flushing: string | undefined;
      try {
        if (this.#unwritten !== "") this.#write();
        flushing = this.#unflushed;
        this.#unflushed = "";
        await (this.#isNew ? Promise.all([syncData(fd), this.#place.syncName()]) : syncData(fd));
        this.#isNew = false;
        return;
      } catch (error) {
        if (flushing !== undefined) this.#writeAgain(flushing + this.#unflushed);
        if (mayPass(error) && (await this.#wait?.(this.#explain(error), tries)) && !this.#closed) continue;
        this.#gaveUp = true;
        throw this.#fail(error);
      }
    }
  }

  /** A second flush can report success for data that the system has dropped. */
  #writeAgain(doubtful: string): void {
    this.#size -= Buffer.byteLength(doubtful);
    this.#unwritten = doubtful + this.#unwritten;
    this.#unflushed = "";
  }

  #explain(error: unknown): KeelsonError {
    return diskError(`write the journal ${this.#place.path}`, error);
  }

  #fail(error: unknown): KeelsonError {
    this.#failure ??= this.#explain(error);
    return this.#failure;
  }

  #takeBackPartialWrite(): void {
    try {
      fs.ftruncateSync(this.#file.fd, this.#size);
    } catch {
      // Then it stays as a torn last line, which the next opening drops.
    }
  }

  #release(): void {
    try {
      if (this.#size === 0 && !this.#file.isLost()) fs.rmSync(this.#place.path, { force: true });
    } catch {
      // An empty file is no session, and does no harm.
    }
    this.#file.release();
    this.#place.onClose();
  }
}
