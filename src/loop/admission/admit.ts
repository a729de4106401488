// Everything that stands between a call that is ready and the provider: the gate, and then the reservations.
import type { CallOutcome, Failure, Situation, Streak } from "@keelson/policy";
import { preloadable } from "../../core/on-demand.ts";
import { promptTokens } from "../../core/usage.ts";
import type { Model, ModelRequest, ResponseHeaders } from "../../providers/types.ts";
import type { AttemptRecord } from "../../store/entries.ts";
import { elapsedMs } from "../limits.ts";
import { healthOf, type Target } from "../model/target.ts";
import type { Run } from "../run.ts";
import { callOf } from "./billing.ts";
import { passGates } from "./gates.ts";
import type { Approach, Departure, Passage } from "./passage.ts";

const loadBudgets = preloadable(() => import("./budgets.ts"));

/** After a longer wait, other runs may have learnt that the key or the model is to be left alone. */
const STALE_MS = 100;

export interface Entering {
  target: Target;
  chain: readonly Model[];
  streak: Streak;
  deadline: number;
  request: Pick<ModelRequest, "maxOutputTokens">;
}

export interface Settlement {
  record: AttemptRecord;
  failure: Failure | undefined;
  headers: ResponseHeaders | undefined;
}

/** Must be followed by `settle` or `cancel`. */
export interface Admitted {
  /** With the key whose gate it passed. */
  target: Target;
  /** Puts it on the bill. */
  begin(): Promise<void> | undefined;
  settle(settlement: Settlement): Promise<unknown> | undefined;
  cancel(): Promise<unknown>;
}

/** With nothing in it, the caller looks at the run again: it was aborted, has met a limit, or needs another target. */
export type Entry = { admitted?: Admitted; departure?: Departure };

export async function admit(run: Run, entering: Entering): Promise<Entry> {
  const { target, chain, streak, deadline } = entering;
  const call = callOf(run, target);
  const approach: Approach = { id: call.id, target, chain, streak, deadline };
  const reservation = drawsOnOthers(run)
    ? new (await loadBudgets()).Reservation(run, target, call, entering.request.maxOutputTokens)
    : undefined;
  const arrivedAt = run.clock.now();
  let { grant: passage, reason: departure } = await passGates(run, approach);
  // A call that waits for a budget gives its pass back, and then comes to the gate with its reservation.
  const returnPass = (): void => {
    void passage?.gate.settle(passage.pass, { kind: "unsent" });
    passage = undefined;
  };
  const cancel = async (): Promise<unknown> => {
    returnPass();
    return reservation?.settle();
  };

  let admitted: Admitted | undefined;
  try {
    if (passage && reservation) {
      if (!(await reservation.take(deadline, returnPass))) return {};
      if (!passage) ({ grant: passage, reason: departure } = await passGates(run, approach));
    }
    if (!passage) return { departure };
    if (run.clock.now() - arrivedAt > STALE_MS && (await hasCooled(run, entering, passage, arrivedAt))) return {};

    const { key, gate, pass } = passage;
    admitted = {
      target: key === target.key ? target : { ...target, key },
      begin() {
        call.at = run.session.wallClock.now();
        return run.bill.begin(call);
      },
      settle(settlement) {
        const { record, headers } = settlement;
        run.bill.settle(call, record.usage);
        const outcome = outcomeOf(run, entering, settlement);
        const told = gate.settle(pass, outcome, headers);
        const released = reservation?.settle(record.usage);
        // What follows a refusal depends on what the gate makes of it.
        return outcome.kind === "refused" ? Promise.all([released, told]) : released;
      },
      cancel,
    };
    return { admitted };
  } finally {
    if (!admitted) await cancel();
  }
}

function drawsOnOthers({ parent, settings, tenant }: Run): boolean {
  return parent !== undefined || Boolean(settings.budgets?.length) || tenant.budgets.length > 0;
}

async function hasCooled(run: Run, { target }: Entering, { key }: Passage, since: number): Promise<boolean> {
  await run.health.refresh();
  const [model] = healthOf(run, [target.model]);
  const { bench, limit } = model?.keys.find(({ id }) => id === key.id) ?? {};
  const now = run.clock.now();
  return [model?.cooldown, bench, limit].some(
    (cooldown) => cooldown && cooldown.since >= since && cooldown.until > now,
  );
}

function outcomeOf(run: Run, { target }: Entering, { record: { usage }, failure }: Settlement): CallOutcome {
  if (failure && isForGate(run, failure)) {
    const runningSince = run.session.wallClock.now() - elapsedMs(run);
    return { kind: "refused", run: run.id, runningSince, failure };
  }
  // Anthropic does not count what it reads from its cache.
  const input = promptTokens(usage) - (target.model.provider.api === "anthropic" ? usage.cacheRead : 0);
  const size = { input, output: usage.output };
  return failure || input === 0 ? { kind: "failed", size } : { kind: "answered", run: run.id, size };
}

/** A quota that is gone for hours, or a request that is too large for any minute, is not a matter of pace. */
function isForGate({ retries }: Run, { reason, waitCanHelp, tokenAllowance, retryAfterMs = 0 }: Failure): boolean {
  return reason === "rate_limit" && waitCanHelp && !tokenAllowance && retryAfterMs <= retries.maxWaitMs;
}

/** How a refused call stands among the other runs' calls to its key and model. */
export function companyOf(run: Run, { model, key }: Target, failure: Failure, streak: Streak): Situation["company"] {
  if (!isForGate(run, failure)) return undefined;
  const { learnt, lastSuccess } = run.limiter.gate(model, key).line.state;
  if (learnt) return "paced";
  const since = streak.paced?.at ?? streak.since ?? run.clock.now() - elapsedMs(run);
  return lastSuccess && lastSuccess.run !== run.id && lastSuccess.at > since ? "passing" : undefined;
}
