// Exclusive use of a file, among processes and within one.

import type { Stats } from "node:fs";
import { delay, fs, IS_NODE } from "../../core/node.ts";
import type { Waiting } from "../mutex.ts";
import { addonLocks } from "./addon-locks.ts";
import { claimLocks, isClaimed } from "./claims.ts";
import { openPrivate } from "./disk.ts";
import { libcLocks } from "./libc-locks.ts";
import type { Lock, Locks } from "./locks.ts";

export type { Locks };

export interface HeldFile {
  readonly fd: number;
  /** As of the moment it was locked. */
  readonly stats: Stats;
  isLost(): boolean;
  release(): void;
}

const POLL_MS = 15;

/** Opens or creates the file and locks it, unless someone else holds it. */
function tryHold(path: string, locks: Locks = systemLocks()): HeldFile | undefined {
  const fd = openPrivate(path, fs.constants.O_RDWR | fs.constants.O_CREAT);
  let lock: Lock | undefined;
  const release = (): void => {
    fs.closeSync(fd);
    lock?.release();
  };
  try {
    lock = locks.tryLock(path, fd);
    const stats = lock && fs.fstatSync(fd);
    // The last holder may have removed or replaced the file between our opening and locking it.
    if (stats && stats.ino === fs.statSync(path, { throwIfNoEntry: false })?.ino) {
      return { fd, stats, release, isLost: () => lock?.isLost() || fs.fstatSync(fd).nlink === 0 };
    }
  } catch (error) {
    release();
    throw error;
  }
  release();
  return undefined;
}

/** Polls, since a blocking wait could not be aborted and would take up a thread. */
export async function hold(path: string, { signal, onBusy }: Waiting, locks?: Locks): Promise<HeldFile> {
  for (let tries = 1; ; tries++) {
    signal?.throwIfAborted();
    const file = tryHold(path, locks);
    if (file) return file;
    // One miss may be no more than a listing that is looking at the lock.
    if (tries === 2) onBusy?.();
    await delay(POLL_MS * (0.5 + Math.random()));
  }
}

let chosen: Locks | undefined;

/** The kernel's locks where they can be reached, else claim files. */
export function systemLocks(): Locks {
  if (!chosen) {
    const kernel = kernelLocks();
    chosen = kernel ? respectingClaims(kernel) : claimLocks();
  }
  return chosen;
}

function kernelLocks(): Locks | undefined {
  try {
    return IS_NODE ? addonLocks() : libcLocks();
  } catch {
    return undefined;
  }
}

/** Each kind takes its own lock before it looks for the other's, so two that arrive together cannot both win. */
function respectingClaims(kernel: Locks): Locks {
  return {
    isLocked: (path) => kernel.isLocked(path) || isClaimed(path),
    tryLock(path, fd) {
      const lock = kernel.tryLock(path, fd);
      if (!lock || !isClaimed(path)) return lock;
      lock.release();
      return undefined;
    },
  };
}
