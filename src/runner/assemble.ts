import { textTokens } from "../context/tokens.ts";
import type { EventBody } from "../core/events.ts";
import { joinGuards, type StoredRequest } from "../core/permissions.ts";
import type { HookDispatch } from "../hooks/dispatch.ts";
import { TO_MODEL } from "../loop/instructions.ts";
import { RunHealth } from "../loop/recovery/run-health.ts";
import type { Run } from "../loop/run.ts";
import type { Session } from "../loop/state/session.ts";
import { waitForStore } from "../loop/store-wait.ts";
import { withoutForbidden } from "../loop/tools/checks.ts";
import type { Toolbox } from "../loop/tools/toolbox.ts";
import { compileSchema } from "../tools/schema.ts";
import type { Generation } from "./generation.ts";
import type { Order } from "./inputs.ts";
import type { Seat } from "./lanes.ts";
import { joinTexts } from "./opening-hooks.ts";

/** A run with what a child run needs to know of it. */
export interface HostedRun extends Run {
  generation: Generation;
  ephemeral: boolean;
}

export interface RunParts {
  generation: Generation;
  order: Pick<Order, "live" | "parent" | "ephemeral">;
  session: Session;
  hooks: HookDispatch;
  toolbox: Toolbox;
  seat: Seat;
  signal: AbortSignal;
  emit(event: EventBody): void;
}

/** Lays the options that are stored with the session's run over the config. */
export function assembleRun({ generation, order, session, hooks, seat, signal, emit, ...parts }: RunParts): HostedRun {
  const { settings, transport, models, health, notes } = generation;
  const { id, request } = session.state.run;
  const { live } = order;
  const guards = joinGuards(
    joinGuards(order.parent?.permissions, (request as StoredRequest).guards ?? {}),
    settings.tools,
  );
  const permissions = { ...guards, approval: settings.tools.approval };
  const chosen = typeof request.toolChoice === "object" ? request.toolChoice.name : undefined;
  const toolbox = withoutForbidden(parts.toolbox, permissions, chosen);
  const schema = live.outputSchema ?? request.outputSchema;
  const outputSchema = schema && compileSchema(schema);
  const system = joinTexts(
    request.system ?? settings.system,
    toolbox.instructions,
    outputSchema && TO_MODEL.outputFormat(outputSchema.json),
  );
  const run: HostedRun = {
    settings,
    clock: session.clock,
    transport,
    models,
    health: new RunHealth(health, session),
    notes,
    id,
    session,
    chain: generation.chainFor(request),
    system: system || undefined,
    fixedTokens: textTokens(system) + toolbox.tokens,
    limits: { ...settings.limits, ...request.limits },
    budgets: request.retries ? { ...settings.retries, ...request.retries } : settings.retries,
    timeouts: { ...settings.timeouts, ...request.timeouts },
    cwd: request.cwd ?? generation.cwd,
    toolbox,
    permissions,
    outputSchema,
    hooks,
    context: live.context,
    signal,
    abandoned: generation.closed,
    parent: order.parent,
    stragglers: new Set(),
    emit,
    idle: (waiting) => seat.idle(waiting),
    approve: live.approve,
    generation,
    ephemeral: order.ephemeral === true,
  };
  session.waitForStore = waitForStore(run);
  return run;
}
