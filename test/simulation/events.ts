import type { RunEvent } from "../../src/core/events.ts";
import { IDLE_MS } from "./providers.ts";
import type { World } from "./world.ts";

interface Watched {
  seq: number;
  inAttempt: boolean;
  inCompaction: boolean;
  attemptAt?: number;
}

/** Checks the order of one process's events, run by run. */
export class EventWatcher {
  readonly #open = new Map<string, Watched>();

  constructor(private readonly world: World) {}

  hear(event: RunEvent): void {
    const { world } = this;
    if (!event.type.endsWith(".delta")) world.log("event", () => event);
    const known = this.#open.get(event.runId);
    // Only the first event of a start or a resume may come while the run stands ended.
    world.check(
      known ? event.seq === known.seq + 1 : event.seq <= 1,
      `${event.type} came out of order, or after run.end`,
    );
    const run = known ?? { seq: 0, inAttempt: false, inCompaction: false };
    run.seq = event.seq;
    this.#open.set(event.runId, run);

    switch (event.type) {
      case "attempt.start":
      case "attempt.end":
      case "attempt.discarded":
        world.check(run.inAttempt !== (event.type === "attempt.start"), "attempt events are not in pairs");
        run.inAttempt = !run.inAttempt;
        if (event.type === "attempt.start") run.attemptAt = world.clock.now();
        else this.#checkPatience(world.clock.now() - (run.attemptAt ?? 0), "reason" in event && event.reason);
        return;
      case "text.delta":
      case "reasoning.delta":
        world.check(run.inAttempt, "a delta came outside an attempt");
        return;
      case "compaction.start":
        run.inCompaction = true;
        return;
      case "compaction.end":
        run.inCompaction = false;
        return void world.seen.add(`compaction by ${event.method}`);
      case "recovery":
        world.check(!event.message.includes("secret-key"), "an event holds a key");
        return void world.seen.add(`recovery from ${event.reason}`).add(`remedy ${event.action}`);
      case "run.end":
        this.#open.delete(event.runId);
        world.check(!run.inAttempt, "a run ended inside an attempt");
        world.check(!run.inCompaction || event.result.reason === "store_error", "a run ended inside a compaction");
        world.check(event.result.reason !== "internal_error", `${event.result.message}`);
    }
  }

  #checkPatience(tookMs: number, reason: string | false): void {
    this.world.check(tookMs < 2 * IDLE_MS, "a silent stream was not given up in time");
    this.world.check(reason !== "idle_timeout" || tookMs >= IDLE_MS, "a stream was given up too soon");
  }

  checkAllEnded(): void {
    this.world.check(this.#open.size === 0, "a run emitted no run.end");
  }
}
