import { dirname, fs, join, util } from "../../core/node.ts";
import { checkOutputName } from "../ids.ts";
import type { OutputReader, OutputWriter, SavedOutputs } from "../types.ts";
import { onDisk, openPrivate, syncData } from "./disk.ts";

const writeOn = util.promisify(fs.writeFile);

/** One session's saved output, as files in `folder`. */
export function fileOutputs(folder: string): SavedOutputs {
  return {
    async create(name) {
      checkOutputName(name);
      const path = join(folder, `${name}.txt`);
      return onDisk(`save output to ${path}`, () => writerOf(path));
    },
    async open(given) {
      const name = /^output:\/\/([\w-]+)$/.exec(given)?.[1];
      const path = name ? join(folder, `${name}.txt`) : given;
      const [real, realFolder] = await Promise.all(
        [path, folder].map((each) => fs.promises.realpath(each).catch(() => undefined)),
      );
      if (real === undefined || dirname(real) !== realFolder) return undefined;
      return onDisk(`read ${path}`, () => readerOf(real));
    },
  };
}

function writerOf(path: string): OutputWriter {
  // Removed first, so that nothing is written through a link.
  fs.rmSync(path, { force: true });
  const fd = openPrivate(path, "wx");
  const action = `save output to ${path}`;
  let written: Promise<void> = Promise.resolve();
  let closed: Promise<void> | undefined;
  return {
    path,
    write(bytes) {
      if (closed) return onDisk(action, () => Promise.reject(new Error("it is closed")));
      written = written.then(() => onDisk(action, () => writeOn(fd, bytes)));
      return written;
    },
    close() {
      closed ??= written.then(() => onDisk(action, () => syncData(fd))).finally(() => fs.closeSync(fd));
      return closed;
    },
  };
}

async function readerOf(path: string): Promise<OutputReader | undefined> {
  const file = await fs.promises.open(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  const stats = await file.stat();
  if (!stats.isFile()) return void (await file.close());
  return {
    size: stats.size,
    async read(position, length) {
      const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, stats.size - position)));
      const { bytesRead } = await onDisk(`read ${path}`, () => file.read(bytes, 0, bytes.length, position));
      return bytes.subarray(0, bytesRead);
    },
    close: () => file.close(),
  };
}
