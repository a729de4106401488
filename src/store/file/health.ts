import { decodeText } from "../../core/decode.ts";
import { isObject, parseJson } from "../../core/json.ts";
import { fs } from "../../core/node.ts";
import { isHealthRecord } from "../shapes.ts";
import type { HealthRecord, HealthStore } from "../types.ts";
import { onDisk, PRIVATE_FILE } from "./disk.ts";
import { hold, type Locks } from "./lock.ts";

type Records = Map<string, HealthRecord>;

/** File times are coarse: a file younger than this may change again and keep its time. */
const SETTLED_MS = 50;
/** An update takes a moment. A holder that takes this long is frozen, and must not stop every other process. */
const LOCK_WAIT_MS = 2_000;
const NONE: Records = new Map();

/** One JSON file, replaced whole. Health can be learned again, so it is not flushed, and a bad file counts as empty. */
export function fileHealth(path: string, locks?: Locks): HealthStore {
  let cache: { version: string; records: Records } | undefined;
  return {
    async read() {
      try {
        const stats = fs.statSync(path, { throwIfNoEntry: false });
        if (!stats) return NONE;
        const version = `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
        if (cache?.version === version) return cache.records;
        const settled = Date.now() - stats.mtimeMs > SETTLED_MS;
        const records = readRecords(path);
        cache = settled ? { version, records } : undefined;
        return records;
      } catch {
        return NONE;
      }
    },
    update: (id, change) =>
      onDisk(`update ${path}`, async () => {
        const lock = await hold(`${path}.lock`, { signal: AbortSignal.timeout(LOCK_WAIT_MS) }, locks);
        try {
          const records = readRecords(path);
          const record = change(records.get(id));
          if (record === records.get(id)) return;
          if (record) records.set(id, record);
          else records.delete(id);
          fs.writeFileSync(`${path}.tmp`, `${JSON.stringify(Object.fromEntries(records))}\n`, { mode: PRIVATE_FILE });
          fs.renameSync(`${path}.tmp`, path);
        } finally {
          try {
            fs.rmSync(`${path}.lock`, { force: true });
          } finally {
            lock.release();
          }
        }
      }),
  };
}

function readRecords(path: string): Records {
  const exists = fs.statSync(path, { throwIfNoEntry: false });
  const stored = exists && parseJson(decodeText(fs.readFileSync(path)));
  const records: Records = new Map();
  for (const [id, record] of Object.entries(isObject(stored) ? stored : {})) {
    if (isHealthRecord(record)) records.set(id, record);
  }
  return records;
}
