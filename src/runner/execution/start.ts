// From an open session to a run that the loop can take, or to the result of one that needs no loop.

import { preloadable } from "../../core/on-demand.ts";
import { Refusal } from "../../core/refusal.ts";
import type { RunResult, StoredRequest } from "../../core/run.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { chargeLostCall, crashTimeOf } from "../../loop/admission/billing.ts";
import { loadTools } from "../../loop/load.ts";
import type { Ending } from "../../loop/run.ts";
import { mergeRequest } from "../../loop/state/fold.ts";
import type { Session } from "../../loop/state/session.ts";
import { hasAnswer } from "../../loop/state/state.ts";
import { callsToCancel } from "../../loop/state/waits.ts";
import { NO_TENANT } from "../../loop/tenant.ts";
import { createToolbox } from "../../loop/tools/toolbox.ts";
import { findResult } from "../../scheduler/journal.ts";
import type { LanePlace } from "../../scheduler/lanes.ts";
import { STOPS, type Stop } from "../../scheduler/rules/jobs.ts";
import { contentOf } from "../../scheduler/rules/messages.ts";
import type { Outcome } from "../../scheduler/rules/settle.ts";
import type { Generation } from "../generation.ts";
import { assembleRun, type Execute, type HostedRun } from "./assemble.ts";
import { beginRun } from "./begin.ts";
import { type Equipment, equip } from "./equip.ts";
import { firstMove } from "./first-move.ts";
import type { LiveRun } from "./live-run.ts";
import { changesOf, type LivePlan } from "./plan.ts";
import { unstartedResult } from "./result.ts";
import type { TenantPlace } from "./tenant-place.ts";
import { loadTelemetry, tracingIsOn } from "./tracing.ts";

const loadResume = preloadable(() => import("./resume.ts"));

export interface Start {
  generation: Generation;
  plan: LivePlan;
  liveRun: LiveRun;
  session: Session;
  place: LanePlace;
  tenantPlace: TenantPlace;
  execute: Execute;
}

type Started = { run: HostedRun; ending?: Ending } | { result: RunResult; record: Outcome["record"] };

export async function startRun(start: Start): Promise<Started> {
  const { generation, plan, liveRun, session } = start;
  const { run: last } = session.state;
  const { runId, input, stored } = plan;
  // Something else may have used the session since, and the journal's last run is then another.
  if (stored?.isRestart && runId && runId !== last.id) {
    const result = await findResult(generation.store, session.id, runId);
    if (result) return { result, record: "in_journal" };
  }
  const tenant = tenantOf(plan, session);
  const move = firstMove(plan, last);
  if (move === "hold_back") return unstarted(start, { status: "paused" }, "held_back");
  if (move !== "begin") liveRun.runId = last.id;
  if (typeof move === "object") {
    if (!runId) liveRun.emit({ type: "notice", message: "The run had already completed. This is its stored result." });
    return { result: move, record: "in_journal" };
  }

  const request = move === "begin" ? { ...input, tenant } : mergeRequest(last.request, changesOf(plan.resume));
  const { agents } = generation;
  const stop = plan.stop ?? (stored && (agents.stopFor(request) ?? stored.stopForCrashes(agents.requestOf(request))));
  if (stop) return move === "begin" ? unstarted(start, stop) : stopRun(start, stop);
  if (move === "begin") return begin(start, request);
  if (move === "resume" || !input) return resume(start, request);
  const messages = [{ id: runId ?? "", content: contentOf(input), whileWaiting: true }];
  return resume({ ...start, plan: { ...plan, input: undefined, resume: { messages } } }, request);
}

/** A session belongs to the tenant of its first run, and does not exist to any other. */
function tenantOf({ input, stored }: LivePlan, { id, state: { totals } }: Session): string | undefined {
  if (!input || (totals.runs === 0 && totals.tenant === undefined)) return input?.tenant;
  if (input.tenant === totals.tenant || (input.tenant === undefined && !stored)) return totals.tenant;
  throw new Refusal("not_found", `This tenant has no session ${JSON.stringify(id)}. Use another session id.`);
}

