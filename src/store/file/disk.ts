// Small file operations, with the care that durability needs.

import { codeOf, KeelsonError, messageOf } from "../../core/errors.ts";
import { dirname, fs, util } from "../../core/node.ts";

export const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;

const FREE_SPACE = "The disk is full: free some space, then resume.";
const MOVE_STATE = "Check its permissions, or choose another state folder with --state-dir.";
const CURES: Record<string, string> = {
  ENOSPC: FREE_SPACE,
  EDQUOT: FREE_SPACE,
  EFBIG: "The file has reached the size limit of this process or disk: raise the limit, then resume.",
  EMFILE: "Too many files are open: raise the limit with `ulimit -n`, or run fewer sessions at once.",
  EACCES: MOVE_STATE,
  EPERM: MOVE_STATE,
  EROFS: MOVE_STATE,
  ENOTDIR: "A part of that path is a file: choose another state folder with --state-dir.",
  EISDIR: "A folder has that name: move it away.",
};

const PASSING = new Set(["ENOSPC", "EDQUOT", "EFBIG", "EMFILE", "ENFILE", "EIO"]);

/** Whether the same write may succeed later on the same descriptor. */
export function mayPass(error: unknown): boolean {
  return PASSING.has(codeOf(error) ?? "");
}

/** `action` completes "Could not …". */
export function diskError(action: string, error: unknown): KeelsonError {
  if (error instanceof KeelsonError) return error;
  const cure = CURES[codeOf(error) ?? ""] ?? "Check the disk that holds the state folder.";
  return new KeelsonError("store", `Could not ${action}: ${messageOf(error)}. ${cure}`, { cause: error });
}

export async function onDisk<T>(action: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw diskError(action, error);
  }
}

/** Opens a private file, making its folders when they are missing. */
export function openPrivate(path: string, flags: number | string): number {
  try {
    return fs.openSync(path, flags, PRIVATE_FILE);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    fs.mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_FOLDER });
    return fs.openSync(path, flags, PRIVATE_FILE);
  }
}

export function unlessMissing<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** A write may take only some of the bytes; the next one then says why. Returns how many were written. */
export function writeAll(fd: number, data: string | Uint8Array, position: number | null = null): number {
  // Text nearly always goes whole, and then needs no buffer.
  let done = typeof data === "string" ? fs.writeSync(fd, data, position) : 0;
  if (done === Buffer.byteLength(data)) return done;
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  while (done < bytes.length) {
    const written = fs.writeSync(fd, bytes, done, bytes.length - done, position === null ? null : position + done);
    if (written === 0) throw Object.assign(new Error("nothing could be written"), { code: "ENOSPC" });
    done += written;
  }
  return bytes.length;
}

const FILE_THREADS = Math.max(4, Number(process.env.UV_THREADPOOL_SIZE) || 0);
let flushing = 0;
const heldBack: (() => void)[] = [];

/** Flushes that would only queue for a thread are started together, which wakes fewer threads and shares the disk's work. */
export function syncData(fd: number): Promise<void> {
  return new Promise((resolve, reject) => {
    const start = (): void => {
      fs.fdatasync(fd, (error) => {
        if (--flushing < FILE_THREADS) for (const next of heldBack.splice(0)) next();
        if (error) reject(error);
        else resolve();
      });
      flushing += 1;
    };
    if (flushing < FILE_THREADS) start();
    else heldBack.push(start);
  });
}

const syncAll = util.promisify(fs.fsync);

/** Windows and some network file systems cannot flush a folder. */
const CANNOT_SYNC_FOLDERS = new Set(["EPERM", "EACCES", "EISDIR", "EINVAL", "ENOTSUP"]);

/** Makes the names in a folder durable. */
export async function syncFolder(path: string): Promise<void> {
  let fd: number | undefined;
  try {
    fd = fs.openSync(path, "r");
    await syncAll(fd);
  } catch (error) {
    if (!CANNOT_SYNC_FOLDERS.has(codeOf(error) ?? "")) throw error;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}
