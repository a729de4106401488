import { resolveParallelToolCallScheduling } from "@keelson/policy";
import type { PendingCall } from "../../core/run.ts";
import { endProcessGroup } from "../../tools/processes.ts";
import { checkTime } from "../limits.ts";
import type { Ending, Run } from "../run.ts";
import { resultOfAbandoned } from "../state/fold.ts";
import type { Session } from "../state/session.ts";
import type { OpenCall } from "../state/state.ts";
import { type Admitted, admit } from "./admission.ts";
import { askForApproval, paused } from "./approvals.ts";
import { runCall } from "./call.ts";
import { endCall, failed } from "./result.ts";

/** Each call may hold descriptors, a process or a connection, and a model may ask for a hundred. */
const MOST_CALLS_AT_ONCE = 32;

/** Runs the open calls of the last reply in order, side by side where they may be. Stops at one that must wait. */
export async function runTools(run: Run): Promise<Ending | undefined> {
  const open = openCalls(run.session);
  if (open.some(({ process }) => process)) await endStrayCommands(open);

  for (const group of schedule(run, open)) {
    const ready: Admitted[] = [];
    let waiting: OpenCall | undefined;
    for (const call of group) {
      const admission = await admit(run, call);
      if (run.signal.aborted) return undefined;
      if (admission.kind === "undecided") return checkTime(run);
      if (admission.kind === "refuse") endCall(run, call, failed(admission.text));
      else if (admission.kind === "run") ready.push(admission);
      else waiting = call;
      if (waiting) break;
    }
    const suspended = await runTogether(run, ready);
    if (suspended || run.signal.aborted) return suspended;
    if (waiting) return (await askForApproval(run, waiting)) ? undefined : pauseAt(run, waiting);
  }
  // A message that arrived during the batch joins right after it.
  await run.steersStored?.();
  return undefined;
}

/** Before a new run, closes the calls that an earlier one left open: as not run, or as of unknown outcome. */
export async function closeOpenCalls(session: Session): Promise<void> {
  const open = openCalls(session);
  await endStrayCommands(open);
  for (const call of open) session.record({ type: "tool.end", message: resultOfAbandoned(call), signature: "" });
}

function openCalls({ state }: Session): OpenCall[] {
  return state.batch?.calls.filter(({ result }) => !result) ?? [];
}

/** A command that outlived a crash must not race the resumed run. */
async function endStrayCommands(calls: readonly OpenCall[]): Promise<void> {
  await Promise.all(calls.map(({ process }) => process && endProcessGroup(process)));
}

function schedule({ toolbox }: Run, open: OpenCall[]): OpenCall[][] {
  if (open.length === 1) return [open];
  const toolCalls = open.map((entry) => ({ id: entry.call.id, name: entry.call.name, entry }));
  const { batches } = resolveParallelToolCallScheduling({ toolCalls, toolCapabilities: toolbox.capabilities });
  return batches.map(({ calls }) => calls.map(({ entry }) => entry));
}

async function runTogether(run: Run, calls: Admitted[]): Promise<Ending | undefined> {
  const queue = [...calls];
  const endings: Ending[] = [];
  const start = ({ open, tool }: Admitted): void =>
    run.session.record({ type: "tool.start", callId: open.call.id, replaySafe: tool.replaySafe === true });
  const mayStart = (): boolean => {
    const outOfTime = checkTime(run);
    if (outOfTime) endings.push(outOfTime);
    return !run.signal.aborted && endings.every(({ status }) => status === "paused");
  };
  /** Runs one call, and then takes those that wait for a place. */
  const work = async (first: Admitted): Promise<void> => {
    for (let call: Admitted | undefined = first; call; ) {
      // The reply and the start are durable before the tool acts.
      await run.session.commit();
      const ending = await runCall(run, call);
      if (ending) endings.push(ending);
      call = queue.length > 0 && mayStart() ? queue.shift() : undefined;
      if (call) start(call);
    }
  };

  const first = queue.length > 0 && mayStart() ? queue.splice(0, MOST_CALLS_AT_ONCE) : [];
  first.forEach(start);
  // Every call settles before an error goes up, so that no tool is left running behind the run.
  for (const outcome of await Promise.allSettled(first.map(work))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
  const pending = endings.flatMap((ending) => ending.pending ?? []);
  return endings.find(({ status }) => status !== "paused") ?? (endings[0] && { ...endings[0], pending });
}

/** Lists every call that waits, so that one resume can answer them all. */
async function pauseAt(run: Run, first: OpenCall): Promise<Ending | undefined> {
  const open = openCalls(run.session);
  const pending: PendingCall[] = [];
  for (const call of open.slice(open.indexOf(first))) {
    const admission = await admit(run, call, false);
    if (admission.kind === "wait") pending.push(admission.call);
  }
  if (run.signal.aborted || pending.length === 0) return undefined;
  return paused(run.toolbox.external.has(first.call.name) ? "external_tool" : "approval", pending);
}
