import { resolveParallelToolCallScheduling } from "@keelson/policy";
import { checkTime } from "../limits.ts";
import type { Ending, Run } from "../run.ts";
import type { Batch, OpenCall } from "../state/state.ts";
import { endStrayCommands } from "../waits/abandon.ts";
import { askForApproval } from "../waits/approvals.ts";
import { runCall } from "./call.ts";
import { endCall } from "./result.ts";
import { type VettedCall, vet } from "./vet.ts";

/** Each call may hold descriptors, a process or a connection, and a model may ask for a hundred. */
const MOST_CALLS_AT_ONCE = 32;

/** Runs a reply's open calls in order, side by side where they may be. It has `stalled` when one must wait. */
export async function advanceBatch(run: Run, batch: Batch): Promise<Ending | "advanced" | "stalled"> {
  const open = batch.calls.filter(({ result }) => !result);
  if (open.some(({ process }) => process)) await endStrayCommands(open);

  for (const group of schedule(run, open)) {
    const ready: VettedCall[] = [];
    let waiting: OpenCall | undefined;
    for (const call of group) {
      // A call that has begun to wait holds back later groups, but not the calls beside it.
      if (call.suspended) continue;
      const ruling = await vet(run, call);
      if (run.signal.aborted) return "advanced";
      if (ruling.kind === "undecided") return checkTime(run) ?? "advanced";
      if (ruling.kind === "end") endCall(run, call, ruling.output);
      else if (ruling.kind === "run") ready.push(ruling);
      else waiting = call;
      if (waiting) break;
    }
    const ending = await runTogether(run, ready);
    if (ending || run.signal.aborted) return ending ?? "advanced";
    if (waiting && (await askForApproval(run, waiting))) return "advanced";
    if (waiting || group.some(({ suspended }) => suspended)) {
      await startLaterWaits(run, open, waiting);
      return "stalled";
    }
  }
  return "advanced";
}

/** So that one resume can answer every call that will have to wait. */
async function startLaterWaits(run: Run, open: OpenCall[], first: OpenCall | undefined): Promise<void> {
  if (!first) return;
  for (const call of open.slice(open.indexOf(first) + 1)) {
    if (!call.started && !run.signal.aborted) await vet(run, call, false);
  }
}

function schedule({ toolbox }: Run, open: OpenCall[]): OpenCall[][] {
  if (open.length === 1) return [open];
  const toolCalls = open.map((entry) => ({ id: entry.call.id, name: entry.call.name, entry }));
  const { batches } = resolveParallelToolCallScheduling({ toolCalls, toolCapabilities: toolbox.capabilities });
  return batches.map(({ calls }) => calls.map(({ entry }) => entry));
}

async function runTogether(run: Run, calls: VettedCall[]): Promise<Ending | undefined> {
  const queue = [...calls];
  const endings: Ending[] = [];
  const start = ({ open, tool, params }: VettedCall): void =>
    run.session.record({
      type: "tool.start",
      callId: open.call.id,
      replaySafe: tool.replaySafe === true,
      durable: tool.durable && !open.durable ? { args: params } : undefined,
    });
  const mayStart = (): boolean => {
    const outOfTime = checkTime(run);
    if (outOfTime) endings.push(outOfTime);
    return !run.signal.aborted && endings.length === 0;
  };
  /** Runs one call, and then takes those that wait for a place. */
  const work = async (first: VettedCall): Promise<void> => {
    for (let call: VettedCall | undefined = first; call; ) {
      // The reply and the start are durable before the tool acts.
      await run.session.commit();
      const ending = await runCall(run, call);
      if (ending && ending.status !== "paused") endings.push(ending);
      call = queue.length > 0 && mayStart() ? queue.shift() : undefined;
      if (call) start(call);
    }
  };

  const first = queue.length > 0 && mayStart() ? queue.splice(0, MOST_CALLS_AT_ONCE) : [];
  first.forEach(start);
  // The usual lone call has no others to wait for.
  if (first[0] && calls.length === 1) return work(first[0]).then(() => endings[0]);
  // Every call settles before an error goes up, so that no tool is left running behind the run.
  for (const outcome of await Promise.allSettled(first.map(work))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
  return endings[0];
}
