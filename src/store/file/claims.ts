// Locks without a native binary. A contender puts a claim in `FILE.lock/`, and holds the file if no other claim there
// is alive. Two that arrive together both withdraw and try again, so there is no race to take over a stale lock.

import { codeOf } from "../../core/errors.ts";
import { fingerprint } from "../../core/hash.ts";
import { dirname, fs, hostname, join } from "../../core/node.ts";
import { openPrivate, unlessMissing } from "./disk.ts";
import type { Locks } from "./locks.ts";

/** A process in another container cannot be seen, so it keeps its claim fresh instead. */
const REFRESH_MS = 2_000;
const STALE_MS = 15_000;

let ownSpace: string | undefined;

/** Names the processes whose ids mean the same as ours. */
function pidSpace(): string {
  ownSpace ??= fingerprint(hostname() + (orUndefined(() => fs.readlinkSync("/proc/self/ns/pid")) ?? ""), 12);
  return ownSpace;
}

function isAlive(folder: string, claim: string): boolean {
  const [space, pid, start] = claim.split(".");
  if (space === pidSpace()) return startOf(Number(pid)) === start;
  const refreshed = fs.statSync(join(folder, claim), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - refreshed < STALE_MS;
}

export function isClaimed(path: string): boolean {
  const folder = `${path}.lock`;
  return fs.existsSync(folder) && claimsIn(folder).some((claim) => isAlive(folder, claim));
}

/** Only Linux lists its locks. The device is not compared, since `stat` may report another on overlayfs and btrfs. */
function hasKernelLock(path: string): boolean {
  const inode = fs.statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
  const locks = orUndefined(() => fs.readFileSync("/proc/locks", "utf8")) ?? "";
  return new RegExp(`OFDLCK +ADVISORY +WRITE .*:${inode} 0 EOF`).test(locks);
}

export function claimLocks(): Locks {
  const me = `${pidSpace()}.${process.pid}.${startOf(process.pid)}`;
  return {
    isLocked: (path) => isClaimed(path) || hasKernelLock(path),
    tryLock(path) {
      const folder = `${path}.lock`;
      const mine = `${me}.${crypto.randomUUID()}`;
      const claim = join(folder, mine);
      // The folder goes with its last claim, perhaps at this very moment.
      const fd = unlessMissing(() => openPrivate(claim, "wx"));
      if (fd === undefined) return undefined;
      fs.closeSync(fd);
      for (const other of claimsIn(folder)) {
        if (other === mine) continue;
        if (isAlive(folder, other)) return withdraw(claim);
        fs.rmSync(join(folder, other), { force: true });
      }
      if (hasKernelLock(path)) return withdraw(claim);
      const refresh = setInterval(() => fs.utimes(claim, new Date(), new Date(), () => {}), REFRESH_MS).unref();
      return {
        isLost: () => !fs.existsSync(claim),
        release() {
          clearInterval(refresh);
          withdraw(claim);
        },
      };
    },
  };
}

function claimsIn(folder: string): string[] {
  return unlessMissing(() => fs.readdirSync(folder)) ?? [];
}

function withdraw(claim: string): undefined {
  fs.rmSync(claim, { force: true });
  orUndefined(() => fs.rmdirSync(dirname(claim)));
}

/** Tells a process from a later one with the same id where the system allows it. `undefined` once it has ended. */
function startOf(pid: number): string | undefined {
  const stat = orUndefined(() => fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  if (stat !== undefined) {
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : fields[19];
  }
  try {
    process.kill(pid, 0);
    return "0";
  } catch (error) {
    return codeOf(error) === "EPERM" ? "0" : undefined;
  }
}

function orUndefined<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
