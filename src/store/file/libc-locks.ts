// The kernel's locks on Bun and Deno, which lack parts of libuv that the binary for Node calls. These are the same
// system calls as the binary's, so that processes of all three exclude each other.
import { fs } from "../../core/node.ts";
import type { Locks } from "./locks.ts";

type Libc = Record<"open" | "close" | "fcntl" | "flock", (...args: (number | Uint8Array)[]) => number>;
type Dlopen = (library: string, signatures: object) => { symbols: Libc };
type Mode = "shared" | "exclusive" | "none";

interface System {
  library: string;
  closeOnExec: number;
  /** Does not wait. */
  setLock(libc: Libc, fd: number, mode: Mode): number;
}

const F_OFD_SETLK = 37;
const SYSTEMS: Partial<Record<NodeJS.Platform, System>> = {
  linux: {
    library: "libc.so.6",
    closeOnExec: 0x80000,
    setLock(libc, fd, mode) {
      // A `struct flock` whose range is all zeros covers the whole file.
      const flock = new Uint8Array(32);
      flock[0] = { shared: 0, exclusive: 1, none: 2 }[mode];
      return libc.fcntl(fd, F_OFD_SETLK, flock);
    },
  },
  darwin: {
    library: "libSystem.B.dylib",
    closeOnExec: 0x1000000,
    // LOCK_SH and LOCK_EX, each with LOCK_NB, and LOCK_UN.
    setLock: (libc, fd, mode) => libc.flock(fd, { shared: 5, exclusive: 6, none: 8 }[mode]),
  },
};

function loadLibc(library: string): Libc {
  const { Deno } = globalThis as { Deno?: { dlopen: Dlopen } };
  const { dlopen } = Deno ?? (process.getBuiltinModule("bun:ffi") as { dlopen: Dlopen });
  const bytes = Deno ? "buffer" : "ptr";
  const takes = (...types: string[]): object =>
    Deno ? { parameters: types, result: "i32" } : { args: types, returns: "i32" };
  return dlopen(library, {
    open: takes(bytes, "i32"),
    close: takes("i32"),
    fcntl: takes("i32", "i32", bytes),
    flock: takes("i32", "i32"),
  }).symbols;
}

/** `undefined` on other systems. Throws where the runtime may not call the C library. */
export function libcLocks(): Locks | undefined {
  const system = SYSTEMS[process.platform];
  if (!system) return undefined;
  const libc = loadLibc(system.library);

  // The lock gets a descriptor of its own, rather than rely on those of `node:fs` being the system's.
  const open = (path: string, flags: number): number =>
    libc.open(new TextEncoder().encode(`${path}\0`), flags | system.closeOnExec);

  return {
    tryLock(path) {
      const fd = open(path, fs.constants.O_RDWR);
      if (fd < 0) return undefined;
      if (system.setLock(libc, fd, "exclusive") === 0)
        return { isLost: () => false, release: () => void libc.close(fd) };
      // `errno` cannot be read reliably from here. Unlocking fails only where there are no locks at all.
      const hasLocks = system.setLock(libc, fd, "none") === 0;
      libc.close(fd);
      if (hasLocks) return undefined;
      throw new Error("its file system has no locks");
    },
    isLocked(path) {
      const fd = open(path, fs.constants.O_RDONLY);
      if (fd < 0) return false;
      const isTaken = system.setLock(libc, fd, "shared") !== 0;
      libc.close(fd);
      return isTaken;
    },
  };
}
