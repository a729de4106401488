// Reads whole tables from a SQLite file. Node 20 has no SQLite, and a few rows do not justify a dependency.
import { type Pages, withPages } from "./pages.ts";

export type Row = (string | number | Buffer | null)[];

const PAGE = { interior: 5, leaf: 13 };
/** By serial type, the bytes of a value that is neither text nor a blob. */
const FIXED_SIZES = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0];

/** The rows of a rowid table, or `undefined` when the database has no such table. */
export function readTable(file: string, table: string): Row[] | undefined {
  try {
    return withPages(file, (pages) => {
      const root = [...rowsOf(pages, 1)].find(([type, name]) => type === "table" && name === table)?.[3];
      return typeof root === "number" ? [...rowsOf(pages, root)] : undefined;
    });
  } catch (error) {
    throw error instanceof RangeError ? new Error("it is damaged", { cause: error }) : error;
  }
}

function* rowsOf(pages: Pages, number: number, seen = new Set<number>()): Generator<Row> {
  const page = pages.read(number);
  const header = number === 1 ? 100 : 0;
  const type = page[header];
  if (seen.has(number) || (type !== PAGE.leaf && type !== PAGE.interior)) throw new RangeError("Not a table's page.");
  seen.add(number);

  const pointers = header + (type === PAGE.leaf ? 8 : 12);
  for (let index = 0; index < page.readUInt16BE(header + 3); index++) {
    const cell = page.readUInt16BE(pointers + 2 * index);
    if (type === PAGE.leaf) yield decodeRecord(payloadOf(pages, page, cell));
    else yield* rowsOf(pages, page.readUInt32BE(cell), seen);
  }
  if (type === PAGE.interior) yield* rowsOf(pages, page.readUInt32BE(header + 8), seen);
}

/** What does not fit in the cell goes on in a chain of overflow pages. */
function payloadOf(pages: Pages, page: Buffer, cell: number): Buffer {
  const [size, rowid] = varint(page, cell);
  const [, start] = varint(page, rowid);
  if (size > pages.count * page.length) throw new RangeError("A row is larger than the file.");
  const most = page.length - 35;
  if (size <= most) return page.subarray(start, start + size);

  const least = Math.floor(((page.length - 12) * 32) / 255) - 23;
  const remainder = least + ((size - least) % (page.length - 4));
  const local = remainder <= most ? remainder : least;
  const parts = [page.subarray(start, start + local)];
  for (let next = page.readUInt32BE(start + local), left = size - local; left > 0; left -= page.length - 4) {
    const overflow = pages.read(next);
    parts.push(overflow.subarray(4));
    next = overflow.readUInt32BE(0);
  }
  return Buffer.concat(parts, size);
}

function decodeRecord(record: Buffer): Row {
  const row: Row = [];
  const [headerSize, firstType] = varint(record, 0);
  for (let at = firstType, body = headerSize; at < headerSize; ) {
    const [type, next] = varint(record, at);
    const size = FIXED_SIZES[type] ?? Math.floor((type - 12) / 2);
    if (size < 0 || body + size > record.length) throw new RangeError("A value runs past its row.");
    row.push(decodeValue(type, record.subarray(body, body + size)));
    body += size;
    at = next;
  }
  return row;
}

function decodeValue(type: number, bytes: Buffer): Row[number] {
  if (type === 0) return null;
  if (type <= 5) return bytes.readIntBE(0, bytes.length);
  if (type === 6) return Number(bytes.readBigInt64BE());
  if (type === 7) return bytes.readDoubleBE();
  if (type <= 9) return type - 8;
  return type % 2 === 1 ? bytes.toString() : bytes;
}

/** The value and the position after it. Each byte gives seven bits, and a ninth gives eight. */
function varint(bytes: Buffer, start: number): [number, number] {
  let value = 0;
  for (let at = start; at < start + 8; at++) {
    const byte = bytes.readUInt8(at);
    value = value * 128 + (byte & 127);
    if (byte < 128) return [value, at + 1];
  }
  return [value * 256 + bytes.readUInt8(start + 8), start + 9];
}
