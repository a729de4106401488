// Closing the calls of a run that is aborted or replaced.
import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { textOf } from "../../core/messages.ts";
import { describeTool } from "../../tools/define.ts";
import { endProcessGroup } from "../../tools/processes.ts";
import { TO_MODEL } from "../instructions.ts";
import type { Run } from "../run.ts";
import { resultOfAbandoned, stepLabel, stepReport } from "../state/call-reports.ts";
import type { Session } from "../state/session.ts";
import type { OpenCall } from "../state/state.ts";
import { callsToCancel, openCalls } from "../state/waits.ts";
import { toolContext } from "../tools/context.ts";
import { endCall, failed } from "../tools/result.ts";

/** Before a new run, closes the calls that an earlier one left open, with what is known of each. */
export async function closeOpenCalls(session: Session): Promise<void> {
  const open = openCalls(session.state);
  await endStrayCommands(open);
  for (const call of open) session.record({ type: "tool.end", message: resultOfAbandoned(call), signature: "" });
}

/** A command that outlived a crash must not race the resumed run. */
export async function endStrayCommands(calls: readonly OpenCall[]): Promise<void> {
  await Promise.all(calls.map(({ process }) => process && endProcessGroup(process)));
}

/** Lets each tool undo what it began, once at most, and tells the model how far the call had come. */
export async function cancelCalls(run: Run): Promise<void> {
  await Promise.all(
    callsToCancel(run.session.state).map(async (open) => {
      const undo = await undoCall(run, open);
      const text = undo && open.durable ? `${TO_MODEL.stoppedMidway(stepReport(open))} ${undo}` : undefined;
      endCall(run, open, failed(text ?? textOf(resultOfAbandoned(open).content)));
    }),
  );
}

async function undoCall(run: Run, open: OpenCall): Promise<string | undefined> {
  const { session } = run;
  const tool = run.toolbox.tools.get(open.call.name);
  if (!tool?.cancel || open.undoing) return undefined;
  session.record({ type: "tool.undo", callId: open.call.id });
  await session.commit();
  session.journal.assertHeld();

  const finished = Object.values(open.steps ?? {}).filter(({ outcome }) => outcome && !outcome.error);
  const steps = Object.fromEntries(finished.map((step) => [stepLabel(step), structuredClone(step.outcome?.value)]));
  const controller = new AbortController();
  const context = Object.assign(toolContext(run, open, controller), { steps });
  const undoing = async (): Promise<unknown> => {
    const validation = await describeTool(tool).schema.validate(
      structuredClone(open.durable?.args ?? open.call.arguments),
    );
    if (!validation.ok) throw new Error(validation.problem);
    return tool.cancel?.(validation.value, context);
  };
  try {
    const answer = await race(undoing(), run.clock, run.timeouts.graceMs, run.abandoned);
    if (typeof answer === "object") return "The tool has since run its undo for them.";
    controller.abort();
    return undefined;
  } catch (error) {
    const problem = run.settings.secrets.redact(messageOf(error));
    run.emit({ type: "notice", message: `The \`cancel\` of ${tool.name} threw: ${problem}` });
    return `The tool tried to undo them, and failed: ${problem}`;
  }
}
