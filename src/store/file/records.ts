import { systemClock } from "../../core/clock.ts";
import { newId } from "../../core/ids.ts";
import { isObject, parseJson } from "../../core/json.ts";
import { fs, join } from "../../core/node.ts";
import type { SharedRecords } from "../ledger/types.ts";
import { onDisk, PRIVATE_FILE, unlessMissing, writeAll } from "./disk.ts";
import { linesBackward, type Source, sourceOf, withSource } from "./lines.ts";
import { type HeldFile, hold, type Locks, systemLocks } from "./lock.ts";
import { fileNameOf } from "./names.ts";

const SUFFIX = ".jsonl";
/** A file that has grown to this is replaced by its last line. */
const LARGEST_FILE = 256 * 1024;
/** An update takes a moment, so a holder that takes this long is frozen. */
const LOCK_WAIT_MS = 2_000;

type Stored = { id: string; value: unknown };

/**
 * A file for each record, whose last whole line is its value: a write that is torn leaves the one before it.
 * A process is alive for as long as it holds the lock on its file in `holders`.
 */
export function fileRecords(root: string, locks?: Locks): SharedRecords & { close(): Promise<void> } {
  const folder = join(root, "records");
  const pathOf = (id: string): string => join(folder, fileNameOf(id) + SUFFIX);
  const holderPath = (holder: string): string => join(root, "holders", fileNameOf(holder));
  let presence: Promise<{ holder: string; file: HeldFile }> | undefined;

  async function appear(): Promise<{ holder: string; file: HeldFile }> {
    const holder = newId("p", systemClock);
    return { holder, file: await onDisk(`write in ${root}`, () => hold(holderPath(holder), {}, locks)) };
  }

  function isGone(holder: string): boolean {
    if ((locks ?? systemLocks()).isLocked(holderPath(holder))) return false;
    fs.rmSync(holderPath(holder), { force: true });
    return true;
  }

  return {
    read: (id) =>
      onDisk(`read ${folder}`, () => (fs.existsSync(pathOf(id)) ? withSource(pathOf(id), lastOf)?.value : undefined)),
    update: (id, change) =>
      onDisk(`update ${pathOf(id)}`, async () => {
        const path = pathOf(id);
        const { fd, stats, release } = await hold(path, { signal: AbortSignal.timeout(LOCK_WAIT_MS) }, locks);
        try {
          const source = sourceOf(fd, stats.size);
          const line = `\n${JSON.stringify({ id, value: change(lastOf(source)?.value) })}`;
          if (stats.size < LARGEST_FILE && !source.converted) return void writeAll(fd, line, stats.size);
          fs.writeFileSync(`${path}.tmp`, line, { mode: PRIVATE_FILE, flush: true });
          fs.renameSync(`${path}.tmp`, path);
        } finally {
          release();
        }
      }),
    list: (prefix) =>
      onDisk(`read ${folder}`, () =>
        (unlessMissing(() => fs.readdirSync(folder)) ?? [])
          .filter((name) => name.startsWith(prefix) && name.endsWith(SUFFIX))
          .flatMap((name) => withSource(join(folder, name), lastOf) ?? []),
      ),
    async holder() {
      presence ??= appear().catch((error: unknown) => {
        presence = undefined;
        throw error;
      });
      return (await presence).holder;
    },
    gone: (holders) => onDisk(`read ${root}`, () => holders.filter(isGone)),
    async close() {
      const present = await presence?.catch(() => undefined);
      presence = undefined;
      if (!present) return;
      present.file.release();
      fs.rmSync(holderPath(present.holder), { force: true });
    },
  };
}

function lastOf(source: Source): Stored | undefined {
  for (const { bytes } of linesBackward(source, 0)) {
    const line = parseJson(bytes.toString().trim());
    if (isObject(line) && typeof line.id === "string") return { id: line.id, value: line.value };
  }
  return undefined;
}
