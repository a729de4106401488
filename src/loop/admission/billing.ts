// Puts a run's calls on the bill.
import { systemClock } from "../../core/clock.ts";
import { newId } from "../../core/ids.ts";
import { NO_USAGE, type Usage } from "../../core/usage.ts";
import type { BilledCall } from "../../store/ledger/types.ts";
import { chargeParents, commitParents } from "../limits.ts";
import type { Target } from "../model/target.ts";
import type { Run } from "../run.ts";
import type { Session } from "../state/session.ts";

let processId: string | undefined;
let calls = 0;

/** The call that the run is about to make, with what it costs if nothing more is heard of it. */
export function callOf(run: Run, { model, facts, promptTokens }: Target): BilledCall {
  const usage: Usage = Object.assign({}, NO_USAGE, { input: promptTokens });
  if (facts.costOf) usage.costUsd = facts.costOf(usage);
  processId ??= newId("c", systemClock);
  return {
    id: processId + (calls++).toString(36),
    at: run.session.wallClock.now(),
    ref: refOf(run),
    model: model.ref,
    tenant: run.session.state.run.request.tenant,
    agent: agentOf(run),
    usage,
  };
}

/** When the journal of the session's last run ends, if a crash left that run open. */
export function crashTimeOf({ state: { run } }: Session): number | undefined {
  return run.id && !run.result ? run.updatedAt : undefined;
}

/** Adds to a crashed run's own usage the call that was under way. Whoever resumes or closes such a run does this. */
export async function chargeLostCall(
  run: Pick<Run, "bill" | "session" | "parent">,
  since: number | undefined,
): Promise<void> {
  if (since === undefined) return;
  const call = await run.bill.unsettled(refOf(run), since).catch(() => undefined);
  if (!call) return;
  const { model, at: startedAt, usage } = call;
  const attempt = { model, startedAt, usage, estimated: true, contextTokens: usage.input, contextWindow: 0 } as const;
  run.session.record({ type: "spend", purpose: "crash", attempt });
  chargeParents(run, usage, 0);
  await commitParents(run);
}

/** The journal is committed before each call, so only the one after its last can be missing from it. */
function refOf({ session }: Pick<Run, "session">): string {
  const { id, calls = 0 } = session.state.run;
  return `${session.cacheKey.slice(0, 8)} ${id} ${calls}`;
}

/** A child is billed to the agent of the run at the top. */
function agentOf({ parent, session }: Run): string | undefined {
  return parent ? agentOf(parent) : session.state.run.request.agent;
}
