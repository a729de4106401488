// inbox/log.jsonl holds one atomic change a line. Closed jobs move to inbox/closed/, so the log and a start stay short.
import { closeSync, constants, ftruncateSync, readdirSync, readFileSync, renameSync, utimesSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { decodeText } from "../../core/decode.ts";
import { KeelsonError } from "../../core/errors.ts";
import { isObject, parseJson } from "../../core/json.ts";
import { shared } from "../batch.ts";
import { type Inbox, isOpen, type Job } from "../inbox.ts";
import { type InboxRecord, InboxState, type Ledger, localInbox } from "../local-inbox.ts";
import { onDisk, openPrivate, syncData, syncFolder, unlessMissing, writeAll } from "./disk.ts";
import { type HeldFile, hold, type Locks } from "./lock.ts";

/** The log is rewritten once it has grown by this much, and to twice its last size. */
const REWRITE_BYTES = 2 << 20;
/** A gateway that was just killed may hold its lock for a moment longer. */
const LOCK_WAIT_MS = 1000;

export interface OpenInbox {
  inbox: Inbox;
  close(): Promise<void>;
}

/** One process at a time may have the inbox of a state folder. */
export async function openFileInbox(folder: string, locks?: Locks): Promise<OpenInbox> {
  const signal = AbortSignal.timeout(LOCK_WAIT_MS);
  const lock = await onDisk(`open ${folder}`, () =>
    hold(join(folder, "lock"), { signal }, locks).catch((error: unknown) => {
      const cure = "Stop it, choose another --state-dir, or share a database with --database.";
      throw signal.aborted ? new KeelsonError("store", `Another gateway is using ${dirname(folder)}. ${cure}`) : error;
    }),
  );
  const ledger = new FileLedger(folder, lock);
  try {
    await onDisk(`read ${folder}`, () => ledger.load());
  } catch (error) {
    await ledger.close();
    throw error;
  }
  return { inbox: localInbox(ledger), close: () => ledger.close() };
}

class FileLedger implements Ledger {
  readonly state = new InboxState();
  readonly archive: Archive;
  readonly #path: string;
  #lock: HeldFile | undefined;
  #fd: number | undefined;
  #size = 0;
  #rewriteAt = 0;
  #waiting: InboxRecord[] = [];
  #archiving: Promise<void> | undefined;
  #rewriteIsDue = false;

  constructor(folder: string, lock: HeldFile) {
    this.#path = join(folder, "log.jsonl");
    this.#lock = lock;
    this.archive = new Archive(join(folder, "closed"));
  }

  /** A line that cannot be read was torn by a crash, and so was never acknowledged. */
  async load(): Promise<void> {
    const text = decodeText(unlessMissing(() => readFileSync(this.#path)) ?? new Uint8Array());
    for (const record of text.split("\n").map(parseJson)) if (isRecord(record)) this.state.apply(record);
    await this.#rewrite();
    await syncFolder(dirname(dirname(this.#path)));
    if (this.#size > REWRITE_BYTES) this.#archiving = this.#archiveClosed();
  }

  readonly commit = (record: InboxRecord): Promise<void> => {
    this.#waiting.push(record);
    return onDisk(`write ${this.#path}`, this.#flush);
  };

  async close(): Promise<void> {
    await this.#archiving;
    await this.#flush().catch(() => {});
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#lock?.release();
    this.#fd = this.#lock = undefined;
  }

  /** The only writer of the log, so the log and `state` always agree. */
  readonly #flush = shared(async () => {
    const records = this.#waiting.splice(0);
    if (this.#fd === undefined) throw new KeelsonError("store", "The inbox is closed.");
    if (this.#rewriteIsDue) await this.#rewrite().catch(() => {});
    if (records.length === 0) return;
    try {
      const written = writeAll(this.#fd, linesOf(records), this.#size);
      await syncData(this.#fd);
      this.#size += written;
    } catch (error) {
      ftruncateSync(this.#fd, this.#size);
      throw error;
    }
    for (const record of records) this.state.apply(record);
    if (this.#size > this.#rewriteAt) this.#archiving ??= this.#archiveClosed();
  });

  /** Runs beside the writes. If it fails the log only stays long, and it is tried again when that has grown. */
  async #archiveClosed(): Promise<void> {
    this.#rewriteAt = this.#size + REWRITE_BYTES;
    const closed = [...this.state.jobs.values()].filter((job) => !isOpen(job));
    await this.archive.put(closed).then(
      () => {
        for (const job of closed) if (this.state.jobs.get(job.runId) === job) this.state.forget(job.runId);
        this.#rewriteIsDue = true;
      },
      () => {},
    );
    this.#archiving = undefined;
  }

  async #rewrite(): Promise<void> {
    this.#rewriteIsDue = false;
    const jobs = [...this.state.jobs.values()].map((job) => ({ jobs: [job] }));
    const text = linesOf([...jobs, { deliveries: [...this.state.deliveries.values()] }]);
    const { fd, size } = await replaceFile(this.#path, text);
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = fd;
    this.#size = size;
    this.#rewriteAt = size + Math.max(size, REWRITE_BYTES);
    await syncFolder(dirname(this.#path));
  }
}

/** A file for each job, whose modification time is the job's. */
class Archive {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  get(runId: string): Promise<Job | undefined> {
    const path = this.#pathOf(runId);
    return onDisk(`read ${path}`, () => {
      const bytes = unlessMissing(() => readFileSync(path));
      const job = bytes && parseJson(decodeText(bytes));
      if (!bytes || isJob(job)) return job as Job | undefined;
      throw new KeelsonError("store", `${path} is damaged. Delete it to forget that run.`);
    });
  }

  async put(jobs: readonly Job[]): Promise<void> {
    for (const job of jobs) {
      const path = this.#pathOf(job.runId);
      closeSync((await replaceFile(path, JSON.stringify(job))).fd);
      utimesSync(path, job.updatedAt / 1000, job.updatedAt / 1000);
    }
    if (jobs.length > 0) await Promise.all([this.#folder, dirname(this.#folder)].map(syncFolder));
  }

  prune(before: number): Promise<number> {
    return onDisk(`clear ${this.#folder}`, async () => {
      let count = 0;
      for (const name of unlessMissing(() => readdirSync(this.#folder)) ?? []) {
        const path = join(this.#folder, name);
        if (!name.endsWith(".json") || (await stat(path)).mtimeMs >= before) continue;
        await rm(path);
        count++;
      }
      return count;
    });
  }

  #pathOf(runId: string): string {
    return join(this.#folder, `${encodeURIComponent(runId)}.json`);
  }
}

/** Leaves the new file open. */
async function replaceFile(path: string, text: string): Promise<{ fd: number; size: number }> {
  const fd = openPrivate(`${path}.tmp`, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC);
  try {
    const size = writeAll(fd, text);
    await syncData(fd);
    renameSync(`${path}.tmp`, path);
    return { fd, size };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

function linesOf(records: readonly InboxRecord[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

function isJob(value: unknown): value is Job {
  return isObject(value) && [value.runId, value.sessionId, value.state].every((field) => typeof field === "string");
}

function isRecord(value: unknown): value is InboxRecord {
  return isObject(value) && (value.jobs === undefined || (Array.isArray(value.jobs) && value.jobs.every(isJob)));
}
