// What must hold whenever the workers have been left alone for a while.
import { callsOf } from "../../../src/core/messages.ts";
import type { RunResult } from "../../../src/core/run.ts";
import type { Wait } from "../../../src/core/waits.ts";
import type { StoredRun } from "../../../src/index.ts";
import { type Message, withChildren } from "./plan.ts";
import type { World } from "./world.ts";

/** A time that has come this recently may still be on its way to a worker. */
const SLACK_MS = 5_000;
const MAX_CRASHES = 3;

export function checkNothingIsStuck(world: World, views: ReadonlyMap<Message, StoredRun>): void {
  const now = world.clock.now();
  const isDue = (time = Infinity): boolean => time < now - SLACK_MS;
  for (const [message, view] of views) {
    const job = world.inbox.jobs.get(view.runId);
    if (view.status === "blocked") checkBlame(world, view);
    else if (view.status === "paused") {
      world.check(view.waits?.length, "a run is paused, and waits for nothing");
      for (const wait of view.waits ?? []) {
        world.check(!isDue(wait.until) && !hasCome(world, view, wait), `a wake-up was lost: ${wait.kind}`);
      }
      const isAnswered =
        message.whilePaused !== "answer" || message.mode.startsWith("steer") || world.heard.has(message.id);
      world.check(isAnswered || wasDropped(world, message), "a message that joined a paused run was not answered");
    } else if (job?.state === "paused") world.check(!isDue(job.wakeAt), "a wake-up was lost: time");
    else if (view.status === "queued" || view.status === "running") {
      if (![job, world.inbox.jobs.get(job?.steers ?? "")].every((each) => isDue(each?.notBefore ?? 0))) continue;
      const isBehindPause = world.inbox.openJobs(view.sessionId).some(({ state }) => state === "paused");
      const waits = message.whilePaused === "wait" || message.mode === "steer_run";
      world.check(isBehindPause && waits && !world.heard.has(message.id), "a wake-up was lost: a run stays queued");
      world.seen.add("a message waited behind a pause");
    }
  }
}

function hasCome(world: World, { sessionId, pending }: RunResult, { kind, name, callId }: Wait): boolean {
  if (kind === "timer") return false;
  if (kind !== "signal") {
    const args = pending?.find((call) => call.callId === callId)?.args as { task: string };
    return world.answers.stored.has(args.task) && world.resumed.size === 0;
  }
  const consumed = signalsConsumed(world, sessionId);
  const { signals = [] } = world.plan.sessions.find(({ id }) => id === sessionId) ?? {};
  return signals.some(
    (signal) => signal.name === name && world.signalled.has(signal.id) && !consumed.includes(signal.id),
  );
}

export function signalsConsumed(world: World, sessionId: string): string[] {
  return world.entriesOf(sessionId).flatMap((entry) => (entry.type === "wait.end" && entry.outcome.signal?.id) || []);
}

/** Only a missing agent may block a run, or a worker that it has taken down or that was lost by other means too. */
function checkBlame(world: World, { reason, message, sessionId }: RunResult): void {
  const { faults, crashes } = world.losses;
  if (reason === "unknown_agent") {
    world.check(world.seen.has("deploy: no agent"), "an agent was unknown for no reason");
    return;
  }
  world.check(reason === "crash_loop", `a run was blocked by ${reason}: ${message}`);
  const called = world
    .entriesOf(sessionId)
    .flatMap((entry) => (entry.type === "reply" ? callsOf(entry.message) : []))
    .flatMap(({ arguments: { task } }) => world.tasks.get(`${task}`) ?? []);
  const isKiller = called.flatMap(withChildren).some(({ tool }) => tool === "crash");
  world.check(faults + crashes >= MAX_CRASHES, "a run was given up too early");
  world.check(isKiller || faults > 0, "a neighbour was blamed for a crash");
}

/** An abort takes with it the messages that had joined the run and not reached the model, even if the run is resumed. */
export function wasDropped(world: World, { id }: Message): boolean {
  const host = world.inbox.jobs.get(world.accepted.get(id) ?? "")?.joinedTo;
  const isItsAbort = ({ entry }: World["stored"][number]): boolean =>
    entry.type === "run.end" &&
    entry.result.runId === host &&
    entry.result.status === "aborted" &&
    entry.result.reason !== "shutdown";
  return !world.heard.has(id) && world.stored.some(isItsAbort);
}
