// Submitted runs, as an operator reads them.
import type { Wait } from "../../core/waits.ts";
import type { RunSummary, StoredRun } from "../../runner/stored-types.ts";
import { count, dateTime, duration, oneLine, spending } from "./format.ts";

const statusOf = ({ status, reason }: Pick<RunSummary, "status" | "reason">): string =>
  reason ? `${status} (${reason})` : status;

function describeWait({ kind, name, until }: Wait): string {
  return `${kind} ${name}${until === undefined ? "" : ` until ${dateTime(until)}`}`;
}

export function rowsOfRuns(runs: readonly RunSummary[]): string[][] {
  const rows = runs.map((run) => [
    ...[run.runId, run.sessionId, run.agent ?? "", run.tenant ?? "", statusOf(run)].map((cell) => oneLine(cell, 400)),
    dateTime(run.updatedAt),
    oneLine((run.waits ?? []).map(describeWait).join(", "), 100),
  ]);
  return [["RUN", "SESSION", "AGENT", "TENANT", "STATUS", "UPDATED", "WAITS FOR"], ...rows];
}

/** A call's arguments are shown whole, since they are what is being approved. */
export function describeRun(run: StoredRun): string {
  const heading = `Run ${run.runId} of session ${oneLine(run.sessionId, 400)}: ${statusOf(run)}`;
  if (!("usage" in run)) return heading;
  const { steps, durationMs, usage, waits = [], pending = [], message, text } = run;
  const waiting = waits.map((wait) => {
    const { args, description } = pending.find(({ callId }) => callId === wait.callId) ?? {};
    const shown = [description, JSON.stringify(args ?? wait.details, null, 2)].filter(Boolean).join("\n");
    return `\n${wait.callId} waits for ${describeWait(wait)}${shown && `\n${shown.replace(/^/gm, "  ")}`}`;
  });
  const figures = `${count(steps, "step")} · ${duration(durationMs)} · ${spending(usage)}`;
  return [heading, figures, ...(waits.length > 0 ? waiting : [message]), text && `\n${text}`]
    .filter(Boolean)
    .join("\n");
}
