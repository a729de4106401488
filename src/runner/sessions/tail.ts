// Cuts a reading down to what the last pages show. It can still be read on, and its figures stay those of the whole.
import { isImage, type Message } from "../../core/messages.ts";
import type { RunTimeline } from "./projection/items.ts";
import { plotOf } from "./projection/plot.ts";
import { callIdsIn, failedCallsIn, failuresIn, isOpenCall, skippedIn, troublesIn } from "./projection/queries.ts";
import { callsInHand, type Reading } from "./reading.ts";

/** Keeps the last `keep` runs, messages, and items of the last run. */
export function cutToTail(reading: Reading, keep: number): void {
  const { timeline, state, callItems, cut = { runs: 0, messages: 0, hidden: 0 } } = reading;
  reading.cut = cut;
  cut.runs += timeline.runs.splice(0, Math.max(0, timeline.runs.length - keep)).length;
  for (const run of timeline.runs) {
    if (run === reading.last?.run) cutItems(run, keep);
    else Object.assign(run, { items: [], earlier: { count: skippedIn(run) + run.items.length } });
  }

  const older = state.messages.splice(0, Math.max(0, state.messages.length - keep));
  const needed = new Set([...state.messages.flatMap(callIdsIn), ...callsInHand(state).map(({ call }) => call.id)]);
  for (const callId of callItems.keys()) if (!needed.has(callId)) callItems.delete(callId);
  const standIns = standInsFor(older);
  state.messages = [...standIns, ...state.messages];
  cut.messages += older.length - standIns.length;
  cut.hidden = standIns.length + Math.max(0, cut.hidden - older.length);
}

/** A call at work may yet fail, and the last attempt or wait says what a live run is doing, so those stay. */
function cutItems(run: RunTimeline, keep: number): void {
  const { items } = run;
  const inUse = [items.findIndex(isOpenCall), items.findLastIndex((item) => "step" in item || item.kind === "wait")];
  const count = Math.min(items.length - keep, ...inUse.filter((index) => index >= 0));
  if (count <= 0) return;
  const head = { ...run, items: items.splice(0, count) };
  run.earlier = {
    count: skippedIn(run) + count,
    failures: failuresIn(head),
    failedCalls: failedCallsIn(head),
    troubles: troublesIn(head),
    plot: plotOf(head),
  };
}

/** The fold removes images by their count from the start, and by whether a reply follows them. These keep both true. */
function standInsFor(messages: readonly Message[]): Message[] {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  return messages.flatMap((message, index): Message | [] => {
    if (message.role === "assistant") return index === lastReply ? { role: "assistant", content: [] } : [];
    const content = message.content.filter(isImage).map(() => ({ type: "image", url: "" }) as const);
    return content.length > 0 ? { ...message, content } : [];
  });
}
