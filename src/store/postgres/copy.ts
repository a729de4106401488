// From a file store into the database. The files stay as they are, and a copy that was cut short can be run again.
import { createReadStream, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { KeelsonError } from "../../core/errors.ts";
import { encodeEntry } from "../codec.ts";
import type { Entry } from "../entries.ts";
import { sessionInUse } from "../errors.ts";
import { callsIn } from "../file/bill-reader.ts";
import { unlessMissing } from "../file/disk.ts";
import { withSource } from "../file/lines.ts";
import { fileNameOf } from "../file/names.ts";
import { notesIn } from "../file/notes.ts";
import type { Journal, OpenOptions, Store } from "../types.ts";
import { writeCalls } from "./bill.ts";
import { backendOf } from "./index.ts";
import { mergeNotes } from "./notes.ts";

const ENTRIES_PER_APPEND = 200;
/** Long enough for the lease of a copy that was killed to end. */
const BUSY_WAIT_MS = 1_500;

export interface Copy {
  stateDir: string;
  /** The file store of `stateDir`. */
  from: Store;
  to: Store;
}

/** Returns how many entries the database lacked. Refuses a session that is in use, or that differs there. */
export async function copySession({ stateDir, from, to }: Copy, id: string): Promise<number> {
  return holding(from, id, {}, async (source) => {
    const { cwd, createdAt } = source.header;
    const entries = (await from.read(id))?.entries ?? [];
    if (entries.length === 0) return 0;
    return holding(to, id, { cwd, createdAt }, async (target) => {
      const copied = (await to.read(id))?.entries ?? [];
      if (!copied.every((entry, index) => index >= entries.length || isSame(entry, entries[index]))) {
        const problem = `The database has another session named ${JSON.stringify(id)}`;
        throw new KeelsonError("store", `${problem}. Delete one of the two, or rename the file.`);
      }
      if (copied.length >= entries.length) return 0;
      // Outputs go first: once the last entry is there, the session counts as copied.
      await copyOutputs(join(stateDir, "outputs", fileNameOf(id)), target);
      const missing = withCheckpoint(entries.slice(copied.length), source.takeEntries());
      for (let at = 0; at < missing.length; at += ENTRIES_PER_APPEND) {
        await target.append(missing.slice(at, at + ENTRIES_PER_APPEND));
      }
      return entries.length - copied.length;
    });
  });
}

/** Returns how many notes the database lacked. */
export async function copyNotes({ stateDir, to }: Copy): Promise<number> {
  let count = 0;
  for (const path of filesIn(join(stateDir, "notes"), ".jsonl")) {
    const notes = withSource(path, (source) => [...notesIn(source)].reverse()) ?? [];
    count += await mergeNotes(backendOf(to).db, basename(path, ".jsonl"), notes);
  }
  return count;
}

export async function copyBill({ stateDir, to }: Copy): Promise<void> {
  for await (const { calls, areSettled } of callsIn(join(stateDir, "ledger"))) {
    // A write that was tried again may have left a call in the file twice.
    const rows = new Map(calls.map((call) => [call.id, areSettled ? { ...call, ref: null } : call]));
    if (rows.size > 0) await writeCalls(backendOf(to).db, [...rows.values()]);
  }
}

async function holding<T>(
  store: Store,
  id: string,
  options: OpenOptions,
  work: (held: Journal) => Promise<T>,
): Promise<T> {
  const busy = new AbortController();
  const onBusy = (): void => void setTimeout(() => busy.abort(sessionInUse(id)), BUSY_WAIT_MS).unref();
  const journal = await store.open(id, { ...options, signal: busy.signal, onBusy });
  return work(journal).finally(() => journal.close());
}

function isSame(a: Entry, b: Entry | undefined): boolean {
  // The words of a `damaged` entry name the file, which may have been moved.
  return a.type === "damaged" ? b?.type === "damaged" : b !== undefined && encodeEntry(a) === encodeEntry(b);
}

/** Reading leaves checkpoints out, so the last one is put back in its place. */
function withCheckpoint(entries: Entry[], live: Entry[]): Entry[] {
  const [first] = live;
  const position = entries.length - (live.length - 1);
  return first?.type === "checkpoint" && position >= 0 ? entries.toSpliced(position, 0, first) : entries;
}

async function copyOutputs(folder: string, target: Journal): Promise<void> {
  for (const path of filesIn(folder, ".txt")) {
    const writer = await target.outputs.create(basename(path, ".txt"));
    for await (const bytes of createReadStream(path)) await writer.write(bytes);
    await writer.close();
  }
}

function filesIn(folder: string, suffix: string): string[] {
  const found = unlessMissing(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return found.filter((file) => file.isFile() && file.name.endsWith(suffix)).map((file) => join(folder, file.name));
}
