// The one projection of a journal: each run with what it tried, waited for and decided. Pure, and read entry by entry,
// so a reader that keeps it needs only what has been added since.
import { addUsage, NO_USAGE, unpricedTokens } from "../../core/usage.ts";
import type { Entry } from "../../store/entries.ts";
import { spentIn } from "./projection/attempts.ts";
import type { Timeline } from "./projection/items.ts";
import { RunReader } from "./projection/run-reader.ts";

export type { RunTimeline, TimelineItem } from "./projection/items.ts";

export class TimelineReader {
  readonly timeline: Timeline = { runs: [], usage: NO_USAGE, unpricedTokens: 0, seeded: 0, damaged: [] };
  #last: RunReader | undefined;

  read(entry: Entry): void {
    const { timeline } = this;
    const usage = spentIn(entry);
    if (usage) {
      timeline.usage = addUsage(timeline.usage, usage);
      timeline.unpricedTokens += unpricedTokens(usage);
    }
    if (entry.type === "checkpoint") return;
    if (entry.type === "damaged") {
      timeline.damaged.push(entry.message);
    } else if (entry.type === "run.start") {
      this.#last?.leave();
      this.#last = new RunReader(entry);
      timeline.runs.push(this.#last.run);
    } else if (entry.type === "message" && this.#last?.run.status !== "open") {
      timeline.seeded++;
    } else if (entry.type === "steer.deliver" && this.#last?.run.status !== "open") {
      // The next run takes the messages, which is nothing that this one did.
    } else {
      this.#last?.read(entry);
    }
  }
}

export function timelineOf(entries: readonly Entry[]): Timeline {
  const reader = new TimelineReader();
  for (const entry of entries) reader.read(entry);
  return reader.timeline;
}
