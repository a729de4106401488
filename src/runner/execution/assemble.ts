import { textTokens } from "../../context/tokens.ts";
import type { EventBody } from "../../core/events.ts";
import { joinGuards } from "../../core/permissions.ts";
import { TO_MODEL } from "../../loop/instructions.ts";
import { RunHealth } from "../../loop/recovery/run-health.ts";
import type { Mailbox, Run } from "../../loop/run.ts";
import type { Session } from "../../loop/state/session.ts";
import { openWaits } from "../../loop/state/waits.ts";
import { waitForStore } from "../../loop/store-wait.ts";
import { withoutForbidden } from "../../loop/tools/forbidden.ts";
import type { Execution } from "../../scheduler/drain.ts";
import type { LanePlace } from "../../scheduler/lanes.ts";
import { compileSchema } from "../../tools/schema.ts";
import type { Generation } from "../generation.ts";
import type { Equipment } from "./equip.ts";
import type { LiveRun } from "./live-run.ts";
import { joinTexts } from "./opening-hooks.ts";
import type { LivePlan } from "./plan.ts";

export type Execute = (generation: Generation, plan: LivePlan, liveRun: LiveRun) => Execution;

/** A run with what a child run needs of it. */
export interface HostedRun extends Run {
  generation: Generation;
  ephemeral: boolean;
  execute: Execute | undefined;
}

export interface RunParts extends Equipment {
  generation: Generation;
  plan: LivePlan;
  session: Session;
  place: LanePlace;
  signal: AbortSignal;
  emit(event: EventBody): void;
  execute?: Execute;
}

/** Lays the options that are stored with the session's run over the config. */
export function assembleRun({ generation, plan, session, hooks, place, signal, emit, ...parts }: RunParts): HostedRun {
  const { settings, transport, models, health, notes, bill, limiter } = generation;
  const { id, request } = session.state.run;
  const { stored, parent } = plan;
  const guards = joinGuards(joinGuards(parent?.run.permissions, request.guards ?? {}), settings.tools);
  const permissions = { ...guards, approval: settings.tools.approval };
  const chosen = typeof request.toolChoice === "object" ? request.toolChoice.name : undefined;
  const toolbox = withoutForbidden(parts.toolbox, permissions, chosen);
  const schema = parts.outputSchema ?? request.outputSchema;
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
    bill,
    limiter,
    tenant: parts.tenant,
    id,
    session,
    chain: generation.chainFor(request),
    system: system || undefined,
    fixedTokens: textTokens(system) + toolbox.tokens,
    limits: { ...settings.limits, ...request.limits },
    retries: request.retries ? { ...settings.retries, ...request.retries } : settings.retries,
    // A stored run that gave up on its store would be started again, and would buy again what it was holding.
    timeouts: { ...settings.timeouts, ...request.timeouts, ...(stored && { storeMs: null }) },
    cwd: request.cwd ?? generation.cwd,
    toolbox,
    permissions,
    outputSchema,
    hooks,
    context: parts.context,
    signal,
    abandoned: generation.closed,
    parent: parent?.run,
    stragglers: new Set(),
    emit,
    idle: (waiting) => place.idle(waiting),
    approve: plan.live.approve,
    onProgress: (stored ?? parent?.run)?.onProgress,
    mailbox: (stored ?? parent)?.mailbox ?? callersMailbox(generation, plan, session),
    unannounced: [],
    stalled: new Set(),
    execute: parts.execute,
    generation,
    ephemeral: plan.ephemeral === true,
  };
  session.waitForStore = waitForStore(run);
  return run;
}

/** An answer is for a call that waited when it was given, and not for a later one with the same id. */
function callersMailbox({ store }: Generation, { resume, ephemeral }: LivePlan, session: Session): Mailbox {
  const waiting = resume ? openWaits(session.state).map(({ callId }) => callId) : [];
  const only = <Answer>(given: Readonly<Record<string, Answer>> = {}): Record<string, Answer> =>
    Object.fromEntries(Object.entries(given).filter(([callId]) => waiting.includes(callId)));
  return {
    answers: async () => ({ approvals: only(resume?.approvals), results: only(resume?.results) }),
    signals: async () => (ephemeral ? [] : ((await store.signals?.(session.id)) ?? [])),
  };
}
