export interface Lock {
  isLost(): boolean;
  /** Called after the file's descriptor is closed. */
  release(): void;
}

/** A way to lock files. */
export interface Locks {
  tryLock(path: string, fd: number): Lock | undefined;
  isLocked(path: string): boolean;
}
