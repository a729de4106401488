// The kernel's locks on Node, through the binary of fs-native-extensions.

import { codeOf } from "../../core/errors.ts";
import { createRequire, dirname, fs, join } from "../../core/node.ts";
import { unlessMissing } from "./disk.ts";
import type { Lock, Locks } from "./locks.ts";

const PACKAGE = "fs-native-extensions";

interface Addon {
  /** Throws when the lock is taken. */
  tryLock(fd: number, offset: number, length: number, exclusive: boolean): void;
}

/** Loads the binary itself: the package's own loader would add more than 10 ms to every start. */
function loadAddon(): Addon {
  const { resolve } = createRequire(import.meta.url);
  // `resolve` takes a millisecond to read the package's `exports`, and only an install with no node_modules needs it.
  const places = (resolve.paths(PACKAGE) ?? []).map((modules) => join(modules, PACKAGE));
  const folder = places.find(fs.existsSync) ?? dirname(resolve(`${PACKAGE}/package.json`));
  const addon = { exports: {} as Addon };
  process.dlopen(addon, join(folder, "prebuilds", `${process.platform}-${process.arch}`, `${PACKAGE}.node`));
  return addon.exports;
}

/** Windows keeps readers out of a locked range, so there the lock is on one byte beyond any file's end. */
const [OFFSET, LENGTH] = process.platform === "win32" ? [2 ** 52, 1] : [0, 0];
const TAKEN = new Set(["EAGAIN", "EBUSY", "EACCES"]);
const ENDS_WITH_DESCRIPTOR: Lock = { isLost: () => false, release() {} };

/** `undefined` on Alpine. Throws where the binary does not load. */
export function addonLocks(): Locks | undefined {
  // It is built for glibc. Under musl it may load and then crash.
  if (fs.statSync("/etc/alpine-release", { throwIfNoEntry: false })) return undefined;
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
      const fd = unlessMissing(() => fs.openSync(path, "r"));
      if (fd === undefined) return false;
      try {
        return !gets(fd, false);
      } finally {
        fs.closeSync(fd);
      }
    },
  };
}
