// The one projection of a journal: each run with what it tried, waited for and decided. Pure, and read entry by entry,
// so a reader that keeps it needs only what has been added since.
import { addUsage, NO_USAGE, unpricedTokens } from "../../core/usage.ts";
import type { Entry } from "../../store/entries.ts";
import { spentIn } from "./projection/attempts.ts";
import type { CallItems, Timeline } from "./projection/items.ts";
import { type RunPlace, RunReader, startOfRun } from "./projection/run-reader.ts";

export type { ContextPoint, RunTimeline, TimelineItem } from "./projection/items.ts";

/** How far a journal has been read. It is plain data, since a bookmark stores it. */
export interface TimelinePlace {
  timeline: Timeline;
  callItems: CallItems;
  last?: RunPlace;
}

export function startOfTimeline(): TimelinePlace {
  return { timeline: { runs: [], usage: NO_USAGE, unpricedTokens: 0, seeded: 0, damaged: [] }, callItems: new Map() };
}

export class TimelineReader {
  #last: RunReader | undefined;

  constructor(private readonly place: TimelinePlace) {
    this.#last = place.last && new RunReader(place.last, place.callItems);
  }

  read(entry: Entry): void {
    const { timeline, callItems } = this.place;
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
      this.place.last = startOfRun(entry);
      this.#last = new RunReader(this.place.last, callItems);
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
  const place = startOfTimeline();
  const reader = new TimelineReader(place);
  for (const entry of entries) reader.read(entry);
  return place.timeline;
}
