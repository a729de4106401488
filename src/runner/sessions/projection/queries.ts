// Questions that readers ask of a run's timeline.
import { callsOf, type Message } from "../../../core/messages.ts";
import { wordsIn } from "../../../store/search.ts";
import type { ItemOf, RunTimeline, TimelineItem, ToolOutcome } from "./items.ts";
import { wholeTextOf } from "./texts.ts";

export { wholeTextOf };

const LATEST_TROUBLES = 3;

/** What the journal alone cannot say: whether a process has the run at `now`. */
export interface Liveness {
  isAtWork: boolean;
  now: number;
}

export function itemAsOf(
  item: TimelineItem,
  { status, endedAt }: RunTimeline,
  { isAtWork, now }: Liveness,
): TimelineItem {
  if (status !== "open") return item;
  if (item.kind === "wait") return { ...item, endedAt: Math.min(latestEndOf(item), isAtWork ? now : endedAt) };
  if (!isOpenCall(item)) return item;
  return isAtWork ? { ...item, endedAt: Math.max(now, endedAt) } : { ...item, outcome: "cut_off", endedAt };
}

/** The time since the last entry of a run at work goes to what it was then doing. */
export function runAsOf(run: RunTimeline, { isAtWork, now }: Liveness): RunTimeline {
  if (run.status !== "open") return run;
  if (!isAtWork) return { ...run, status: "crashed" };
  const sinceMs = Math.max(0, now - run.endedAt);
  const last = run.items.findLast((item) => "step" in item || item.kind === "wait" || isOpenCall(item));
  const timeMs = { ...run.timeMs };
  const waitMs = last?.kind === "wait" ? Math.min(sinceMs, Math.max(0, latestEndOf(last) - run.endedAt)) : 0;
  const use = last && isOpenCall(last) ? "tool" : "reply";
  timeMs.wait = (timeMs.wait ?? 0) + waitMs;
  timeMs[use] = (timeMs[use] ?? 0) + sinceMs - waitMs;
  return { ...run, durationMs: run.durationMs + sinceMs, timeMs };
}

export function latestEndOf({ waitMs, endedAt }: ItemOf<"wait">): number {
  return waitMs === undefined ? Infinity : endedAt;
}

export function isOpenCall(item: TimelineItem): item is Extract<TimelineItem, { kind: "tool" | "tool_step" }> {
  return (item.kind === "tool" || item.kind === "tool_step") && item.outcome === "open";
}

/** Whether it is a request that held the conversation, unlike that for a summary. */
export function isForStep(item: TimelineItem): item is ItemOf<"reply" | "failure" | "spend"> {
  return item.kind === "reply" || item.kind === "failure" || (item.kind === "spend" && item.purpose === "aborted");
}

export function isFailedAttempt(item: TimelineItem): boolean {
  if (item.kind !== "spend") return item.kind === "failure";
  return item.error !== undefined || item.purpose === "aborted" || item.purpose === "crash";
}

export function isFailedCall(item: TimelineItem): boolean {
  return "outcome" in item && (item.outcome === "error" || item.outcome === "cut_off" || item.outcome === "not_run");
}

/** What a call's messages do not say of it. */
export interface CallRecord {
  outcome?: ToolOutcome;
  denied?: true;
  /** What it was approved with, in place of the model's arguments. */
  changedArgs?: unknown;
  /** The text that it ended with, where its message only says that it still waits. */
  lateResult?: string;
}

export function callRecordOf(items: readonly ItemOf<"tool" | "approval">[]): CallRecord {
  const record: CallRecord = {};
  for (const item of items) {
    if (item.kind === "tool" && item.deferred && item.text) record.lateResult = item.text;
    if (item.kind === "tool") record.outcome = item.outcome;
    else if (item.approved) record.changedArgs = item.changedArgs ?? record.changedArgs;
    else if (item.approved === false && !item.expired) record.denied = true;
  }
  return record;
}

export function callIdsIn(message: Message): string[] {
  if (message.role === "toolResult") return [message.toolCallId];
  return message.role === "assistant" ? callsOf(message).map(({ id }) => id) : [];
}

/** How many of the run's items come before those that it holds. */
export function skippedIn({ earlier }: RunTimeline): number {
  return earlier?.count ?? 0;
}

export function failuresIn(run: RunTimeline): number[] {
  return [...(run.earlier?.failures ?? []), ...placesOf(run, isFailedAttempt)];
}

export function failedCallsIn(run: RunTimeline, liveness?: Liveness): number[] {
  const hasFailed = (item: TimelineItem): boolean => isFailedCall(liveness ? itemAsOf(item, run, liveness) : item);
  return [...(run.earlier?.failedCalls ?? []), ...placesOf(run, hasFailed)];
}

/** The latest failures and corrections. */
export function troublesIn({ earlier, items }: RunTimeline): TimelineItem[] {
  const held = items.filter(({ kind }) => kind === "failure" || kind === "correction");
  return [...(earlier?.troubles ?? []), ...held].slice(-LATEST_TROUBLES);
}

/** The places of the items that hold every word of `search`, in whole texts. */
export function findItems(run: RunTimeline, search: string): number[] {
  const words = wordsIn(search);
  return placesOf(run, (item) => {
    const text = searchedIn(item).toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function placesOf(run: RunTimeline, holds: (item: TimelineItem) => boolean): number[] {
  const places: number[] = [];
  for (const [index, item] of run.items.entries()) if (holds(item)) places.push(skippedIn(run) + index);
  return places;
}

function searchedIn(item: TimelineItem): string {
  const parts = [wholeTextOf(item)];
  if ("args" in item) parts.push(item.tool, item.callId, JSON.stringify(item.args));
  if ("step" in item) parts.push(`step ${item.step}`, item.model, item.key ?? "");
  if ("name" in item) parts.push(item.name);
  if (item.kind === "failure") parts.push(item.cause, item.failure.message, `${item.failure.status ?? ""}`);
  else if (item.kind === "spend") parts.push(item.purpose, item.error ?? "");
  else if (item.kind === "end") parts.push(item.status, item.message ?? "");
  else if (item.kind !== "reply" && item.kind !== "tool") parts.push(item.kind);
  if ("reason" in item) parts.push(item.reason ?? "");
  return parts.join("\n");
}
