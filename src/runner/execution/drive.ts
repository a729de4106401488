// Runs the loop, takes in steering messages meanwhile, and records the end.
import type { RunResult } from "../../core/run.ts";
import { elapsedMs } from "../../loop/limits.ts";
import { loadTools } from "../../loop/load.ts";
import { runLoop } from "../../loop/loop.ts";
import type { Ending, Run } from "../../loop/run.ts";
import { callsToCancel, openWaits } from "../../loop/state/waits.ts";
import type { HostedRun } from "./assemble.ts";
import type { LiveRun } from "./live-run.ts";
import { recordMessage } from "./message.ts";
import { endingAfter, resultOf, storable } from "./result.ts";

const HEARTBEAT_MS = 15_000;

/** With an `early` ending, no model is called. The abort of a stored run takes its undelivered messages with it. */
export async function drive(
  run: HostedRun,
  liveRun: LiveRun,
  early: Ending | undefined,
  isStored: boolean,
): Promise<RunResult> {
  const { session, generation } = run;
  const stopHeartbeat = beat(run);
  let ending: Ending;
  try {
    await session.commit();
    if (!early) acceptSteers(run, liveRun);
    run.emit({
      type: "run.start",
      sessionId: session.id,
      model: run.chain[0]?.ref ?? "",
      resumes: session.state.run.resumes,
    });
    for (const message of session.damage) run.emit({ type: "notice", message });
    ending = early ?? (await loopUntilQuiet(run, liveRun));
    if (!early && openWaits(session.state).length > 0) ending = await (await loadTools()).keepWaits(run, ending);
    if (!early && ending.status === "aborted") ending = endingAfter(generation, liveRun);
    if (isStopped(ending) && callsToCancel(session.state).length > 0) await (await loadTools()).cancelCalls(run);
  } catch (error) {
    ending = endingAfter(generation, liveRun, error);
  }
  stopHeartbeat();
  liveRun.steering.close();
  await liveRun.steering.settled();

  if (isStored && isStopped(ending) && session.state.steers.some(({ note }) => !note))
    session.record({ type: "steer.drop" });

  let result = resultOf(run, ending);
  // Whoever hears of the end may ask for the bill at once.
  const billed = run.bill.flush();
  if (result.reason !== "store_error") {
    session.record({ type: "run.end", result: storable(result), totals: session.state.totals });
    await session.commit().catch((error) => {
      result = resultOf(run, endingAfter(generation, liveRun, error));
    });
  }
  await billed;
  if (run.hooks.has("agent_end")) {
    const { status, message, durationMs } = result;
    await run.hooks.tell("agent_end", () => ({
      messages: session.state.messages,
      success: status === "completed",
      error: message,
      durationMs,
      result,
    }));
  }
  return result;
}

function isStopped({ status, reason }: Ending): boolean {
  return status === "aborted" && reason !== "shutdown";
}

/** A message that arrives while the model answers gets a further turn. */
async function loopUntilQuiet(run: Run, { steering }: LiveRun): Promise<Ending> {
  const { state } = run.session;
  for (;;) {
    await steering.settled();
    const ending = await runLoop(run);
    const hasAnswered = ending.status === "completed" || (ending.status === "paused" && !state.batch);
    if (hasAnswered && (steering.busy || steering.expects || state.steers.length > 0)) continue;
    steering.close();
    return ending;
  }
}

function acceptSteers(run: HostedRun, { steering }: LiveRun): void {
  const { session } = run;
  steering.attach(
    async (content, id) => {
      const isTaken = await recordMessage(run, { content, id }, run.system);
      await session.commit();
      return isTaken;
    },
    () => session.state.steers.length,
  );
  run.steersStored = () => (steering.busy ? steering.settled() : undefined);
  run.fetchSteers = () => (steering.expects ? steering.fetchExpected() : undefined);
}

function beat(run: Run): () => void {
  const next = (): (() => void) =>
    run.clock.after(HEARTBEAT_MS, () => {
      cancel = next();
      run.emit({ type: "heartbeat", step: run.session.state.run.steps + 1, elapsedMs: elapsedMs(run) });
    });
  let cancel = next();
  return () => cancel();
}
