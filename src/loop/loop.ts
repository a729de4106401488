import { imagesToRetire } from "../context/rewrite.ts";
import { checkLimits, checkLoops } from "./limits.ts";
import { loadRecovery, loadTools } from "./load.ts";
import { judgeAnswer } from "./model/answer.ts";
import { attemptStep } from "./model/step.ts";
import { chooseTarget } from "./model/target.ts";
import { needsRoom } from "./recovery/needs-room.ts";
import type { Ending, Run } from "./run.ts";
import { hasAnswer } from "./state/state.ts";
import { replaceTools } from "./tools/replace.ts";

/**
 * The one loop. Each turn looks at the state and does the next thing, so a new run, a retry
 * and a resume after a crash are all the same code.
 */
export async function runLoop(run: Run): Promise<Ending> {
  while (!run.signal.aborted) {
    const ending = await turn(run);
    if (ending) return ending;
  }
  return { status: "aborted" };
}

async function turn(run: Run): Promise<Ending | undefined> {
  const { session } = run;
  const { state } = session;
  if (state.batch || state.deferred) {
    const ending = await (await loadTools()).runTools(run);
    if (ending || state.batch || run.signal.aborted) return ending;
  }
  const fetching = run.fetchSteers?.();
  if (fetching) await fetching;
  if (run.signal.aborted) return undefined;
  if (state.steers.length > 0 && !state.run.cut) session.record({ type: "steer.deliver" });
  if (hasAnswer(state)) return state.deferred && !state.run.cut ? (await loadTools()).pause(run) : judgeAnswer(run);

  const stop = checkLoops(run) ?? checkLimits(run);
  if (stop) return stop;

  const count = session.hasAttachments() ? imagesToRetire(state.messages, run.id) : 0;
  if (count > 0) session.record({ type: "images.retire", count });

  const renewal = run.toolbox.renew?.();
  if (renewal) await replaceTools(run, renewal);

  const target = await chooseTarget(run);
  if (needsRoom(run, target) && (await (await loadRecovery()).makeRoom(run, target))) return undefined;

  const failed = await attemptStep(run, target);
  if (!failed || "status" in failed) return failed;

  const { decide, carryOut } = await loadRecovery();
  const decision = await decide(run, failed);
  return carryOut(run, failed, decision);
}
