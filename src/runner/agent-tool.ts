import { KeelsonError } from "../core/errors.ts";
import { fingerprint } from "../core/hash.ts";
import type { JsonObject } from "../core/json.ts";
import type { PendingCall, RunResult } from "../core/run.ts";
import { headOf } from "../core/text.ts";
import { checkLimits } from "../loop/limits.ts";
import { Suspension } from "../loop/run.ts";
import { paused, requestApproval } from "../loop/tools/approvals.ts";
import { SELF_LIMITING } from "../loop/tools/call.ts";
import { runOf } from "../loop/tools/context.ts";
import { defineTool } from "../tools/define.ts";
import { toolOutput } from "../tools/output.ts";
import type { Tool, ToolDefinition } from "../tools/types.ts";
import type { HostedRun } from "./assemble.ts";
import { CHILD_SESSION_PREFIX } from "./ids.ts";
import { newRunOrder } from "./inputs.ts";
import type { RunOptions } from "./types.ts";

type ChildOptions =
  "system" | "model" | "tools" | "thinking" | "outputSchema" | "limits" | "retries" | "timeouts" | "lane";

export interface AgentToolOptions<Args = { prompt: string }>
  extends Pick<ToolDefinition<Args>, "name" | "description" | "parameters" | "needsApproval" | "serial" | "timeoutMs">,
    Pick<RunOptions, ChildOptions> {
  /** Makes the child's prompt. By default that is the argument `prompt`, or else the arguments as JSON. */
  prompt?(args: Args): string;
}

const PROMPT_PARAMETER: JsonObject = {
  type: "object",
  properties: { prompt: { type: "string", description: "The whole task. The agent sees nothing else." } },
  required: ["prompt"],
};

/** A tool that is an agent. Each call is a child run with a session of its own and only the `tools` given here. */
export function agentTool<Args = { prompt: string }>(options: AgentToolOptions<Args>): Tool {
  const {
    name,
    description,
    parameters = PROMPT_PARAMETER,
    needsApproval,
    serial,
    timeoutMs,
    prompt = defaultPrompt,
    ...child
  } = options;
  return defineTool<Args>({
    name,
    description,
    parameters,
    needsApproval,
    serial,
    timeoutMs: timeoutMs ?? SELF_LIMITING,
    // Running it again resumes the same child, which repeats nothing.
    replaySafe: true,
    async execute(args, context) {
      const parent = runOf(context) as HostedRun | undefined;
      if (!parent) throw new KeelsonError("usage", `The agent "${name}" can only be called by a run.`);
      const { model, trigger, memoryScope } = parent.session.state.run.request;
      const call = fingerprint(context.idempotencyKey, 16);
      const order = newRunOrder(
        {
          ...{ model, trigger, memoryScope, lane: "subagent", cwd: parent.cwd, context: parent.context },
          ...child,
          runId: `run_${call}`,
          prompt: prompt(args),
          inheritTools: false,
          ephemeral: parent.ephemeral,
          signal: context.signal,
          approve: parent.approve as RunOptions["approve"],
        },
        () => `${CHILD_SESSION_PREFIX}${headOf(context.sessionId, 100)}:${name}:${call}`,
      );
      const approvals = answersFor(parent, context.callId);
      const result = await parent.idle(
        parent.generation.dispatcher.submit({ ...order, approvals, parent }, false).result,
      );
      return outputOf(parent, context.callId, result);
    },
  });
}

function defaultPrompt(args: unknown): string {
  const { prompt, ...others } = args as JsonObject;
  return typeof prompt === "string" && Object.keys(others).length === 0 ? prompt : JSON.stringify(args);
}

/** A child's call waits in its parent under the id `<parent's call>/<child's call>`. */
function answersFor(parent: HostedRun, callId: string): Record<string, boolean> {
  const nested =
    parent.session.state.batch?.approvals.filter((approval) => approval.callId.startsWith(`${callId}/`)) ?? [];
  return Object.fromEntries(
    nested.flatMap((approval) =>
      approval.verdict ? [[approval.callId.slice(callId.length + 1), approval.verdict === "approved"]] : [],
    ),
  );
}

function outputOf(
  parent: HostedRun,
  callId: string,
  { status, reason, message, text, output, pending = [] }: RunResult,
): unknown {
  if (status === "completed") return output ?? text;
  if (status === "aborted") throw new Error(message);
  if (reason === "store_error") throw new Suspension({ status, reason, message });
  if (status === "paused") {
    const lift = (call: PendingCall): PendingCall => ({ ...call, callId: `${callId}/${call.callId}` });
    const lifted = pending.map(lift);
    for (const call of lifted) {
      if (!parent.session.state.batch?.approvals.some((known) => known.callId === call.callId)) {
        requestApproval(parent, call);
      }
    }
    throw new Suspension(paused("approval", lifted));
  }
  const parentStop = reason === "budget" && checkLimits(parent);
  if (parentStop) throw new Suspension(parentStop);
  return toolOutput({ text: `The agent stopped (${reason}). ${message}`, isError: true });
}
