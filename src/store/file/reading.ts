// What a journal file says, whatever has happened to it.
import { fingerprint } from "../../core/hash.ts";
import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import { dateDamage, decodeLine, newHeader } from "../codec.ts";
import { type Entry, type Header, JOURNAL_FORMAT } from "../entries.ts";
import { newerFormat } from "../errors.ts";
import { isEntry } from "../shapes.ts";
import type { OpenOptions, StoredJournal } from "../types.ts";
import { type Line, lineAt, linesBackward, type Source } from "./lines.ts";

const HEADER_START = '{"type":"session"';

/** The header as it was found. With none, `fields` is empty and the entries start at the top. */
export interface Top {
  fields: JsonObject;
  entriesStart: number;
}

export function readTop(source: Source, path: string): Top {
  for (let start = 0; start < source.size; ) {
    const { bytes } = lineAt(source, start);
    const text = bytes.toString().trim();
    start += bytes.length + 1;
    if (text === "") continue;
    const fields = parseJson(text);
    if (isEntry(fields)) return { fields: { createdAt: fields.at }, entriesStart: 0 };
    if (!isObject(fields)) break;
    if (Number(fields.format) > JOURNAL_FORMAT) throw newerFormat(path, Number(fields.format));
    if (fields.type !== "session" && !("format" in fields)) break;
    return { fields, entriesStart: Math.min(start, source.size) };
  }
  return { fields: {}, entriesStart: 0 };
}

/** The header as it should be. Fields that this release does not know are kept. */
export function normalHeader({ fields }: Top, id: string, { cwd, createdAt }: OpenOptions = {}): Header {
  const storedCwd = typeof fields.cwd === "string" && fields.cwd !== "" ? fields.cwd : undefined;
  const header = newHeader(id, cwd ?? storedCwd, typeof fields.createdAt === "number" ? fields.createdAt : createdAt);
  return { ...header, ...fields, ...header };
}

/** Whether a last line that has no line end was cut short, rather than just left without one. */
export function isTorn({ start, bytes }: Line): boolean {
  const pieces = bytes.toString().split(/\0+/);
  // A file of one line that does not begin as a header does was not written by us, and must not be emptied.
  if (start === 0 && !HEADER_START.startsWith(pieces[0]?.slice(0, HEADER_START.length) ?? "")) return false;
  return !pieces.some((piece) => isObject(parseJson(piece.trim())));
}

/** Newest first. */
export function entriesOn({ start, bytes }: Line, path: string): Entry[] {
  return decodeLine(bytes.toString(), () => `The line at byte ${start} of ${path}`).reverse();
}

/** Newest first, without a torn last line. Lines that `wanted` turns down are not parsed. */
function* entriesBackward(source: Source, top: Top, path: string, wanted?: (line: Line) => boolean): Generator<Entry> {
  for (const line of linesBackward(source, top.entriesStart)) {
    const { start, bytes } = line;
    if (bytes.length === 0 || wanted?.(line) === false) continue;
    if (start + bytes.length === source.size && isTorn(line)) continue;
    yield* entriesOn(line, path);
  }
}

/** From the last checkpoint on. */
export function liveEntries(source: Source, top: Top, path: string, createdAt: number): Entry[] {
  const entries: Entry[] = [];
  for (const entry of entriesBackward(source, top, path)) {
    entries.push(entry);
    if (entry.type === "checkpoint") break;
  }
  return dateDamage(entries.reverse(), createdAt);
}

const FIRST_LINES = 8;
const FIRST_BYTES = 1024 * 1024;
const MESSAGE = Buffer.from('{"type":"message"');
const CHECKPOINT = Buffer.from('{"type":"checkpoint"');

export function isCheckpoint({ bytes }: Line): boolean {
  return bytes.subarray(0, CHECKPOINT.length).equals(CHECKPOINT);
}

export function allEntries(source: Source, top: Top, path: string, createdAt: number): Entry[] {
  const wanted = (line: Line): boolean => !isCheckpoint(line);
  const entries = [...entriesBackward(source, top, path, wanted)].filter((entry) => entry.type !== "checkpoint");
  return dateDamage(entries.reverse(), createdAt);
}

/** Enough of a line to hold its time. */
const MARKED_BYTES = 256;

/** A hash of the bytes before a place, which an edit or a new journal changes. */
export function markAt(source: Source, end: number): string {
  return fingerprint(source.read(Math.max(0, end - MARKED_BYTES), end).toString(), 16);
}

/** A cursor is a place after a line end, with its mark. */
export function entriesAfter(
  after: string,
  source: Source,
  top: Top,
  path: string,
  createdAt: number,
): Omit<StoredJournal, "header"> {
  const cursorAt = (end: number): string => `${end} ${createdAt} ${markAt(source, end)}`;
  const from = Number.parseInt(after, 10);
  const continues = from <= source.size && after === cursorAt(from);
  const entries = allEntries(source, continues ? { ...top, entriesStart: from } : top, path, createdAt);
  const [last] = linesBackward(source, 0);
  // An entry without its line end has just been read, and would be read again.
  const at = last && (last.bytes.length === 0 || isTorn(last)) ? cursorAt(last.start) : "";
  return { entries, cursor: { at, continues } };
}

/** The messages among a journal's first lines. A run's prompt is the line after its start. */
export function* firstMessages(whole: Source, top: Top): Generator<Entry> {
  const source = { ...whole, size: Math.min(whole.size, FIRST_BYTES) };
  for (let start = top.entriesStart, lines = 0; start < source.size && lines < FIRST_LINES; lines++) {
    const { bytes } = lineAt(source, start);
    start += bytes.length + 1;
    if (bytes.subarray(0, MESSAGE.length).equals(MESSAGE)) yield* decodeLine(bytes.toString(), () => "");
  }
}
