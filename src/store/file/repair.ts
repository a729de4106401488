// Puts a held journal file in order before anything is added to it.
import { dirname, fs } from "../../core/node.ts";
import type { Entry, Header } from "../entries.ts";
import { continued, type Reading } from "../recent.ts";
import type { OpenOptions } from "../types.ts";
import { openPrivate, PRIVATE_FILE, syncData, syncFolder, writeAll } from "./disk.ts";
import { linesBackward, type Source, sourceOf } from "./lines.ts";
import type { HeldFile } from "./lock.ts";
import { isTorn, liveEntries, normalHeader, readTop, type Top } from "./reading.ts";

export interface Loaded {
  header: Header;
  entries: Entry[];
  /** Where the next entry goes. At 0 the header has yet to be written. */
  size: number;
}

const COPY_BYTES = 1024 * 1024;

/** `replaced` means that a new file now has this path, and must be locked and loaded in its turn. */
export async function load(
  file: HeldFile,
  path: string,
  id: string,
  options: OpenOptions,
  earlier?: Reading,
): Promise<Loaded | "replaced"> {
  const source = sourceOf(file.fd, file.stats.size);
  const top = readTop(source, path);
  const header = normalHeader(top, id, options);
  if (source.size === 0) return { header, entries: [], size: 0 };
  makePrivate(file);
  if (source.converted) return replace(path, header, source, top);
  const unread = { ...top, entriesStart: earlier?.end ?? top.entriesStart };
  const entries = continued(earlier, liveEntries(source, unread, path, header.createdAt));
  if (!isCurrent(top, header) && !overwriteHeader(file.fd, header, top)) {
    // Without room for a copy the old header stays, which costs nothing: every reader normalises it.
    if (await replace(path, header, source, top).catch(() => undefined)) return "replaced";
  }
  return { header, entries, size: endLastLine(file.fd, sourceOf(file.fd, source.size)) };
}

function makePrivate({ fd, stats }: HeldFile): void {
  if ((stats.mode & 0o077) !== 0 && stats.uid === process.getuid?.()) fs.fchmodSync(fd, PRIVATE_FILE);
}

function isCurrent({ fields }: Top, header: Header): boolean {
  return Object.entries(header).every(([name, value]) => fields[name] === value);
}

/** Works when the new header is no longer than the old one: spaces fill the rest of the line. */
function overwriteHeader(fd: number, header: Header, top: Top): boolean {
  const line = JSON.stringify(header);
  const spare = top.entriesStart - Buffer.byteLength(line) - 1;
  if (spare >= 0) writeAll(fd, `${line}${" ".repeat(spare)}\n`, 0);
  return spare >= 0;
}

/** The old file stays whole until a durable copy takes its name. */
async function replace(path: string, header: Header, source: Source, top: Top): Promise<"replaced"> {
  const copy = `${path}.tmp`;
  const fd = openPrivate(copy, "w");
  try {
    writeAll(fd, `${JSON.stringify(header)}\n`);
    for (let at = top.entriesStart; at < source.size; at += COPY_BYTES) {
      writeAll(fd, source.read(at, Math.min(source.size, at + COPY_BYTES)));
    }
    // Under a header, a lone foreign line would pass for a torn one.
    const [last] = linesBackward(source, top.entriesStart);
    if (last?.start === 0 && !isTorn(last)) writeAll(fd, "\n");
    await syncData(fd);
    fs.renameSync(copy, path);
  } catch (error) {
    fs.rmSync(copy, { force: true });
    throw error;
  } finally {
    fs.closeSync(fd);
  }
  // The old file is gone whether or not this works, so the caller must not go back to it.
  await syncFolder(dirname(path)).catch(() => {});
  return "replaced";
}

/** Makes sure that the next entry starts a line, and returns the file's size. */
function endLastLine(fd: number, source: Source): number {
  const [last] = linesBackward(source, 0);
  if (!last || last.bytes.length === 0) return source.size;
  if (!isTorn(last)) return source.size + writeAll(fd, "\n", source.size);
  fs.ftruncateSync(fd, last.start);
  return last.start;
}
