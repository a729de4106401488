/** Entered text that waits for its reader. `undefined` is the end of the input. */
export class Entries {
  readonly #waiting: (string | undefined)[] = [];
  #wake: (() => void) | undefined;

  add(entry: string | undefined): void {
    this.#waiting.push(entry);
    this.#wake?.();
  }

  /** Takes nothing once `signal` has aborted. */
  async next(signal?: AbortSignal): Promise<string | undefined> {
    const wake = (): void => this.#wake?.();
    signal?.addEventListener("abort", wake);
    while (this.#waiting.length === 0 && !signal?.aborted) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    signal?.removeEventListener("abort", wake);
    // The end stays, for every later reader.
    return signal?.aborted || this.#waiting[0] === undefined ? undefined : this.#waiting.shift();
  }
}
