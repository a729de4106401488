import { type FSWatcher, watch } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";

/** The kernel drops events silently once 16,384 are queued. */
const MOST_EVENTS = 16_000;
/** Writes from other machines raise no event, so a watch is trusted for this long and no more. */
const LIFE_MS = 60_000;

/** Which files of a folder have changed, for a reader that would otherwise look at each of them every time. */
export class FolderWatch {
  readonly #changed = new Set<string>();
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #events = 0;

  constructor(private readonly folder: string) {}

  /** Only Linux queues an event before the write returns. */
  start(): void {
    this.stop();
    if (process.platform !== "linux") return;
    try {
      this.#watcher = watch(this.folder, { persistent: false }, (_, name) => {
        if (name === null || ++this.#events > MOST_EVENTS) this.stop();
        else this.#changed.add(name);
      }).on("error", () => this.stop());
      this.#timer = setTimeout(() => this.stop(), LIFE_MS).unref();
    } catch {
      // With no watch to be had, the reader looks at every file.
    }
  }

  /** The names since the last call. Undefined when that is not known. */
  async take(): Promise<string[] | undefined> {
    // Two turns, so that the event loop has polled in between whichever phase it was in.
    if (this.#watcher) await breathe().then(() => breathe());
    if (!this.#watcher) return undefined;
    const names = [...this.#changed];
    this.#changed.clear();
    this.#events = 0;
    return names;
  }

  stop(): void {
    this.#watcher?.close();
    clearTimeout(this.#timer);
    this.#watcher = undefined;
    this.#changed.clear();
    this.#events = 0;
  }
}
