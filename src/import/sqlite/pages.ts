// The pages of a SQLite database, as of its last commit. The format: https://sqlite.org/fileformat2.html
import { closeSync, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import { unlessMissing } from "../../store/file/disk.ts";

export interface Pages {
  count: number;
  /** Without its reserved bytes. The first is 1. */
  read(page: number): Buffer;
}

const MAGIC = "SQLite format 3\0";
const UTF8 = 1;
const LOG_MAGIC = { littleEndian: 0x377f0682, bigEndian: 0x377f0683 };
const LOG_HEADER = 32;
const FRAME_HEADER = 24;

/** The pages that were committed to the write-ahead log. They are newer than those in the main file. */
function loggedPages(log: Buffer | undefined): Map<number, Buffer> {
  const committed = new Map<number, Buffer>();
  if (!log || log.length < LOG_HEADER || !Object.values(LOG_MAGIC).includes(log.readUInt32BE(0))) return committed;
  const bigEndian = log.readUInt32BE(0) === LOG_MAGIC.bigEndian;
  const word = (at: number): number => (bigEndian ? log.readUInt32BE(at) : log.readUInt32LE(at));
  let [first, second] = [0, 0];
  const sum = (from: number, to: number): void => {
    for (let at = from; at < to; at += 8) {
      first = (first + word(at) + second) >>> 0;
      second = (second + word(at + 4) + first) >>> 0;
    }
  };
  const sumIsAt = (at: number): boolean => log.readUInt32BE(at) === first && log.readUInt32BE(at + 4) === second;

  sum(0, 24);
  if (!sumIsAt(24)) return committed;
  const frameSize = FRAME_HEADER + log.readUInt32BE(8);
  const pending: [number, Buffer][] = [];
  for (let at = LOG_HEADER; at + frameSize <= log.length; at += frameSize) {
    sum(at, at + 8);
    sum(at + FRAME_HEADER, at + frameSize);
    // Another salt marks a frame that is left over from before the log was restarted; a wrong sum, a torn one.
    if (log.readBigUInt64BE(at + 8) !== log.readBigUInt64BE(16) || !sumIsAt(at + 16)) break;
    pending.push([log.readUInt32BE(at), log.subarray(at + FRAME_HEADER, at + frameSize)]);
    const isCommit = log.readUInt32BE(at + 4) !== 0;
    if (isCommit) for (const [page, bytes] of pending.splice(0)) committed.set(page, bytes);
  }
  return committed;
}

/** Takes no lock and writes nothing, where SQLite itself would create or change the `-shm` file. */
export function withPages<Value>(file: string, use: (pages: Pages) => Value): Value {
  const logged = loggedPages(unlessMissing(() => readFileSync(`${file}-wal`)));
  const fd = openSync(file, "r");
  const bytesAt = (position: number, length: number): Buffer => {
    const bytes = Buffer.alloc(length);
    return bytes.subarray(0, readSync(fd, bytes, 0, length, position));
  };
  try {
    const header = logged.get(1) ?? bytesAt(0, 100);
    if (header.length < 100 || header.toString("latin1", 0, MAGIC.length) !== MAGIC) {
      throw new Error("it is not a SQLite database");
    }
    if (header.readUInt32BE(56) > UTF8) throw new Error("its text is not UTF-8");
    const size = header.readUInt16BE(16) === 1 ? 65_536 : header.readUInt16BE(16);
    if (size < 512) throw new RangeError("The page size is too small.");
    return use({
      count: fstatSync(fd).size / size + logged.size,
      read(page) {
        const bytes = logged.get(page) ?? (page > 0 ? bytesAt((page - 1) * size, size) : undefined);
        if (bytes?.length !== size) throw new RangeError(`Page ${page} is missing.`);
        return bytes.subarray(0, size - header.readUInt8(20));
      },
    });
  } finally {
    closeSync(fd);
  }
}
