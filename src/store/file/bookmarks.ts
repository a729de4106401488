// A long session's folder of what spares a new process its journal: the bookmark, and where its last run's totals are.
import { closeSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openPrivate, unlessMissing, writeAll } from "./disk.ts";
import { withSource } from "./lines.ts";
import { bookmarkFolderOf } from "./names.ts";
import { savedSearchPath, searchOfLastRun } from "./totals-lines.ts";

const bookmarkPath = (journal: string): string => join(bookmarkFolderOf(journal), "view.bin");

export function readBookmark(journal: string): Uint8Array | undefined {
  return unlessMissing(() => readFileSync(bookmarkPath(journal)));
}

export function writeBookmark(journal: string, bytes: Uint8Array): void {
  replace(bookmarkPath(journal), bytes);
  // Each view asks whose the last run is, and only that run's start says.
  const search = withSource(journal, (source) => searchOfLastRun(source, journal));
  if (search) replace(savedSearchPath(journal), search);
  else rmSync(savedSearchPath(journal), { force: true });
}

/** Not flushed: a reader passes over a file that a power cut has spoilt. */
function replace(path: string, data: string | Uint8Array): void {
  const fd = openPrivate(`${path}.tmp`, "w");
  try {
    writeAll(fd, data);
  } finally {
    closeSync(fd);
  }
  renameSync(`${path}.tmp`, path);
}
