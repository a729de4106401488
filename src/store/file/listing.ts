import { readdirSync, statSync } from "node:fs";
import { sep } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { NamedMutex } from "../mutex.ts";
import { type Listed, matcher, newestFirst, pageOf } from "../summary.ts";
import type { ListOptions, SessionSummary } from "../types.ts";
import { unlessMissing } from "./disk.ts";
import { FolderWatch } from "./folder-watch.ts";
import { summaryOf } from "./journal-summary.ts";
import { type Locks, systemLocks } from "./lock.ts";
import { fileNameOf, JOURNAL_SUFFIX } from "./names.ts";

/** Synchronous reads are several times quicker, so they are done in turns short enough for a server. */
const FILES_PER_TURN = 200;
/** A folder with no more journals than this is simply read whole. */
const FEW_FILES = 1_000;
/** How much later than its file's time an entry may be dated: file times are coarse. */
const TIME_SLACK_MS = 2_000;

interface Row {
  file: string;
  /** Changes whenever the file does. */
  version: string;
  /** The session's `updatedAt`, or while the file is unread the latest that it can be. */
  updatedAt: number;
  /** Empty while the file is unread. */
  id: string;
  /** `null` for a file that is no readable journal. */
  session?: Listed | null;
}

/** Lists a folder of journals. Of a large one it reads only what the page needs, and again only what has changed. */
export class Listing {
  readonly #watch: FolderWatch;
  readonly #mutex = new NamedMutex();
  /** Newest first. */
  #rows: Row[] = [];
  #byFile = new Map<string, Row>();

  constructor(
    private readonly folder: string,
    private readonly locks?: Locks,
  ) {
    this.#watch = new FolderWatch(folder);
  }

  async list(options: ListOptions = {}): Promise<SessionSummary[]> {
    if (options.ids) {
      const named = [...new Set(options.ids)].flatMap((id) => summaryOf(this.#pathOf(id), fileNameOf(id)) ?? []);
      return pageOf(named, options).map((summary) => this.#withLiveness(summary));
    }
    const found = await this.#mutex.during("", async () => {
      const changed = await this.#watch.take();
      await (changed ? this.#update(changed.filter(isJournal)) : this.#scan());
      return this.#newest(options);
    });
    return found.map((summary) => this.#withLiveness({ ...summary, usage: { ...summary.usage } }));
  }

  close(): void {
    this.#watch.stop();
  }

  async #scan(): Promise<void> {
    // Started first, so that no change falls between the two.
    this.#watch.start();
    const files = (unlessMissing(() => readdirSync(this.folder)) ?? []).filter(isJournal);
    if (files.length <= FEW_FILES) {
      this.#watch.stop();
      this.#byFile.clear();
      this.#rows = files.map((file) => ({ file, version: "", updatedAt: Infinity, id: "" }));
      return;
    }
    const known = this.#byFile;
    this.#byFile = new Map();
    await inTurns(files, (file) => {
      const [row, before] = [this.#unread(file), known.get(file)];
      if (row) this.#byFile.set(file, before?.session && before.version === row.version ? before : row);
    });
    this.#rows = [...this.#byFile.values()].sort(newestFirst);
  }

  async #update(files: string[]): Promise<void> {
    await inTurns(files, (file) => {
      const before = this.#byFile.get(file);
      if (before) this.#rows.splice(this.#rows.indexOf(before), 1);
      this.#byFile.delete(file);
      const row = this.#unread(file);
      if (!row) return;
      this.#read(row);
      const place = this.#rows.findIndex((other) => newestFirst(row, other) < 0);
      this.#rows.splice(place < 0 ? this.#rows.length : place, 0, row);
      this.#byFile.set(file, row);
    });
  }

  /** Reading a file can only move its row down, so the page is sure once no unread row stands above its end. */
  async #newest(options: ListOptions): Promise<SessionSummary[]> {
    const { offset = 0, limit = Infinity } = options;
    const matches = matcher(options);
    for (let batch = FEW_FILES; ; batch *= 4) {
      const found: SessionSummary[] = [];
      const firstUnread = this.#rows.findIndex(({ session }) => {
        if (session && matches(session)) found.push(session.summary);
        return session === undefined || found.length >= offset + limit;
      });
      if (firstUnread < 0 || found.length >= offset + limit) return found.slice(offset, offset + limit);
      const unread = this.#rows.filter(({ session }) => session === undefined);
      await inTurns(unread.slice(0, batch), (row) => this.#read(row));
      this.#rows.sort(newestFirst);
    }
  }

  #unread(file: string): Row | undefined {
    try {
      const { ino, size, mtimeMs } = statSync(this.folder + sep + file);
      return { file, version: `${ino} ${size} ${mtimeMs}`, updatedAt: mtimeMs + TIME_SLACK_MS, id: "" };
    } catch {
      return undefined;
    }
  }

  #read(row: Row): void {
    row.session = summaryOf(this.folder + sep + row.file, row.file.slice(0, -JOURNAL_SUFFIX.length)) ?? null;
    row.updatedAt = row.session?.summary.updatedAt ?? 0;
    row.id = row.session?.summary.id ?? "";
  }

  #pathOf(id: string): string {
    return this.folder + sep + fileNameOf(id) + JOURNAL_SUFFIX;
  }

  #withLiveness(session: SessionSummary): SessionSummary {
    if (session.status !== "running") return session;
    const path = this.#pathOf(session.id);
    if ((this.locks ?? systemLocks()).isLocked(path)) return session;
    // Its run may have ended since the file was read.
    const latest = summaryOf(path, fileNameOf(session.id))?.summary ?? session;
    return latest.status === "running" ? { ...latest, status: "crashed" } : latest;
  }
}

function isJournal(file: string): boolean {
  return file.endsWith(JOURNAL_SUFFIX);
}

async function inTurns<Item>(items: readonly Item[], work: (item: Item) => void): Promise<void> {
  for (const [index, item] of items.entries()) {
    if (index % FILES_PER_TURN === FILES_PER_TURN - 1) await breathe();
    work(item);
  }
}
