import { isLive } from "./colour.ts";
import { openScreen } from "./open-screen.ts";
import { Progress, type ProgressOptions } from "./progress.ts";

/** Enough for the first request to be on its way. */
const HEAD_START_MS = 50;

/** A run's `Progress`. What draws on a terminal is slow to load, so it loads while the model is being waited for. */
export class Display {
  readonly #options: ProgressOptions;
  readonly #backlog: ((progress: Progress) => void)[] = [];
  #progress: Progress | undefined;
  #opening: Promise<Progress> | undefined;

  constructor(options: ProgressOptions) {
    this.#options = options;
    if (!isLive("stdout") && !isLive("stderr")) void this.ready();
  }

  /** Steps are taken in order: at once, or as soon as the screen is open. */
  show(step: (progress: Progress) => void): void {
    if (this.#progress) step(this.#progress);
    else if (this.#backlog.push(step) === 1) setTimeout(() => this.ready(), HEAD_START_MS).unref();
  }

  ready(): Promise<Progress> {
    this.#opening ??= openScreen().then((screen) => {
      const progress = new Progress(screen, this.#options);
      this.#progress = progress;
      for (const step of this.#backlog.splice(0)) step(progress);
      return progress;
    });
    return this.#opening;
  }
}
