// A timeline as lines of text.
import type { StoredRequest } from "../../core/run.ts";
import type { ItemOf, RunTimeline, TimelineItem } from "../../runner/sessions/projection/items.ts";
import { isFailedCall } from "../../runner/sessions/projection/queries.ts";
import { type Colour, paint } from "./colour.ts";
import { callSummary, count, dateTime, duration, oneLine, spending } from "./format.ts";
import { describeCompaction } from "./progress.ts";

/** A label, its colour, and one or more lines. */
type Row = [label: string, colour: Colour, ...lines: string[]];

const SOURCES = { prompt: "prompt", steer: "steered", history: "history", keelson: "note" };
const PURPOSES = { summary: "summary", memory: "memory", aborted: "cut off", crash: "cut off" };
const COOLED = { key: "the key", key_on_model: "the key on this model", model: "the model" };
const CAUSES = {
  ahead: "ahead of need",
  overflow: "after an overflow",
  timeout: "after a timeout",
  manual: "on request",
};

const took = ({ startedAt, endedAt }: TimelineItem): string => duration(endedAt - startedAt);

function attemptLine(item: ItemOf<"reply" | "failure" | "spend">): string {
  const { model, key, usage, contextTokens, contextWindow } = item;
  const context = contextWindow > 0 && `context ${Math.round((100 * contextTokens) / contextWindow)}%`;
  return [model, key && `key ${key}`, spending(usage), context, took(item)].filter(Boolean).join(" · ");
}

function failureRow(item: ItemOf<"failure">): Row {
  const { failure, decision, remedy } = item;
  const cause = `${failure.reason === "timeout" ? item.cause : failure.reason}${failure.status ? ` (${failure.status})` : ""}: ${oneLine(failure.message, 300)}`;
  const why = decision.reason === failure.reason ? "" : ` (${decision.reason})`;
  const cools = decision.cools ? `; cool ${COOLED[decision.cools]}` : "";
  const learns = decision.learns ? `; remember ${JSON.stringify(decision.learns)}` : "";
  return ["failed", "red", attemptLine(item), cause, `→ ${remedy}${why}${cools}${learns}`];
}

function toolRow(item: ItemOf<"tool">): Row {
  const outcome = {
    ok: took(item),
    error: `failed after ${took(item)}`,
    open: "no result",
    cut_off: "cut off, outcome unknown",
    suspended: `${took(item)}, then waits`,
    not_run: "not run",
  };
  const call = `${callSummary(item.tool, item.args, 200)} · ${outcome[item.outcome]}`;
  const child = item.childSessionId ? `session ${oneLine(item.childSessionId, 400)}` : "";
  return ["tool", isFailedCall(item) ? "red" : "plain", call, child, oneLine(item.text)];
}

function rowOf(item: TimelineItem): Row {
  switch (item.kind) {
    case "message":
      return [SOURCES[item.source], "bold", oneLine(item.text, 500), item.dropped ? "not delivered" : ""];
    case "reply":
      return [
        `step ${item.step}`,
        "plain",
        attemptLine(item) + (item.cut ? " · cut short" : ""),
        oneLine(item.text, 500),
      ];
    case "failure":
      return failureRow(item);
    case "spend":
      return [PURPOSES[item.purpose], "cyan", attemptLine(item), oneLine(item.error ?? "")];
    case "child":
      return ["child", "plain", `${count(item.steps, "step")} · ${spending(item.usage)}`];
    case "wait":
      return ["wait", "yellow", `${took(item)}, for ${item.reason}${item.model ? ` on ${item.model}` : ""}`];
    case "correction":
      return ["corrected", "yellow", `${item.reason} → ${item.remedy}`, oneLine(item.text)];
    case "tool":
      return toolRow(item);
    case "tool_step":
      return ["tool step", "plain", `${oneLine(item.name)} · ${item.outcome.replace("_", " ")} · ${took(item)}`];
    case "call_wait": {
      const end = item.end ? `${item.end.replace("_", " ")} after ${took(item)}` : "waiting";
      return ["wait", "yellow", `${item.waitsFor} ${oneLine(item.name)} · ${end}`];
    }
    case "approval": {
      const answer = item.approved === undefined ? (item.end ?? "waiting") : item.approved ? "approved" : "denied";
      const how = `${item.by ? ` by ${oneLine(item.by)}` : ""}${item.expired ? " on expiry" : ""}`;
      const call = callSummary(item.tool, item.args, 200);
      return ["approval", "yellow", `${call} · ${item.callId} · ${answer}${how}`, oneLine(item.reason ?? "")];
    }
    case "compaction":
      return ["context", "cyan", `${describeCompaction(item)}, ${CAUSES[item.cause]}`];
    case "resume": {
      // Every resume stores the config's guards, which nobody asked for.
      const { guards, ...asked }: StoredRequest = item.changes;
      const changes = Object.keys(asked).length > 0 ? `, with ${JSON.stringify(asked)}` : "";
      return ["resumed", "cyan", (item.after === "crash" ? "after a crash" : `after being ${item.after}`) + changes];
    }
    case "end":
      return [
        item.status,
        item.status === "completed" ? "green" : "red",
        item.reason ?? "",
        ...(item.message?.split("\n") ?? []),
      ];
  }
}

export function storyOf(run: RunTimeline, number: number): string {
  const status = run.status === "open" ? "running" : run.status;
  const isPartlyPriced = run.usage.costUsd !== undefined && run.unpricedTokens > 0;
  const spent = spending(run.usage) + (isPartlyPriced ? ` (${count(run.unpricedTokens, "token")} unpriced)` : "");
  const away = Object.entries({ paused: run.pausedMs, down: run.downMs }).flatMap(([how, ms]) =>
    ms > 0 ? `${duration(ms)} ${how}` : [],
  );
  const figures = [status, count(run.steps, "step"), spent, duration(run.durationMs), ...away];
  const title = [`Run ${number}`, run.runId, dateTime(run.startedAt), ...figures].join(" · ");
  const rows = run.items.map((item) => {
    const [label, colour, ...lines] = rowOf(item);
    const time = `+${((item.startedAt - run.startedAt) / 1000).toFixed(1)} s`.padStart(10);
    const text = lines.filter(Boolean).join(`\n${" ".repeat(23)}`);
    const row = [paint("dim", time, "stdout"), paint(colour, label.padEnd(9), "stdout"), paint("plain", text)];
    return row.join("  ").trimEnd();
  });
  return [paint("bold", title, "stdout"), ...rows].join("\n");
}
