import { dirname, fs, homedir, isAbsolute, join, resolve } from "../../core/node.ts";
import { onDemand } from "../../core/on-demand.ts";
import { shared } from "../batch.ts";
import { sessionInUse } from "../errors.ts";
import { checkSessionId } from "../ids.ts";
import { busyOnce, NamedMutex } from "../mutex.ts";
import { withOwnBookmarks } from "../own-bookmarks.ts";
import { isWorthKeeping, RecentReadings } from "../recent.ts";
import { totalsBackTo } from "../summary.ts";
import type { Journal, OpenOptions, Store } from "../types.ts";
import { fileBill } from "./bill.ts";
import { diskError, onDisk, syncFolder } from "./disk.ts";
import { fileHealth } from "./health.ts";
import type { OpenInbox } from "./inbox.ts";
import { FileJournal } from "./journal.ts";
import { withSource } from "./lines.ts";
import type { Listing } from "./listing.ts";
import { type HeldFile, hold, type Locks } from "./lock.ts";
import { bookmarkFolderOf, fileNameOf, JOURNAL_SUFFIX } from "./names.ts";
import { fileNotes } from "./notes.ts";
import { fileOutputs } from "./outputs.ts";
import { allEntries, entriesAfter, liveEntries, normalHeader, readTop } from "./reading.ts";
import { fileRecords } from "./records.ts";
import { type Loaded, load } from "./repair.ts";

const loadBookmarks = onDemand(() => import("./bookmarks.ts"));
const loadInbox = onDemand(() => import("./inbox.ts"));
const loadListing = onDemand(() => import("./listing.ts"));
const loadSummaries = onDemand(() => import("./journal-summary.ts"));

/** `$KEELSON_STATE_DIR`, else `keelson` in the user's state folder. */
export function defaultStateDir(env: NodeJS.ProcessEnv = process.env): string {
  const chosen = env.KEELSON_STATE_DIR?.trim();
  if (chosen) return resolve(chosen);
  const base = process.platform === "win32" ? env.LOCALAPPDATA : env.XDG_STATE_HOME;
  return join(base && isAbsolute(base) ? base : join(env.HOME || homedir(), ".local", "state"), "keelson");
}

/** Sessions as JSON Lines files under `stateDir`, which is made when something is first stored. */
export function fileStore(stateDir: string): Store {
  return fileStoreWith(resolve(stateDir));
}

/** `locks` defaults to the best that this system has. */
export function fileStoreWith(root: string, locks?: Locks): Store {
  const folder = join(root, "sessions");
  const journals = new Set<Journal>();
  const mutex = new NamedMutex();
  const syncName = nameSyncer(folder);
  const recent = new RecentReadings();
  const ledger = { bill: fileBill(join(root, "ledger")), records: fileRecords(join(root, "ledger"), locks) };
  let listing: Listing | undefined;
  let opening: Promise<OpenInbox> | undefined;

  function pathsOf(id: string): { path: string; outputs: string } {
    checkSessionId(id);
    const name = fileNameOf(id);
    return { path: join(folder, name + JOURNAL_SUFFIX), outputs: join(root, "outputs", name) };
  }

  async function holdAndLoad(path: string, id: string, options: OpenOptions): Promise<[HeldFile, Loaded]> {
    for (;;) {
      const file = await hold(path, options, locks);
      const loaded = await load(
        file,
        path,
        id,
        options,
        recent.take(id, () => versionOf(path)),
      ).catch((error: unknown) => {
        file.release();
        throw error;
      });
      if (loaded !== "replaced") return [file, loaded];
      file.release();
    }
  }

  const store: Store = {
    folder: root,
    async open(id, options) {
      const { path, outputs } = pathsOf(id);
      const waiting = busyOnce(options);
      await mutex.take(id, waiting);
      try {
        const [file, loaded] = await holdAndLoad(path, id, { ...options, ...waiting });
        const entries = isWorthKeeping(loaded.entries) ? [...loaded.entries] : undefined;
        const end = loaded.size;
        const onClose = (): void => {
          if (entries) recent.keep(id, { entries, end, version: versionOf(path) });
          journals.delete(journal);
          mutex.release(id);
        };
        const journal = new FileJournal(file, loaded, { path, outputs: fileOutputs(outputs), syncName, onClose });
        journals.add(journal);
        return journal;
      } catch (error) {
        mutex.release(id);
        throw options.signal?.aborted ? options.signal.reason : diskError(`open ${path}`, error);
      }
    },

    async read(id, { live, totalsFrom, after } = {}) {
      const { path } = pathsOf(id);
      const summaries = totalsFrom && (await loadSummaries());
      return onDisk(`read ${path}`, () =>
        withSource(path, (source) => {
          if (source.size === 0) return undefined;
          const top = readTop(source, path);
          const header = normalHeader(top, id);
          if (summaries) return { header, entries: totalsBackTo(summaries.landmarks(source, top, path), totalsFrom) };
          if (after !== undefined) return { header, ...entriesAfter(after, source, top, path, header.createdAt) };
          return { header, entries: (live ? liveEntries : allEntries)(source, top, path, header.createdAt) };
        }),
      );
    },

    outputs: async (id) => fileOutputs(pathsOf(id).outputs),

    bookmarks: {
      read: async (id) => (await loadBookmarks()).readBookmark(pathsOf(id).path),
      async write(id, bytes) {
        const { writeBookmark } = await loadBookmarks();
        // Without the lock it could outlive a session that is being deleted.
        if (mutex.isTaken(id)) writeBookmark(pathsOf(id).path, bytes);
      },
    },

    list: (options) =>
      onDisk(`list ${folder}`, async () => {
        const { Listing } = await loadListing();
        listing ??= new Listing(folder, locks);
        return listing.list(options);
      }),

    async delete(id) {
      const { path, outputs } = pathsOf(id);
      if (!fs.existsSync(path)) return false;
      const refuse = (): never => {
        throw sessionInUse(id);
      };
      return onDisk(`delete ${path}`, async () => {
        const file = await hold(path, { onBusy: refuse }, locks);
        try {
          for (const each of [outputs, bookmarkFolderOf(path), `${path}.tmp`, path])
            fs.rmSync(each, { recursive: true, force: true });
          return file.stats.size > 0;
        } finally {
          file.release();
        }
      });
    },

    health: fileHealth(join(root, "health.json"), locks),
    notes: fileNotes(join(root, "notes")),
    ledger,

    async inbox() {
      opening ??= loadInbox().then(({ openFileInbox }) => openFileInbox(join(root, "inbox"), locks));
      try {
        return (await opening).inbox;
      } catch (error) {
        // The process that has it may have gone by the next try.
        opening = undefined;
        throw error;
      }
    },

    async signals(id) {
      const open = await opening?.catch(() => undefined);
      return open ? open.inbox.signals(id) : (await loadInbox()).peekSignals(join(root, "inbox"), id);
    },

    async close() {
      listing?.close();
      ledger.bill.close();
      await ledger.records.close();
      await Promise.all([...journals].map((journal) => journal.close()));
      await (await opening?.catch(() => undefined))?.close();
    },
  };
  return withOwnBookmarks(store);
}

/** Changes with any write. Empty for a file that cannot be looked at. */
function versionOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = fs.statSync(path);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return "";
  }
}

/** Sessions that start together share one flush of their folder. The first also covers the folders above it. */
function nameSyncer(folder: string): () => Promise<void> {
  let folders = [folder, dirname(folder), dirname(dirname(folder))];
  return shared(async () => {
    await Promise.all(folders.map(syncFolder));
    folders = [folder];
  });
}
