// Where things go on an axis. Pure.
import type { TimelineItem } from "../../../src/runner/sessions/timeline.ts";

/** Round marks from 0 up to `most`, about `wanted` of them. */
export function ticksTo(most: number, wanted: number): number[] {
  const rough = Math.max(1, most / wanted);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
}

export interface TimeScale {
  spanMs: number;
  ticks: number[];
  /** From 0 to 1. */
  shareAt(time: number): number;
}

/** The time after a run stopped is left out, or a pause overnight would leave nothing else to see. */
export function timeScaleOf(items: readonly TimelineItem[]): TimeScale {
  const start = Math.min(...items.map((item) => item.startedAt));
  const end = Math.max(...items.map((item) => item.endedAt));
  const gaps = items.flatMap((item, index) => {
    const [before, to] = [items[index - 1], item.startedAt];
    if (item.kind === "resume") return { from: Math.max(start, to - item.awayMs), to };
    return before?.kind === "end" ? { from: before.endedAt, to } : [];
  });
  const activeMs = (time: number): number =>
    gaps.reduce((ms, { from, to }) => ms - Math.max(0, Math.min(time, to) - from), time - start);
  const spanMs = Math.max(1, activeMs(end));
  const unit = spanMs > 4 * 60_000 ? 60_000 : 1;
  return {
    spanMs,
    ticks: ticksTo(spanMs / unit, 6).map((tick) => tick * unit),
    shareAt: (time) => Math.min(1, Math.max(0, activeMs(time) / spanMs)),
  };
}

export const inPercent = (share: number): string => `${(share * 100).toFixed(2)}%`;
