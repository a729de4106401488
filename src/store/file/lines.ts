// Reads the lines of a file from either end, touching only the bytes that it needs.

import { decodeText, encodingOf } from "../../core/decode.ts";
import { fs } from "../../core/node.ts";
import { unlessMissing } from "./disk.ts";

const NEWLINE = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const FIRST_READ = 4096;
const LONGEST_READ = 1024 * 1024;

/** A file's content as UTF-8. */
export interface Source {
  size: number;
  /** The file itself has another encoding, or CR alone for its line ends. */
  converted: boolean;
  read(start: number, end: number): Buffer;
}

export interface Line {
  start: number;
  /** Without the line end. */
  bytes: Buffer;
}

export function sourceOf(fd: number, size: number): Source {
  function read(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafe(end - start);
    let done = 0;
    while (done < bytes.length) {
      const got = fs.readSync(fd, bytes, done, bytes.length - done, start + done);
      // The file was cut meanwhile. Spaces keep the positions right and mean nothing.
      if (got === 0) return bytes.fill(" ", done);
      done += got;
    }
    return bytes;
  }
  const head = read(0, Math.min(size, FIRST_READ));
  const endsLinesWithCr = head.includes(CARRIAGE_RETURN) && !head.includes(NEWLINE);
  if (!encodingOf(head).startsWith("utf-16") && !endsLinesWithCr) {
    const cached = (start: number, end: number): Buffer =>
      end <= head.length ? head.subarray(start, end) : read(start, end);
    return { size, converted: false, read: cached };
  }
  const whole = Buffer.from(decodeText(read(0, size)).replace(/\r\n?/g, "\n"));
  return { size: whole.length, converted: true, read: (start, end) => whole.subarray(start, end) };
}

/** `undefined` when there is no such file. */
export function withSource<T>(path: string, work: (source: Source) => T): T | undefined {
  const fd = unlessMissing(() => fs.openSync(path, "r"));
  if (fd === undefined) return undefined;
  try {
    return work(sourceOf(fd, fs.fstatSync(fd).size));
  } finally {
    fs.closeSync(fd);
  }
}

export function lineAt(source: Source, start: number): Line {
  for (let length = FIRST_READ; ; length *= 4) {
    const end = Math.min(source.size, start + length);
    const bytes = source.read(start, end);
    const newline = bytes.indexOf(NEWLINE);
    if (newline >= 0) return { start, bytes: bytes.subarray(0, newline) };
    if (end === source.size) return { start, bytes };
  }
}

export function* linesForward(source: Source): Generator<Buffer> {
  for (let start = 0; start < source.size; ) {
    let chunk = source.read(start, Math.min(source.size, start + 16 * FIRST_READ));
    // A line that is longer than a chunk, or the last of a file that does not end its line.
    if (!chunk.includes(NEWLINE)) {
      const { bytes } = lineAt(source, start);
      start += bytes.length + 1;
      yield bytes;
    }
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      yield chunk.subarray(0, end);
      start += end + 1;
      chunk = chunk.subarray(end + 1);
    }
  }
}

/** From the end back to `floor`. The first is whatever follows the last line end, and so is usually empty. */
export function* linesBackward(source: Source, floor: number): Generator<Line> {
  let rest: Buffer[] = [];
  const joined = (first: Buffer): Buffer => (rest.length === 0 ? first : Buffer.concat([first, ...rest]));
  for (let end = source.size, length = FIRST_READ; end > floor; length = Math.min(length * 4, LONGEST_READ)) {
    const start = Math.max(floor, end - length);
    let chunk = source.read(start, end);
    for (let at = chunk.lastIndexOf(NEWLINE); at >= 0; at = chunk.lastIndexOf(NEWLINE)) {
      yield { start: start + at + 1, bytes: joined(chunk.subarray(at + 1)) };
      rest = [];
      chunk = chunk.subarray(0, at);
    }
    rest.unshift(chunk);
    end = start;
  }
  if (source.size > floor) yield { start: floor, bytes: Buffer.concat(rest) };
}
