import { fileNameOf } from "../file/names.ts";
import { checkOutputName } from "../ids.ts";
import type { OutputReader, OutputWriter, SavedOutputs } from "../types.ts";
import type { Database } from "./database.ts";

const CHUNK_BYTES = 256 * 1024;

const STILL_OURS = "exists (select from keelson.sessions where key = $1 and epoch = $3)";
const REMOVE = `delete from keelson.outputs where session = $1 and name = $2 and ${STILL_OURS}`;
const ADD = `insert into keelson.outputs select $1, $2, $4, $5 where ${STILL_OURS} on conflict do nothing`;
const SIZE = `
  select start + length(bytes) as size from keelson.outputs where session = $1 and name = $2 order by start desc limit 1`;
const READ = `
  select bytes from keelson.outputs where session = $1 and name = $2 and start >= $3 and start < $4 order by start`;

/** Each output is a row for every `CHUNK_BYTES`, so any part of it can be read without the rest. */
export function postgresOutputs(
  db: Database,
  session: { id: string; key: string; epoch: number },
  outageMs: number,
): SavedOutputs {
  const query = <Row extends object>(text: string, ...values: unknown[]): Promise<Row[]> =>
    db.patiently(outageMs, () => db.query<Row>(text, [session.key, ...values]));

  function writerOf(name: string): OutputWriter {
    let parts: Uint8Array[] = [];
    let size = 0;
    let stored = 0;
    let written: Promise<unknown> = Promise.resolve();
    let closed = false;
    const store = (chunk: Buffer): void => {
      const start = stored;
      stored += chunk.length;
      written = written.then(() => query(ADD, name, session.epoch, start, chunk));
    };
    return {
      path: `output://${name}`,
      async write(bytes) {
        parts.push(Buffer.from(bytes));
        size += bytes.length;
        if (size - stored < CHUNK_BYTES) return;
        let rest = Buffer.concat(parts);
        for (; rest.length >= CHUNK_BYTES; rest = rest.subarray(CHUNK_BYTES)) store(rest.subarray(0, CHUNK_BYTES));
        parts = [rest];
        await written;
      },
      async close() {
        if (!closed) store(Buffer.concat(parts));
        closed = true;
        await written;
      },
    };
  }

  function readerOf(name: string, size: number): OutputReader {
    return {
      size,
      async read(position, length) {
        const skip = position % CHUNK_BYTES;
        const chunks = await query<{ bytes: Buffer }>(READ, name, position - skip, Math.min(size, position + length));
        return Buffer.concat(chunks.map(({ bytes }) => bytes)).subarray(skip, skip + length);
      },
      close: async () => {},
    };
  }

  return {
    async create(name) {
      checkOutputName(name);
      await query(REMOVE, name, session.epoch);
      return writerOf(name);
    },
    async open(path) {
      const name = nameIn(path, session.id);
      const [last] = name === undefined ? [] : await query<{ size: string }>(SIZE, name);
      return name !== undefined && last ? readerOf(name, Number(last.size)) : undefined;
    },
  };
}

/** A session that was copied from files still names its outputs by their old paths. */
function nameIn(path: string, sessionId: string): string | undefined {
  const [, folder, name] = /[/\\]outputs[/\\]([^/\\]+)[/\\]([\w-]+)\.txt$/.exec(path) ?? [];
  return folder === fileNameOf(sessionId) ? name : /^output:\/\/([\w-]+)$/.exec(path)?.[1];
}
