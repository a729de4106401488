import { Refusal } from "../core/refusal.ts";
import type { Runner } from "../runner/runner.ts";
import type { QueueLimit } from "../runner/stored-types.ts";

/** Whether there is room for new work. Stored runs and the others share `gateway.maxQueuedRuns`. */
export class Capacity {
  readonly #runner: Runner;
  readonly #draining: AbortSignal | undefined;
  #unstored = 0;

  constructor(runner: Runner, draining: AbortSignal | undefined) {
    this.#runner = runner;
    this.#draining = draining;
  }

  get isDraining(): boolean {
    return this.#draining?.aborted === true;
  }

  /** The limit that a stored run must keep to. */
  limit(): Required<QueueLimit> {
    if (this.isDraining) throw new Refusal("draining", "The gateway is shutting down. Send the request again shortly.");
    return { maxQueued: Math.max(0, this.#runner.settings.gateway.maxQueuedRuns - this.#unstored) };
  }

  /** Holds a place for a run that is not stored. Such a run needs no store, so one that is away does not stop it. */
  async hold<Result>(run: () => Promise<Result>): Promise<Result> {
    const { queued = 0, running = 0 } = (await this.#runner.runs.depth().catch(() => undefined)) ?? {};
    if (queued + running >= this.limit().maxQueued) {
      throw new Refusal("queue_full", "Too many runs are waiting or running already (gateway.maxQueuedRuns).");
    }
    this.#unstored++;
    try {
      return await run();
    } finally {
      this.#unstored--;
    }
  }

  /** `undefined` when the store cannot be reached. */
  async depth(): Promise<{ queued: number; running: number } | undefined> {
    const stored = await this.#runner.runs.depth().catch(() => undefined);
    return stored && { queued: stored.queued, running: stored.running + this.#unstored };
  }
}
