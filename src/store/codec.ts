// Entries to lines of JSON and back.
import { parseJson } from "../core/json.ts";
import { type Entry, type Header, JOURNAL_FORMAT } from "./entries.ts";
import { isEntry, isUnknownEntry } from "./shapes.ts";

export function newHeader(id: string, cwd = process.cwd(), createdAt = Date.now()): Header {
  return { type: "session", format: JOURNAL_FORMAT, id, cwd, createdAt };
}

/** One line, without its line end, and with `type` as the first key. */
export function encodeEntry(entry: Entry): string {
  return JSON.stringify(Object.keys(entry)[0] === "type" ? entry : Object.assign({ type: entry.type }, entry));
}

/**
 * The entries on one line: as a rule one, and none for a blank line or an unknown type. What cannot be read becomes a
 * `damaged` entry that names `place`. A power cut leaves runs of NUL, and whole entries beside them are kept.
 */
export function decodeLine(line: string, place: () => string): Entry[] {
  const value = parseJson(line.trim());
  if (isEntry(value)) return [value];
  if (isUnknownEntry(value) || line.trim() === "") return [];
  const damage: Entry = { type: "damaged", message: `${place()} is damaged and was skipped.`, at: 0 };
  if (!line.includes("\0")) return [damage];
  const pieces = line.split(/\0+/).map((piece) => parseJson(piece));
  return isEntry(pieces[0]) ? [...pieces.filter(isEntry), damage] : [damage, ...pieces.filter(isEntry)];
}

/** A `damaged` entry has no time of its own, so it takes that of the entry before it. */
export function dateDamage(entries: Entry[], createdAt: number): Entry[] {
  let at = createdAt;
  for (const entry of entries) {
    if (entry.type === "damaged") entry.at = at;
    at = entry.at;
  }
  return entries;
}
