// A run's items, and whose each moment of the run is.
import type { ItemBody, ItemOf, RunTimeline, TimelineItem, TimeUse } from "./items.ts";
import { setText } from "./texts.ts";

function timeUseOf(item: TimelineItem): TimeUse {
  if (item.kind === "spend") return item.error || item.purpose === "aborted" ? "failure" : "compaction";
  const uses: readonly string[] = ["reply", "failure", "wait", "tool", "approval", "compaction"];
  return uses.includes(item.kind) ? (item.kind as TimeUse) : "other";
}

export type Span = [from: number, to: number];

/** Each moment goes to one item, is shared among calls that run together, or stays `other`. */
export class Rows {
  constructor(
    private readonly run: RunTimeline,
    /** What nothing has had yet. An attempt is recorded at its end, and only then says when it began. */
    private readonly unclaimed: Span[],
  ) {}

  add<const Body extends ItemBody>(body: Body, text?: string): ItemOf<Body["kind"]> {
    const { endedAt, items } = this.run;
    const item: TimelineItem = Object.assign(body as ItemBody, { startedAt: endedAt, endedAt, ownMs: 0 });
    if ("text" in item && text) setText(item, text);
    items.push(item);
    return item as ItemOf<Body["kind"]>;
  }

  /** For what began at `startedAt` and has just ended. */
  addSince<const Body extends ItemBody>(startedAt: number, body: Body, text?: string): ItemOf<Body["kind"]> {
    const item: TimelineItem = this.add(body, text);
    item.startedAt = startedAt;
    for (let span = this.unclaimed.at(-1); span && span[1] > startedAt; span = this.unclaimed.at(-1)) {
      const from = Math.max(span[0], startedAt);
      this.#credit(item, span[1] - from);
      this.#count("other", from - span[1]);
      if (from === span[0]) this.unclaimed.pop();
      else span[1] = from;
    }
    return item as ItemOf<Body["kind"]>;
  }

  /** Moves the run on to `at`, with `owners` at work meanwhile. */
  pass(at: number, owners: readonly TimelineItem[]): void {
    const from = this.run.endedAt;
    if (at <= from) return;
    this.run.endedAt = at;
    this.run.durationMs += at - from;
    let left = at - from;
    for (const [index, owner] of owners.entries()) {
      const share = Math.ceil(left / (owners.length - index));
      this.#credit(owner, share);
      owner.endedAt = Math.max(owner.endedAt, at);
      left -= share;
    }
    if (owners.length > 0) return;
    this.#count("other", left);
    this.unclaimed.push([from, at]);
  }

  /** Moves on to `at` over time in which no process had the run, and says how long that was. */
  skip(at: number): number {
    const awayMs = Math.max(0, at - this.run.endedAt);
    this.run.endedAt = at;
    this.settle();
    return awayMs;
  }

  /** Nothing that is still to come began before now. */
  settle(): void {
    this.unclaimed.length = 0;
  }

  #credit(item: TimelineItem, ms: number): void {
    item.ownMs += ms;
    this.#count(timeUseOf(item), ms);
  }

  #count(use: TimeUse, ms: number): void {
    this.run.timeMs[use] = (this.run.timeMs[use] ?? 0) + ms;
  }
}
