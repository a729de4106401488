// One start of a run: its lane, its session, the loop, and its result.

import { KeelsonError, messageOf } from "../../core/errors.ts";
import type { RunResult, StoredRequest } from "../../core/run.ts";
import type { Session } from "../../loop/state/session.ts";
import { openWaits } from "../../loop/state/waits.ts";
import type { Execution } from "../../scheduler/drain.ts";
import { lastRunOf } from "../../scheduler/journal.ts";
import { LanePlace } from "../../scheduler/lanes.ts";
import type { Outcome } from "../../scheduler/rules/settle.ts";
import type { Generation } from "../generation.ts";
import type { HostedRun } from "./assemble.ts";
import { drive } from "./drive.ts";
import type { LiveRun } from "./live-run.ts";
import { changesOf, type LivePlan } from "./plan.ts";
import { endingAfter, unstartedResult } from "./result.ts";
import { startRun } from "./start.ts";
import { TenantPlace } from "./tenant-place.ts";

export function execute(generation: Generation, plan: LivePlan, liveRun: LiveRun): Execution {
  let report: (outcome: Outcome) => void = () => {};
  const outcome = new Promise<Outcome>((resolve) => {
    report = resolve;
  });
  const released = generation.track(liveRun, () => live(generation, plan, liveRun, report));
  const { steering, signal } = liveRun;
  return {
    outcome,
    released: () => released,
    abort: (reason) => liveRun.abort(reason),
    steer: (content, id) =>
      steering.open && !steering.full && !signal.aborted ? steering.send(content, id) : undefined,
    beforeNextTurn: (fetch) => steering.expect(fetch),
  };
}

/** Settles the run, and returns once the session and the lane are free again. Never throws. */
async function live(
  generation: Generation,
  plan: LivePlan,
  liveRun: LiveRun,
  report: (outcome: Outcome) => void,
): Promise<void> {
  const place = new LanePlace(generation.lanes, liveRun.signal);
  const tenantPlace = new TenantPlace(generation, plan, place, liveRun.signal);
  let session: Session | undefined;
  let run: HostedRun | undefined;
  let result: RunResult;
  let record: Outcome["record"] = "none";
  let misuse: KeelsonError | undefined;
  try {
    const request = plan.input
      ? generation.agents.requestOf(plan.input)
      : plan.stored && (await wokenRequest(generation, plan));
    if (request && !plan.stop) {
      if (request.tenant !== undefined) await tenantPlace.takeEarly(request);
      await place.take(request);
    }
    liveRun.signal.throwIfAborted();
    session = await generation.openSession(plan, liveRun, tenantPlace);
    const started = await startRun({ generation, plan, liveRun, session, place, tenantPlace, execute });
    run = "run" in started ? started.run : undefined;
    record = "run" in started ? "in_journal" : started.record;
    result =
      "run" in started ? await drive(started.run, liveRun, started.ending, plan.stored !== undefined) : started.result;
  } catch (error) {
    misuse = error instanceof KeelsonError && error.code !== "store" ? error : undefined;
    const message = generation.settings.secrets.redact(messageOf(error));
    const ending = misuse ? ({ status: "blocked", reason: "bad_request", message } as const) : undefined;
    result = unstartedResult(generation, plan, liveRun, ending ?? endingAfter(generation, liveRun, error));
  }

  const settle = (): void => {
    // The state runs ahead of the journal, so after a failed write it does not say what may leave the inbox.
    const isStored = record === "in_journal" && result.reason !== "store_error";
    const { run: stored, signalIds = [] } = (isStored && session?.state) || {};
    const { steerIds: messageIds = [], resumes = 0 } = stored?.id === result.runId ? stored : {};
    const waits = session ? openWaits(session.state) : [];
    const endSeq = liveRun.seq + 1;
    if (record === "held_back" || (misuse && !plan.stored)) liveRun.fail(misuse);
    else liveRun.succeed(result);
    report({ result, record, messageIds, signalIds, waits, resumes, endSeq });
  };
  // The result does not wait for a tool that ignores abort, but the session's next run does, until the grace is over.
  const stragglers = [...(run?.stragglers ?? [])];
  if (stragglers.length > 0) {
    settle();
    await Promise.all(stragglers);
  }
  await session?.close().catch(() => {});
  place.release();
  tenantPlace.release();
  if (stragglers.length === 0) settle();
}

/** Thousands of stored runs may wake at once, and must wait for their lanes without their sessions open. */
async function wokenRequest({ store }: Generation, plan: LivePlan): Promise<StoredRequest | undefined> {
  const start = plan.stop ? undefined : (await lastRunOf(store, plan.sessionId))?.start;
  return start && { ...start.request, ...changesOf(plan.resume) };
}
