// How each kind of item reads as a row of the waterfall.
import { promptTokens } from "../../../src/core/usage.ts";
import type { ItemOf, TimelineItem } from "../../../src/runner/sessions/projection/items.ts";
import { isFailedAttempt, isFailedCall } from "../../../src/runner/sessions/projection/queries.ts";
import { clockTime, count, dollars, duration, gistOf, oneLine, sentence, short, spending, words } from "../format.ts";
import type { IconName } from "../parts/icon.tsx";

export type Hue = "model" | "failed" | "wait" | "tool" | "compaction" | "mark";

export interface Row {
  hue: Hue;
  icon: IconName;
  title: string;
  detail?: string;
  /** A key's fingerprint. */
  key?: string;
  /** Something to notice. Only that of a failure is red. */
  flag?: string;
  /** The provider's words, or those of a tool that failed. */
  quote?: string;
  decision?: string;
}

const SOURCES = { prompt: "Prompt", steer: "Steer", history: "History", keelson: "Note to the model" };
const PURPOSES = {
  crash: "Cut off by a crash",
  summary: "Summary",
  memory: "Memory notes",
  aborted: "Aborted attempt",
};
const FLAGS = {
  ok: undefined,
  error: "error",
  open: "running",
  cut_off: "cut off",
  suspended: "waits",
  not_run: "not run",
};
const WAITS = { external: "Outside tool", timer: "Timer", signal: "Signal" };
const DELAYS: Record<string, string> = {
  gate: "its rate limit",
  cooldown: "as it asked of another run",
  budget: "calls that held the budget",
};
const ENDS = { answered: "came", timed_out: "time was up", dropped: "given up" };
const COOLS = { key: "bench this key", key_on_model: "cool this key on this model", model: "cool this model" };

function decisionOf({ decision, remedy }: ItemOf<"failure">): string {
  const capped = decision.reason === "retry_limit" ? "too many failures in a row: " : "";
  return sentence(`${capped}${decision.cools ? `${COOLS[decision.cools]}; ` : ""}${remedy}`);
}

function verdictOf({ approved, expired, by, end }: ItemOf<"approval">): string {
  if (approved === undefined) return end ? "Never decided" : "Approval asked";
  if (expired) return "Approval expired";
  return `${approved ? "Approved" : "Denied"}${by ? ` by ${by}` : ""}`;
}

export function rowOf(item: TimelineItem): Row {
  switch (item.kind) {
    case "message":
      return {
        hue: "mark",
        icon: "message",
        title: SOURCES[item.source],
        detail: oneLine(item.text),
        flag: item.dropped && "not delivered",
      };
    case "reply":
      return {
        hue: "model",
        icon: "model",
        title: `Step ${item.step}`,
        detail: item.model,
        key: item.key,
        flag: item.cut ? "output limit" : undefined,
      };
    case "failure": {
      const { failure, model, key } = item;
      const quote = [failure.status, failure.message].filter(Boolean).join(": ");
      return {
        hue: "failed",
        icon: "failure",
        title: sentence(item.cause),
        detail: model,
        key,
        quote,
        decision: decisionOf(item),
      };
    }
    case "spend":
      return {
        hue: isFailedAttempt(item) ? "failed" : "compaction",
        icon: "model",
        title: PURPOSES[item.purpose],
        detail: item.model,
        key: item.key,
        quote: item.error,
      };
    case "child":
      return {
        hue: "model",
        icon: "model",
        title: "Child run",
        detail: `${count(item.steps, "step")}, ${spending(item.usage)}`,
      };
    case "wait":
      return {
        hue: "wait",
        icon: "wait",
        title: "Wait",
        detail: item.model
          ? `for ${item.model} (${DELAYS[item.reason] ?? words(item.reason)})`
          : `after ${item.cause ?? words(item.reason)}`,
      };
    case "correction":
      return { hue: "wait", icon: "again", title: sentence(words(item.reason)), decision: sentence(item.remedy) };
    case "tool": {
      const flag = FLAGS[item.outcome];
      const quote = isFailedCall(item) ? oneLine(item.text, 300) : undefined;
      return { hue: "tool", icon: "tool", title: item.tool, detail: gistOf(item.args), flag, quote };
    }
    case "tool_step": {
      const quote = isFailedCall(item) ? oneLine(item.text, 300) : undefined;
      return { hue: "tool", icon: "arrow", title: "Tool step", detail: item.name, flag: FLAGS[item.outcome], quote };
    }
    case "call_wait": {
      const flag = !item.end
        ? "waiting"
        : item.end === "timed_out" && item.waitsFor === "timer"
          ? undefined
          : ENDS[item.end];
      return { hue: "wait", icon: "wait", title: WAITS[item.waitsFor], detail: item.name, flag };
    }
    case "approval":
      return {
        hue: "mark",
        icon: "shield",
        title: verdictOf(item),
        detail: `${item.tool} ${gistOf(item.changedArgs ?? item.args)}`,
        flag: item.changedArgs === undefined ? undefined : "changed",
        decision: item.reason,
      };
    case "compaction":
      return {
        hue: "compaction",
        icon: "compaction",
        title: "Compaction",
        detail: `${short(item.tokensBefore)} to ${short(item.tokensAfter)} tokens, by ${item.method}`,
      };
    case "resume":
      return {
        hue: "mark",
        icon: "again",
        title: "Resumed",
        detail:
          // Nothing records when a process died.
          item.after === "crash"
            ? `after a crash, ${duration(item.awayMs)} from its last entry`
            : `${duration(item.awayMs)} after it was ${item.after}`,
      };
    case "end":
      return {
        hue: item.status === "blocked" ? "failed" : "mark",
        icon: "flag",
        title: sentence(item.status),
        detail: item.reason && words(item.reason),
        decision: item.status === "blocked" ? item.message : undefined,
      };
  }
}

/** The figures that an open row lists. */
export function factsOf(item: TimelineItem): [name: string, value: string][] {
  const facts: Record<string, string | undefined> = {};
  if ("contextTokens" in item) {
    const { step, model, key, usage, estimated, contextTokens, contextWindow } = item;
    Object.assign(facts, {
      Step: count(step),
      Model: model,
      Key: key,
      Context: contextWindow > 0 ? `${count(contextTokens)} of ${count(contextWindow)}` : undefined,
      [estimated ? "Tokens, estimated" : "Tokens"]:
        `${count(promptTokens(usage))} in, ${count(usage.cacheRead)} of them cached, ${count(usage.output)} out`,
      Cost: usage.costUsd === undefined ? "no price is known" : dollars(usage.costUsd),
    });
  }
  if (item.kind === "failure") facts.Code = item.failure.code;
  if (item.kind === "wait" && item.waitMs !== undefined) facts.Planned = duration(item.waitMs);
  if (item.kind === "call_wait" && item.until) facts.Until = clockTime(item.until);
  if (item.kind === "tool" && item.ownMs < item.endedAt - item.startedAt && item.outcome !== "open") {
    facts["Share of the run's time"] = duration(item.ownMs);
  }
  if (item.kind === "compaction") facts.Cause = item.cause === "ahead" ? "ahead of need" : item.cause;
  if (item.kind === "resume") {
    const { model, limits = {} } = item.changes;
    facts["New model"] = model;
    facts["New limits"] = Object.entries(limits)
      .map(([name, most]) => `${name} ${most ?? "lifted"}`)
      .join(", ");
  }
  // The row of a blocked run already has its message.
  if (item.kind === "end" && item.status !== "blocked") facts.Message = item.message;
  if ("callId" in item) facts.Call = item.callId;
  return Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []));
}
