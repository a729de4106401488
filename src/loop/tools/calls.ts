// Takes the open calls as far as they can go, and pauses the run when all that is left must wait.
import type { Ending, Run } from "../run.ts";
import { batchesOf, openWaits } from "../state/waits.ts";
import { announceWaits, endDueWaits, pause } from "../waits/waits.ts";
import { advanceBatch } from "./batch.ts";

export async function runTools(run: Run): Promise<Ending | undefined> {
  const { session, stalled } = run;
  const { state } = session;
  // Most steps have no waits, and are spared the awaits for them.
  if (openWaits(state).length > 0) await endDueWaits(run);
  for (;;) {
    const batch = batchesOf(state).find((each) => !stalled.has(each));
    if (!batch) break;
    const progress = await advanceBatch(run, batch);
    if (typeof progress === "object" || run.signal.aborted) return typeof progress === "object" ? progress : undefined;
    if (progress === "stalled" && !(await endDueWaits(run))) stalled.add(batch);
  }
  // A message that arrived during the batch joins right after it.
  await run.steersStored?.();
  if (run.unannounced.length > 0) await announceWaits(run);
  if (!state.batch) return undefined;
  if (!state.mustAnswer) return pause(run);
  session.record({ type: "calls.defer" });
  return undefined;
}
