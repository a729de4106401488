import type { OpenOptions } from "./types.ts";

export type Waiting = Pick<OpenOptions, "signal" | "onBusy">;

/** One holder for each name within this process, in order of arrival. */
export class NamedMutex {
  /** A name is present while it is held, with those who wait for it. */
  readonly #waiters = new Map<string, Set<() => void>>();

  isTaken(name: string): boolean {
    return this.#waiters.has(name);
  }

  /** Resolves when the caller holds the name, which it does until `release`. */
  async take(name: string, { signal, onBusy }: Waiting = {}): Promise<void> {
    signal?.throwIfAborted();
    const waiters = this.#waiters.get(name);
    if (!waiters) return void this.#waiters.set(name, new Set());
    onBusy?.();
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const giveUp = (): void => {
        waiters.delete(wake);
        reject(signal?.reason);
      };
      const wake = (): void => {
        signal?.removeEventListener("abort", giveUp);
        waiters.delete(wake);
        resolve();
      };
      waiters.add(wake);
      signal?.addEventListener("abort", giveUp, { once: true });
    });
  }

  async during<T>(name: string, work: () => Promise<T>): Promise<T> {
    await this.take(name);
    try {
      return await work();
    } finally {
      this.release(name);
    }
  }

  release(name: string): void {
    const [next] = this.#waiters.get(name) ?? [];
    if (next) next();
    else this.#waiters.delete(name);
  }
}

/** For a wait in several stages: `onBusy` is heard once at most. */
export function busyOnce({ signal, onBusy }: Waiting): Waiting {
  let told = false;
  return {
    signal,
    onBusy() {
      if (!told) onBusy?.();
      told = true;
    },
  };
}
