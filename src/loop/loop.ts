import { imagesToRetire } from "../context/rewrite.ts";
import { checkLimits, checkLoops } from "./limits.ts";
import { judgeAnswer } from "./model/answer.ts";
import { attemptStep } from "./model/step.ts";
import { chooseTarget } from "./model/target.ts";
import { causeToCompact, compact } from "./recovery/compaction.ts";
import { carryOut, decide } from "./recovery/recovery.ts";
import type { Ending, Run } from "./run.ts";
import { hasAnswer } from "./state/state.ts";
import { runTools } from "./tools/calls.ts";
import { replaceTools } from "./tools/replace.ts";
import { pause } from "./waits/waits.ts";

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
    const ending = await runTools(run);
    if (ending || state.batch || run.signal.aborted) return ending;
  }
  const fetching = run.fetchSteers?.();
  if (fetching) await fetching;
  if (run.signal.aborted) return undefined;
  if (state.steers.length > 0 && !state.run.cut) session.record({ type: "steer.deliver" });
  if (hasAnswer(state)) return state.deferred && !state.run.cut ? pause(run) : judgeAnswer(run);

  const stop = checkLoops(run) ?? checkLimits(run);
  if (stop) return stop;

  const count = imagesToRetire(state.messages, run.id);
  if (count > 0) session.record({ type: "images.retire", count });

  const renewal = run.toolbox.renew?.();
  if (renewal) await replaceTools(run, renewal);

  const target = await chooseTarget(run);
  const cause = causeToCompact(run, target);
  if (cause) return void (await compact(run, target, cause));

  const failed = await attemptStep(run, target);
  if (!failed || "status" in failed) return failed;

  const decision = await decide(run, failed);
  return carryOut(run, failed, decision);
}
