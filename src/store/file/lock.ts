// Exclusive use of a file, among processes and within one.
import { closeSync, constants, fstatSync, openSync, type Stats, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf } from "../../core/errors.ts";
import type { Waiting } from "../turns.ts";
import { claimLocks } from "./claims.ts";
import { openPrivate, unlessMissing } from "./disk.ts";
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
  const fd = openPrivate(path, constants.O_RDWR | constants.O_CREAT);
  let lock: Lock | undefined;
  const release = (): void => {
    closeSync(fd);
    lock?.release();
  };
  try {
    lock = locks.tryLock(path, fd);
    const stats = lock && fstatSync(fd);
    // The last holder may have removed or replaced the file between our opening and locking it.
    if (stats && stats.ino === statSync(path, { throwIfNoEntry: false })?.ino) {
      return { fd, stats, release, isLost: () => lock?.isLost() || fstatSync(fd).nlink === 0 };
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

interface Addon {
  /** Throws when the lock is taken. */
  tryLock(fd: number, offset: number, length: number, exclusive: boolean): void;
}

let chosen: Locks | undefined;

/** The kernel's locks where their binary loads, else claim files. */
export function systemLocks(): Locks {
  if (!chosen) {
    const addon = loadAddon();
    chosen = addon ? kernelLocks(addon) : claimLocks();
  }
  return chosen;
}

/** Loads the binary itself: the package's own loader would add more than 10 ms to every start. */
function loadAddon(): Addon | undefined {
  try {
    const folder = dirname(createRequire(import.meta.url).resolve("fs-native-extensions/package.json"));
    // It is built for glibc. Under musl it may load and then crash.
    if (statSync("/etc/alpine-release", { throwIfNoEntry: false })) return undefined;
    const addon = { exports: {} as Addon };
    process.dlopen(
      addon,
      join(folder, "prebuilds", `${process.platform}-${process.arch}`, "fs-native-extensions.node"),
    );
    return addon.exports;
  } catch {
    return undefined;
  }
}

/** Windows keeps readers out of a locked range, so there the lock is on one byte beyond any file's end. */
const [OFFSET, LENGTH] = process.platform === "win32" ? [2 ** 52, 1] : [0, 0];
const TAKEN = new Set(["EAGAIN", "EBUSY", "EACCES"]);
const ENDS_WITH_DESCRIPTOR: Lock = { isLost: () => false, release() {} };

function kernelLocks(addon: Addon): Locks {
  function gets(fd: number, exclusive: boolean): boolean {
    try {
      addon.tryLock(fd, OFFSET, LENGTH, exclusive);
      return true;
    } catch (error) {
      if (TAKEN.has(codeOf(error) ?? "")) return false;
      throw error;
    }
  }
  return {
    tryLock: (_path, fd) => (gets(fd, true) ? ENDS_WITH_DESCRIPTOR : undefined),
    isLocked(path) {
      const fd = unlessMissing(() => openSync(path, "r"));
      if (fd === undefined) return false;
      try {
        return !gets(fd, false);
      } finally {
        closeSync(fd);
      }
    },
  };
}
