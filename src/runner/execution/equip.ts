// A run is stored as names. This finds the tools, the hooks and the context that they stand for in this process.
import type { EventBody } from "../../core/events.ts";
import type { StoredRequest } from "../../core/run.ts";
import type { HookDispatch } from "../../hooks/dispatch.ts";
import type { Tenant } from "../../loop/tenant.ts";
import type { Toolbox } from "../../loop/tools/toolbox.ts";
import type { Schema } from "../../tools/types.ts";
import type { Generation } from "../generation.ts";
import type { LiveOptions } from "../types.ts";

export interface Equipment {
  hooks: HookDispatch;
  toolbox: Toolbox;
  context: unknown;
  tenant: Tenant;
  /** As it was given, since a Standard Schema checks more than the JSON Schema that is stored. */
  outputSchema?: Schema;
}

export interface Subject {
  sessionId: string;
  runId: string;
  signal: AbortSignal;
  emit(event: EventBody): void;
}

export async function equip(
  generation: Generation,
  { sessionId, runId, signal, emit }: Subject,
  request: StoredRequest,
  live: LiveOptions,
): Promise<Omit<Equipment, "tenant">> {
  const agent = request.agent === undefined ? undefined : generation.agents.require(request.agent);
  const { trigger = "user", inheritTools = true, clientTools = [] } = request;
  // A copy, since the inbox and the session's state hold the stored one.
  const context = live.context === undefined ? structuredClone(request.context) : live.context;
  const external = [
    ...((agent ? agent.externalTools : (live.externalTools ?? request.externalTools)) ?? []),
    ...clientTools.map((tool) => ({ ...tool, unchecked: true })),
  ];
  const own = { tools: (agent ?? live).tools, externalTools: external.length > 0 ? external : undefined, context };
  const notice = (message: string): void => emit({ type: "notice", message });
  const toolbox = await generation.tools.toolboxFor(own, inheritTools && !agent, signal, notice, agent?.mcp);
  const hooks = generation.hooksFor({ sessionId, runId, trigger, context, signal }, emit);
  return { hooks, toolbox, context, outputSchema: live.outputSchema ?? agent?.outputSchemaFor(request) };
}
