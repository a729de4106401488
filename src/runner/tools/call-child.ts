// One call to a tool that is an agent.
import { KeelsonError } from "../../core/errors.ts";
import type { RunResult } from "../../core/run.ts";
import { checkLimits } from "../../loop/limits.ts";
import { Suspension } from "../../loop/run.ts";
import type { OpenCall } from "../../loop/state/state.ts";
import { childWaits, findCall } from "../../loop/state/waits.ts";
import { runOf } from "../../loop/tools/context.ts";
import { suspend } from "../../loop/waits/waits.ts";
import type { Stop } from "../../scheduler/rules/jobs.ts";
import type { Outcome } from "../../scheduler/rules/settle.ts";
import { toolOutput } from "../../tools/output.ts";
import type { ToolContext } from "../../tools/types.ts";
import type { HostedRun } from "../execution/assemble.ts";
import { LiveRun } from "../execution/live-run.ts";
import { readRunOptions } from "../inputs/options.ts";
import { childIds } from "../sessions/children.ts";
import type { RunOptions } from "../types.ts";

export async function callChild(
  tool: string,
  options: RunOptions,
  context: ToolContext,
  stop?: Stop,
): Promise<unknown> {
  const parent = runOf(context) as HostedRun | undefined;
  const { callId, signal } = context;
  const open = parent && findCall(parent.session.state, callId);
  if (!parent?.execute || !open) throw new KeelsonError("usage", `The agent "${tool}" can only be called by a run.`);
  const { generation, session, ephemeral } = parent;
  const { model, trigger, memoryScope, tenant } = session.state.run.request;
  const { sessionId, runId } = childIds(session.id, tool, context.idempotencyKey);
  const inherited = { model, trigger, memoryScope, tenant, lane: "subagent", cwd: parent.cwd, context: parent.context };
  const approve = parent.approve as RunOptions["approve"];
  const { input, live } = readRunOptions({ ...inherited, ...options, inheritTools: false, signal, approve });

  // A child's call waits in its parent under the id `PARENT_CALL/CHILD_CALL`, and its waits end there.
  const endedInParent = childWaits(open).map((wait) => ({ ...wait, callId: wait.callId.slice(callId.length + 1) }));
  const mailbox = { ...parent.mailbox, endedInParent };
  const liveRun = new LiveRun(runId, sessionId, generation.settings.queue.maxPerSession);
  liveRun.listen(generation.onEvent);
  const { result } = liveRun.handle(
    { signal, onEvent: (event) => parent.emit({ type: "child", callId, tool, sessionId, event }) },
    false,
  );
  session.record({ type: "tool.child", callId, sessionId });
  const plan = { sessionId, runId, input, live, ephemeral, stop, parent: { run: parent, mailbox } };
  const { outcome } = parent.execute(generation, plan, liveRun);
  await parent.idle(result);
  return stop ? undefined : outputOf(parent, open, await outcome);
}

function outputOf(parent: HostedRun, open: OpenCall, { result, waits }: Outcome): unknown {
  const { status, reason, message, text, output }: RunResult = result;
  if (status === "completed") return output ?? text;
  if (status === "aborted") throw new Error(message);
  if (reason === "store_error") throw new Suspension({ status, reason, message });
  if (status === "paused") {
    throw suspend(
      parent,
      open,
      waits.map((wait) => ({ ...wait, callId: `${open.call.id}/${wait.callId}` })),
    );
  }
  const parentStop = reason === "budget" && checkLimits(parent);
  if (parentStop) throw new Suspension(parentStop);
  return toolOutput({ text: `The agent stopped (${reason}). ${message}`, isError: true });
}
