// inbox/log.jsonl holds one atomic change a line. Closed jobs move to inbox/closed/, so the log and a start stay short.
import { closeSync, ftruncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { decodeText } from "../../core/decode.ts";
import { KeelsonError } from "../../core/errors.ts";
import { isObject, parseJson } from "../../core/json.ts";
import type { Signal } from "../../core/waits.ts";
import { shared } from "../batch.ts";
import { fileBytesIn, isOpen, type RunInbox } from "../inbox.ts";
import { type InboxLog, localInbox } from "../local/inbox.ts";
import { type InboxRecord, InboxState } from "../local/state.ts";
import { Archive, isJob, replaceFile } from "./archive.ts";
import { onDisk, syncData, syncFolder, writeAll } from "./disk.ts";
import { linesForward, withSource } from "./lines.ts";
import { type HeldFile, hold, type Locks } from "./lock.ts";

/** The log is rewritten once it has grown by this much, and to twice its last size. */
const REWRITE_BYTES = 2 << 20;
/** And once this much of it is files that no job holds any more. Each is there twice: queued, and running. */
const REWRITE_DROPPED_SHARE = 0.25;
/** A gateway that was just killed may hold its lock for a moment longer. */
const LOCK_WAIT_MS = 1000;
const PIECE_CHARS = 16_384;
const LOG_FILE = "log.jsonl";

export interface OpenInbox {
  inbox: RunInbox;
  close(): Promise<void>;
}

/** One process at a time may have the inbox of a state folder. */
export async function openFileInbox(folder: string, locks?: Locks): Promise<OpenInbox> {
  const signal = AbortSignal.timeout(LOCK_WAIT_MS);
  const lock = await onDisk(`open ${folder}`, () =>
    hold(join(folder, "lock"), { signal }, locks).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      throw new KeelsonError(
        "store",
        `Another gateway is using ${dirname(folder)}, or another application with stored runs: files serve one at a time. ` +
          "Stop it, choose another state folder, or share a PostgreSQL database (--database, or `postgresStore`).",
      );
    }),
  );
  const log = new FileInboxLog(folder, lock);
  try {
    await onDisk(`read ${folder}`, () => log.load());
  } catch (error) {
    await log.close();
    throw error;
  }
  return { inbox: localInbox(log), close: () => log.close() };
}

/** For a process that does not have the inbox. */
export function peekSignals(folder: string, sessionId: string): Promise<readonly Signal[]> {
  return onDisk(`read ${folder}`, () => {
    const state = new InboxState();
    readRecords(join(folder, LOG_FILE), (record) => record.sessionId === sessionId && state.apply(record));
    return state.signals.get(sessionId) ?? [];
  });
}

/** A line that cannot be read was torn by a crash, and so was never acknowledged. */
function readRecords(path: string, take: (record: InboxRecord) => void): void {
  withSource(path, (source) => {
    for (const bytes of linesForward(source)) {
      const record = parseJson(decodeText(bytes));
      if (isRecord(record)) take(record);
    }
  });
}

class FileInboxLog implements InboxLog {
  readonly state = new InboxState();
  readonly archive: Archive;
  readonly #path: string;
  #lock: HeldFile | undefined;
  #fd: number | undefined;
  #size = 0;
  #rewriteAt = 0;
  #droppedBytes = 0;
  #waiting: InboxRecord[] = [];
  #archiving: Promise<void> | undefined;
  #rewriteIsDue = false;

  constructor(folder: string, lock: HeldFile) {
    this.#path = join(folder, LOG_FILE);
    this.#lock = lock;
    this.archive = new Archive(join(folder, "closed"));
  }

  async load(): Promise<void> {
    readRecords(this.#path, (record) => this.state.apply(record));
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
      const written = writeAll(this.#fd, records.map(lineOf).join(""), this.#size);
      await syncData(this.#fd);
      this.#size += written;
    } catch (error) {
      ftruncateSync(this.#fd, this.#size);
      throw error;
    }
    for (const record of records) {
      for (const { runId, input } of record.jobs ?? []) {
        this.#droppedBytes += Math.max(0, fileBytesIn(this.state.jobs.get(runId)?.input) - fileBytesIn(input));
      }
      this.state.apply(record);
    }
    const isDue = this.#size > this.#rewriteAt || this.#droppedBytes > this.#size * REWRITE_DROPPED_SHARE;
    if (isDue) this.#archiving ??= this.#archiveClosed();
  });

  /** Runs beside the writes. If it fails the log only stays long, and it is tried again when that has grown. */
  async #archiveClosed(): Promise<void> {
    this.#rewriteAt = this.#size + REWRITE_BYTES;
    this.#droppedBytes = 0;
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
    const { fd, size } = await replaceFile(this.#path, piecesOf(this.state.records()));
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = fd;
    this.#size = size;
    this.#rewriteAt = size + Math.max(size, REWRITE_BYTES);
    await syncFolder(dirname(this.#path));
  }
}

function lineOf(record: InboxRecord): string {
  return `${JSON.stringify(record)}\n`;
}

/** The whole log as one text would double the memory of a worker with many parked runs. */
function* piecesOf(records: Iterable<InboxRecord>): Generator<string> {
  let piece = "";
  for (const record of records) {
    piece += lineOf(record);
    if (piece.length < PIECE_CHARS) continue;
    yield piece;
    piece = "";
  }
  yield piece;
}

function isRecord(value: unknown): value is InboxRecord {
  return isObject(value) && (value.jobs === undefined || (Array.isArray(value.jobs) && value.jobs.every(isJob)));
}
