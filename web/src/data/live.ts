// What a run's events say that its journal does not say yet. A pure fold.
import type { RunEvent } from "../../../src/core/events.ts";

/** Older ones are in the journal by now. */
const KEPT = 5;

/** A reply as it streams. It is shown until the journal has its step. */
export interface Draft {
  step: number;
  model: string;
  text: string;
  reasoning: string;
  isWhole: boolean;
}

export interface Live {
  runId?: string;
  drafts: Draft[];
  notices: string[];
  /** What the run is doing, in words. */
  activity?: string;
}

export const NOTHING_LIVE: Live = { drafts: [], notices: [] };

const withLast = <Item>(items: Item[], item: Item): Item[] => [...items.slice(1 - KEPT), item];

function changeDraft(live: Live, change: (draft: Draft) => Partial<Draft>): Live {
  return { ...live, drafts: live.drafts.map((draft) => (draft.isWhole ? draft : { ...draft, ...change(draft) })) };
}

export function applyEvent(earlier: Live, event: RunEvent): Live {
  const live = earlier.runId === event.runId ? earlier : { ...NOTHING_LIVE, runId: event.runId };
  switch (event.type) {
    case "attempt.start": {
      const { step, model } = event;
      const before = live.drafts.filter((draft) => draft.isWhole && draft.step < step);
      const drafts = withLast(before, { step, model, text: "", reasoning: "", isWhole: false });
      return { ...live, drafts, activity: `Step ${step}: asking ${model}` };
    }
    case "text.delta":
      return changeDraft(live, ({ text }) => ({ text: text + event.text }));
    case "reasoning.delta":
      return changeDraft(live, ({ reasoning }) => ({ reasoning: reasoning + event.text }));
    case "attempt.end":
      return changeDraft(live, () => ({ isWhole: true }));
    // A run that starts again after a crash never closed its attempt.
    case "run.start":
    case "attempt.discarded":
    case "run.end":
      return { ...live, drafts: live.drafts.filter((draft) => draft.isWhole), activity: undefined };
    case "recovery":
    case "gate.end":
    case "tool.end":
    case "compaction.end":
      return { ...live, activity: undefined };
    case "gate.wait":
      return {
        ...live,
        activity: `Waiting for ${event.cause === "rate" ? `the rate limit of ${event.model}` : "calls that hold its budget"}`,
      };
    case "tool.progress": {
      const { tool, message, done, total } = event;
      const how = [message, done !== undefined && (total ? `${done} of ${total}` : `${done}`)].filter(Boolean);
      return { ...live, activity: `Running ${tool}: ${how.join(", ")}` };
    }
    case "child": {
      const { activity } = applyEvent(NOTHING_LIVE, event.event);
      return activity ? { ...live, activity: `${event.tool}: ${activity}` } : live;
    }
    case "tool.start":
      return { ...live, activity: `Running ${event.tool}` };
    case "compaction.start":
      return { ...live, activity: "Compacting the history" };
    case "notice":
      return {
        ...live,
        notices: withLast(
          live.notices.filter((notice) => notice !== event.message),
          event.message,
        ),
      };
    default:
      return live;
  }
}
