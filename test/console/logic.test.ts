import fc from "fast-check";
import { expect, test } from "vitest";
import { splitHidden } from "../../src/core/hidden.ts";
import { applyEvent, NOTHING_LIVE } from "../../web/src/data/live.ts";
import { dollars, duration, percent } from "../../web/src/format.ts";
import { timeScaleOf } from "../../web/src/timeline/scale.ts";

const start = (step) => ({ type: "attempt.start", step, model: "m" });
const delta = (text) => ({ type: "text.delta", text });
const draftsAfter = (...events) =>
  events
    .reduce((live, event) => applyEvent(live, { runId: "r", ...event }), NOTHING_LIVE)
    .drafts.map(({ text }) => text);

test("only text that will stand is kept", () => {
  const whole = [start(1), delta("o"), delta("ne"), { type: "attempt.end" }];
  expect(draftsAfter(...whole, start(2), delta("two"))).toEqual(["one", "two"]);
  expect(draftsAfter(...whole, start(2), delta("two"), { type: "attempt.discarded" })).toEqual(["one"]);
  expect(draftsAfter(start(1), delta("cut by a crash"), { type: "run.start" })).toEqual([]);
  expect(draftsAfter(...whole, { type: "run.start" }, start(1), delta("again"))).toEqual(["again"]);
  expect(draftsAfter(...whole, { type: "run.start", runId: "another" })).toEqual([]);
});

test("spelling out hidden characters loses nothing and leaves none behind", () => {
  const unit = fc.oneof(
    fc.string({ unit: "binary", maxLength: 2 }),
    fc.constantFrom(..."\0\r\x1b\u202e\u2066\u200d\ufe0f\u3164\u00a0"),
  );
  const holds = (text) => {
    const parts = splitHidden(text);
    expect(parts.join("")).toBe(text);
    expect(parts.filter((_, i) => i % 2 === 0).join("")).not.toMatch(
      /[\0\r\u00a0\u3164\p{Bidi_Control}\p{Join_Control}\p{Variation_Selector}]/u,
    );
  };
  fc.assert(fc.property(fc.string({ unit }), holds), { seed: 1 });
  expect(splitHidden("ls\t-l é 日本\n")).toHaveLength(1);
});

test("a night's wait for approval takes no room in the waterfall", () => {
  const night = 8 * 3600_000;
  const item = (kind, startedAt, endedAt = startedAt) => ({ kind, startedAt, endedAt });
  const scale = timeScaleOf([
    item("reply", 0, 1000),
    item("approval", 1000, night),
    item("end", 1000),
    { ...item("resume", night), awayMs: night - 1000 },
    item("tool", night, night + 3000),
  ]);
  expect([scale.spanMs, scale.shareAt(1000), scale.shareAt(night)]).toEqual([4000, 0.25, 0.25]);
  expect(scale.ticks).toEqual([0, 1000, 2000, 3000, 4000]);
});

test("figures round without lying", () => {
  expect([999.6, 59_960, 61_000, 3_600_000, 90_000_000].map(duration)).toEqual([
    "1 s",
    "1 min",
    "1 min 1 s",
    "1 h",
    "1 d 1 h",
  ]);
  expect([0, 0.00001, 0.0123, 12.3].map(dollars)).toEqual(["$0.00", "<$0.0001", "$0.0123", "$12.30"]);
  expect([0, 0.0001, 0.999, 1, 1.085].map(percent)).toEqual(["0%", "<0.1%", "99%", "100%", "108%"]);
});

test("the axis leaves out the days between a run's end and a compaction", () => {
  const spans = [
    ["reply", 0, 900],
    ["end", 900, 900],
    ["compaction", 9e8, 9e8 + 100],
  ];
  expect(timeScaleOf(spans.map(([kind, startedAt, endedAt]) => ({ kind, startedAt, endedAt }))).spanMs).toBe(1000);
});
