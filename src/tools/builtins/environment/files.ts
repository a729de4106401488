import { randomBytes } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from "node:fs";
import { access, mkdir, open, readlink, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf } from "../../../core/errors.ts";

const MOST_LINKS = 40;

export function statIfThere(path: string): Promise<Stats | undefined> {
  return stat(path).catch((error) => (codeOf(error) === "ENOENT" ? undefined : Promise.reject(error)));
}

/** `realpath`, also for a file that does not exist yet and for a link to one. */
export async function followLinks(path: string, linksFollowed = 0): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path || linksFollowed > MOST_LINKS) throw error;
  }
  const folder = await followLinks(dirname(path), linksFollowed);
  const entry = join(folder, basename(path));
  const link = await readlink(entry).catch(() => undefined);
  return link === undefined ? entry : followLinks(resolve(folder, link), linksFollowed + 1);
}

/** Synchronous, because four trips through the thread pool for each file make a search several times slower. */
export function readPart(realPath: string, position: number, length: number): Uint8Array {
  // The flags matter only if the file was swapped for a link or a pipe after it was checked.
  const fd = openSync(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, fstatSync(fd).size - position)));
    return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, position));
  } finally {
    closeSync(fd);
  }
}

/** A reader, or a crash, finds all of the old content or all of the new. The mode and the owner are kept. */
export async function replaceFile(realPath: string, bytes: Uint8Array): Promise<void> {
  const old = await statIfThere(realPath);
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
