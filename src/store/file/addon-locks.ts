// The kernel's locks on Node, through the binary of fs-native-extensions.
import { closeSync, openSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { codeOf } from "../../core/errors.ts";
import { unlessMissing } from "./disk.ts";
import type { Lock, Locks } from "./locks.ts";

interface Addon {
  /** Throws when the lock is taken. */
  tryLock(fd: number, offset: number, length: number, exclusive: boolean): void;
}

/** Loads the binary itself: the package's own loader would add more than 10 ms to every start. */
function loadAddon(): Addon {
  const folder = dirname(createRequire(import.meta.url).resolve("fs-native-extensions/package.json"));
  const addon = { exports: {} as Addon };
  process.dlopen(addon, join(folder, "prebuilds", `${process.platform}-${process.arch}`, "fs-native-extensions.node"));
  return addon.exports;
}

/** Windows keeps readers out of a locked range, so there the lock is on one byte beyond any file's end. */
const [OFFSET, LENGTH] = process.platform === "win32" ? [2 ** 52, 1] : [0, 0];
const TAKEN = new Set(["EAGAIN", "EBUSY", "EACCES"]);
const ENDS_WITH_DESCRIPTOR: Lock = { isLost: () => false, release() {} };

/** `undefined` on Alpine. Throws where the binary does not load. */
export function addonLocks(): Locks | undefined {
  // It is built for glibc. Under musl it may load and then crash.
  if (statSync("/etc/alpine-release", { throwIfNoEntry: false })) return undefined;
  const addon = loadAddon();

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
