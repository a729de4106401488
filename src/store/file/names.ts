// Ids as file names that mean the same on every file system.

import { sha256 } from "../../core/hash.ts";
import { basename, join } from "../../core/node.ts";

export const JOURNAL_SUFFIX = ".jsonl";

/** Leaves room for suffixes within the usual 255 bytes. */
const LONGEST_NAME = 200;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/;

function escapeUnit(unit: string): string {
  const hex = unit.charCodeAt(0).toString(16);
  return hex.length <= 2 ? `%${hex.padStart(2, "0")}` : `%u${hex.padStart(4, "0")}`;
}

/** Capitals are escaped too, because many file systems cannot tell `A` from `a`. */
export function fileNameOf(id: string): string {
  const name = id.replace(WINDOWS_DEVICE.test(id) ? /^./ : /[^a-z0-9_-]/g, escapeUnit);
  if (name.length <= LONGEST_NAME) return name;
  return `${name.slice(0, 64)}~${sha256(name, "hex")}`;
}

/** The id that has this file name. A hashed name cannot be undone, so `claimed`, from the header, is tried too. */
export function idOfFileName(name: string, claimed: unknown): string | undefined {
  if (typeof claimed === "string" && claimed !== "" && fileNameOf(claimed) === name) return claimed;
  const id = name.replace(/%u([0-9a-f]{4})|%([0-9a-f]{2})/g, (_, wide, narrow) =>
    String.fromCharCode(Number.parseInt(wide ?? narrow, 16)),
  );
  return id !== "" && fileNameOf(id) === name ? id : undefined;
}

export function bookmarkFolderOf(journalPath: string): string {
  return join(journalPath, "..", "..", "bookmarks", basename(journalPath, JOURNAL_SUFFIX));
}
