// What the model is told of a call that has no result of its own. All of it follows from the journal.
import { attachmentsOf, type ToolResultMessage, textContent, textOf, type UserMessage } from "../../core/messages.ts";
import { clipMiddle } from "../../core/text.ts";
import { errorResult, instruction, TO_MODEL } from "../instructions.ts";
import type { CallWait, OpenCall, StepState } from "./state.ts";
import { ownWait } from "./waits.ts";

const MOST_STEPS_NAMED = 30;

/** `name`, and for its later uses `name#2` and so on. */
export function stepLabel({ name, nth }: Pick<StepState, "name" | "nth">): string {
  return nth > 1 ? `${name}#${nth}` : name;
}

export function stepReport({ steps = {} }: OpenCall): string {
  const named = (isWanted: (step: StepState) => boolean): string => {
    const labels = Object.values(steps).filter(isWanted).map(stepLabel);
    const earlier = labels.length - MOST_STEPS_NAMED;
    return `${earlier > 0 ? `${earlier} earlier ones, ` : ""}${labels.slice(-MOST_STEPS_NAMED).join(", ")}`;
  };
  const failed = named(({ outcome }) => outcome?.error !== undefined);
  const unknown = named(({ outcome }) => !outcome);
  return [
    `Steps that finished: ${named(({ outcome }) => outcome !== undefined && !outcome.error) || "none"}.`,
    failed && `Steps that failed: ${failed}.`,
    unknown &&
      `Steps whose outcome is unknown: ${unknown}. They may have taken effect, so check before you repeat them.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The honest result of a call that will never get a real one. */
export function resultOfAbandoned(open: OpenCall): ToolResultMessage {
  const { call, started, durable, undoing, refused } = open;
  if (durable) {
    const undo = undoing ? " An undo of them was begun, and its outcome is unknown." : "";
    return errorResult(call, `${TO_MODEL.stoppedMidway(stepReport(open))}${undo}`);
  }
  if (ownWait(open, "external")) return errorResult(call, TO_MODEL.externalUnknown);
  return errorResult(call, refused ?? (started ? TO_MODEL.outcomeUnknown : TO_MODEL.notRun));
}

/** Stands in the history for a result that will come later. */
export function resultOfWaiting(open: OpenCall): ToolResultMessage {
  const { id, name } = open.call;
  return { role: "toolResult", toolCallId: id, toolName: name, content: textContent(stillWaiting(open)) };
}

export function stillWaiting(open: OpenCall): string {
  const waits = open.waits?.filter(({ outcome }) => !outcome) ?? [];
  const what = waits.map(describeWait).join(" and ") || "an earlier call of the same reply";
  const hasBegun = open.started || ownWait(open, "external");
  const progress = open.durable ? stepReport(open) : hasBegun ? "It has begun." : "It has not run.";
  return `Still waiting for ${what}. ${progress} Do not make this call again: its result will come in a later message.`;
}

/** For calls that have moved on, and for after a compaction, whose summary may have left them out. */
export function noteOfWaiting(calls: readonly OpenCall[]): UserMessage {
  return instruction(
    calls.map((open) => `${nameOf(open)}: ${noteOfApproval(open) ?? ""}${stillWaiting(open)}`).join("\n"),
  );
}

export function noteOfLateResult(open: OpenCall, { content, isError }: ToolResultMessage): UserMessage {
  const heading = `${nameOf(open)}, which was waiting, has ended ${isError ? "with this error" : "with this result"}:`;
  const note = instruction(`${heading}\n${textOf(content)}`);
  return { ...note, content: [...note.content, ...attachmentsOf(content)] };
}

/** What the model must know of the approval of a call that ran. */
export function noteOfApproval(open: OpenCall): string | undefined {
  const { approved, args, reason } = ownWait(open, "approval")?.outcome?.decision ?? {};
  if (!approved || (args === undefined && !reason)) return undefined;
  const change = args === undefined ? "" : `, with its arguments changed to ${JSON.stringify(args)}`;
  return `[The call was approved${change}.${reason ? ` The approver said: ${reason}` : ""}]\n`;
}

function nameOf({ call }: OpenCall): string {
  return `Your call ${call.name}(${clipMiddle(JSON.stringify(call.arguments), 500)})`;
}

function describeWait({ kind, name, until }: CallWait): string {
  const time = until === undefined ? "" : new Date(until).toISOString();
  if (kind === "timer") return `the time ${time} (${name})`;
  const what = { approval: `approval of ${name}`, external: `the application to answer ${name}`, signal: `"${name}"` };
  return `${what[kind]}${time && ` (until ${time} at most)`}`;
}
