import type { JsonObject } from "../../core/json.ts";
import { preloadable } from "../../core/on-demand.ts";
import { STOPS, type Stop } from "../../scheduler/rules/jobs.ts";
import { defineTool, SELF_LIMITING } from "../../tools/define.ts";
import type { Tool, ToolContext, ToolDefinition } from "../../tools/types.ts";
import type { RunOptions } from "../types.ts";

const loadCall = preloadable(() => import("./call-child.ts"));

type ChildOptions =
  | "system"
  | "model"
  | "tools"
  | "externalTools"
  | "thinking"
  | "outputSchema"
  | "limits"
  | "retries"
  | "timeouts"
  | "lane";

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
  const runChild = async (args: Args, context: ToolContext, stop?: Stop): Promise<unknown> =>
    (await loadCall()).callChild(name, { ...child, prompt: prompt(args) }, context, stop);
  const tool = defineTool<Args>({
    name,
    description,
    parameters,
    needsApproval,
    serial,
    timeoutMs: timeoutMs ?? SELF_LIMITING,
    // Running it again resumes the same child, which repeats nothing.
    replaySafe: true,
    execute: (args, context) => runChild(args, context),
  });
  tool.cancel = (args, context) => runChild(args as Args, context, STOPS.requested);
  return tool;
}

function defaultPrompt(args: unknown): string {
  const { prompt, ...others } = args as JsonObject;
  return typeof prompt === "string" && Object.keys(others).length === 0 ? prompt : JSON.stringify(args);
}
