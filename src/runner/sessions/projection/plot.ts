// A run's requests as the points of a plot. A long run's steps are thinned, keeping the peaks.
import { addUsage, NO_USAGE } from "../../../core/usage.ts";
import type { ContextPoint, Plot, RunTimeline } from "./items.ts";
import { isForStep, skippedIn } from "./queries.ts";

const MOST_POINTS = 600;

type Peak = Plot["peaks"][number];

/** Stretches double as the run grows, so the peaks of the longer ones are among those of the shorter. */
function stretchOf({ step }: Peak, { steps }: RunTimeline): number {
  const length = 2 ** Math.ceil(Math.log2(Math.max(1, steps / MOST_POINTS)));
  return Math.floor((step - 1) / length);
}

/** Keeps the fuller of two, or else the later, with what had been spent after both. */
function keepPeak<Key>(peaks: Map<Key, Peak>, key: Key, peak: Peak, excess: (a: Peak, b: Peak) => number): void {
  const other = peaks.get(key) ?? peak;
  const [kept, lost] = (excess(peak, other) || peak.item - other.item) >= 0 ? [peak, other] : [other, peak];
  if ((lost.costUsd ?? -1) > (kept.costUsd ?? -1)) kept.costUsd = lost.costUsd;
  peaks.set(key, kept);
}

/** Models are kept apart, since a refusal may yet show that the window of one is smaller. */
export function plotOf(run: RunTimeline): Plot {
  const peaks = new Map<string, Peak>();
  const windows = new Map<string, number>();
  function add(peak: Peak): void {
    windows.set(peak.model, Math.min(peak.window, windows.get(peak.model) ?? Infinity));
    keepPeak(peaks, `${stretchOf(peak, run)} ${peak.model}`, peak, (a, b) => a.tokens - b.tokens);
  }
  let spent = run.earlier?.plot?.spent ?? NO_USAGE;
  for (const peak of run.earlier?.plot?.peaks ?? []) add({ ...peak });
  for (const [index, item] of run.items.entries()) {
    if ("usage" in item) spent = addUsage(spent, item.usage);
    if (!isForStep(item)) continue;
    const { step, endedAt: at, contextTokens: tokens, contextWindow: window, usage, model } = item;
    const { costUsd } = spent;
    add({ step, item: skippedIn(run) + index, at, tokens, window, cacheRead: usage.cacheRead, costUsd, model });
  }
  for (const peak of peaks.values()) peak.window = windows.get(peak.model) ?? peak.window;
  return { peaks: [...peaks.values()], spent };
}

export function contextOf(run: RunTimeline): ContextPoint[] {
  const points = new Map<number, Peak>();
  for (const peak of plotOf(run).peaks) {
    keepPeak(points, stretchOf(peak, run), peak, (a, b) => a.tokens * b.window - b.tokens * a.window);
  }
  return [...points.values()].map(({ model, ...point }) => point);
}
