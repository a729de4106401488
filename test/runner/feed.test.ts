import { expect, test } from "vitest";
import { EventFeed } from "../../src/scheduler/stored/feed.ts";

const delta = (runId: string, seq: number) => ({ type: "text.delta" as const, text: "x".repeat(840), runId, seq });

test("the feed stays within its limits, giving up ended runs first", () => {
  const feed = new EventFeed({ runBytes: 50_000, totalBytes: 100_000 });
  for (let id = 1; id <= 40; id++) feed.hear(delta("ended", id));
  feed.hear("ended");
  for (let id = 1; id <= 30; id++) feed.hear(delta("small", id));
  for (let id = 1; id <= 1000; id++) {
    feed.hear(delta("large", id));
    expect(feed.bytes).toBeLessThanOrEqual(100_000);
  }
  expect(feed.read("ended", 0).events).toEqual([]);
  expect(feed.read("small", 0)).toMatchObject({ missed: false, events: { length: 30 } });
  expect(feed.read("large", 0).missed).toBe(true);
  expect(feed.read("large", 999)).toEqual({ missed: false, events: [delta("large", 1000)] });
});