async function begin(start: Start, given: StoredRequest): Promise<Started> {
  const { generation, liveRun, session } = start;
  const { run: last } = session.state;
  const request = generation.agents.requestOf(given);
  const equipment = await prepare(start, request);
  const cancelEarlier = async (): Promise<void> => {
    if (callsToCancel(session.state).length === 0) return;
    await (await loadTools()).cancelCalls(await forStopping(start, STOPS.interrupted));
  };
  const begun = await beginRun({ ...start, ...equipment, request, cancelEarlier });
  if (!begun.stored) {
    return {
      result: { ...unstartedResult(generation, start.plan, liveRun, begun.ending), text: begun.text },
      record: "none",
    };
  }
  if (last.result?.status === "paused") {
    liveRun.emit({ type: "notice", message: `This run takes the place of the paused run ${last.id}.` });
  }
  return { run: await traced(start, equipment), ending: begun.ending };
}

async function resume(start: Start, request: StoredRequest): Promise<Started> {
  const { generation, plan, liveRun, session } = start;
  const { run, batch } = session.state;
  // A crash outside a tool leaves those who follow the run with the text of an attempt that nobody closed.
  if (plan.stored && !run.result && !batch && !hasAnswer(session.state)) {
    const model = run.model ?? request.model ?? generation.settings.model ?? "";
    liveRun.emit({ type: "attempt.discarded", step: run.steps + 1, model, usage: NO_USAGE, reason: "crash" });
  }
  if (request.hasLiveContext && plan.live.context === undefined) {
    const message =
      "This run was started with a `context`, and is resumed without one. Give it again, or name an agent.";
    liveRun.emit({ type: "notice", message });
  }
  const crashedAt = crashTimeOf(session);
  const equipment = await prepare(start, request);
  await (await loadResume()).resumeRun({ ...start, ...equipment });
  const resumed = await traced(start, equipment);
  await chargeLostCall(resumed, crashedAt);
  return { run: resumed };
}

/** The run is opened only so that its journal records the end. */
async function stopRun(start: Start, ending: Stop): Promise<Started> {
  const { session } = start;
  const crashedAt = crashTimeOf(session);
  const run = await forStopping(start, ending);
  session.record({ type: "run.resume", changes: {}, totals: session.state.totals });
  await chargeLostCall(run, crashedAt);
  return { run, ending };
}

/** A run that is blocked gets none of the user's code, which may be what blocked it. */
async function forStopping(start: Start, { status }: Stop): Promise<HostedRun> {
  const { generation, plan, liveRun, session } = start;
  const { id: runId, request } = session.state.run;
  const subject = { sessionId: session.id, runId, signal: liveRun.signal, emit: liveRun.emit };
  const equipment =
    status === "aborted" && !generation.agents.stopFor(request)
      ? await equip(generation, subject, request, request.agent === undefined ? plan.live : {})
      : { hooks: generation.noHooks(subject), toolbox: createToolbox([]), context: undefined };
  return assembleRun({ ...start, ...equipment, ...subject, tenant: NO_TENANT });
}

async function prepare(
  { generation, plan, liveRun, session, place, tenantPlace }: Start,
  request: StoredRequest,
): Promise<Equipment> {
  const { runId, signal, emit } = liveRun;
  const tenant = await tenantPlace.take(request);
  await place.take(request);
  signal.throwIfAborted();
  await plan.stored?.beforeWork((waiting) => place.idle(waiting), signal);
  const equipment = await equip(generation, { sessionId: session.id, runId, signal, emit }, request, plan.live);
  signal.throwIfAborted();
  return { ...equipment, tenant };
}

async function traced(start: Start, equipment: Equipment): Promise<HostedRun> {
  const { generation, liveRun } = start;
  const run = assembleRun({ ...start, ...equipment, signal: liveRun.signal, emit: liveRun.emit });
  if (tracingIsOn(generation.settings)) (await loadTelemetry()).traceRun(run, liveRun);
  return run;
}

function unstarted({ generation, plan, liveRun }: Start, ending: Ending, record: Outcome["record"] = "none"): Started {
  return { result: unstartedResult(generation, plan, liveRun, ending), record };
}
