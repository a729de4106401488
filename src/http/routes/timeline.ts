// A run's timeline, as the console draws it.
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import type { RunTimeline } from "../../runner/types.ts";
import { type Paging, pageOf } from "./paging.ts";
import type { ContextPoint, RunOutline, TimelineView } from "./session-views.ts";

const CONTEXT_POINTS = 600;

export function timelineView(run: RunTimeline, paging: Paging): TimelineView {
  const [items, page] = pageOf(run.items, paging);
  const failures = run.items.flatMap(({ kind }, index) => (kind === "failure" ? index : []));
  return { run: outlineOf(run), items, ...page, context: contextOf(run), failures, timeMs: timeOf(run) };
}

export function outlineOf({ items, ...run }: RunTimeline): RunOutline {
  return { ...run, itemCount: items.length };
}

function timeOf({ items }: RunTimeline): TimelineView["timeMs"] {
  const timeMs: TimelineView["timeMs"] = {};
  // Whatever spans a resume was not at work while the run was down, and how long it worked before is unknown.
  let resumedAt = Infinity;
  for (const { kind, startedAt, endedAt } of items.toReversed()) {
    if (kind === "resume") resumedAt = startedAt;
    else if (endedAt <= resumedAt) timeMs[kind] = (timeMs[kind] ?? 0) + endedAt - startedAt;
  }
  return timeMs;
}

function contextOf({ items, steps }: RunTimeline): ContextPoint[] {
  const stepsPerPoint = Math.ceil(steps / CONTEXT_POINTS);
  const peaks = new Map<number, ContextPoint>();
  let spent = NO_USAGE;
  for (const [index, item] of items.entries()) {
    if ("usage" in item) spent = addUsage(spent, item.usage);
    if (item.kind !== "reply") continue;
    const { step, endedAt: at, contextTokens: tokens, contextWindow: window, usage } = item;
    const slot = Math.floor((step - 1) / stepsPerPoint);
    if (tokens < (peaks.get(slot)?.tokens ?? 0)) continue;
    peaks.set(slot, { step, item: index, at, tokens, window, cacheRead: usage.cacheRead, costUsd: spent.costUsd });
  }
  return [...peaks.values()];
}
