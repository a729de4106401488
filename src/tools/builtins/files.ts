import { randomBytes } from "node:crypto";
import { constants, type Stats } from "node:fs";
import { access, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { OutputReader } from "../../store/types.ts";

/** Opening a pipe can block for ever, and opening a device can act on it. */
export function assertRegularFile(stats: Stats, path: string): void {
  if (stats.isDirectory()) throw new Error(`${path} is a folder. Give the path of a file.`);
  if (!stats.isFile()) throw new Error(`${path} is a pipe, a socket or a device, not a regular file.`);
}

/** A file behind the same interface as a saved output. */
export async function openFile(realPath: string, size: number): Promise<OutputReader> {
  // The flags matter only if the file was swapped for a link or a pipe after it was checked.
  const handle = await open(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  return {
    size,
    async read(position, length) {
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
      return buffer.subarray(0, bytesRead);
    },
    close: () => handle.close(),
  };
}

export async function readStart(realPath: string, length: number): Promise<Uint8Array> {
  const file = await openFile(realPath, length);
  return file.read(0, length).finally(file.close);
}

/** A reader, or a crash, finds all of the old content or all of the new. `old` gives the mode and owner to keep. */
export async function replaceFile(realPath: string, bytes: Uint8Array, old: Stats | undefined): Promise<void> {
  const folder = dirname(realPath);
  // A rename would replace a read-only file without complaint.
  if (old) await access(realPath, constants.W_OK);
  else await mkdir(folder, { recursive: true });

  const draft = join(folder, `.keelson-${randomBytes(6).toString("hex")}.tmp`);
  const handle = await open(draft, "wx", old ? 0o600 : 0o666);
  try {
    await handle.writeFile(bytes);
    if (old) {
      await handle.chown(old.uid, old.gid).catch(unsupported);
      await handle.chmod(old.mode & 0o7777).catch(unsupported);
    }
    await handle.sync();
    await handle.close();
    await rename(draft, realPath);
  } catch (error) {
    await handle.close();
    await rm(draft, { force: true });
    throw error;
  }
  await open(folder, "r")
    .then((entries) => entries.sync().finally(() => entries.close()))
    .catch(unsupported);
}

/** Owners, modes and flushing a folder are not open to every user on every file system. */
function unsupported(): void {}
