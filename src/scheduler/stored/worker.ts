// What a process does once it has called `work()`: it runs stored jobs, calls the webhook and removes what is old.
import { DEFAULT_RETRY_BUDGETS } from "@keelson/policy";
import { fileBytesIn, type Job } from "../../store/inbox.ts";
import { NamedMutex } from "../../store/mutex.ts";
import type { OnHeldBack } from "../../store/wakeups.ts";
import { type Execution, type Scheduler, SessionDrain } from "../drain.ts";
import type { StoredStart } from "../plan.ts";
import { eventSeq, STOPS, STORED, type Stop } from "../rules/jobs.ts";
import { judgeCrashes } from "../rules/next.ts";
import { type Context, changeJobs } from "./context.ts";
import { keepRemovingOld } from "./retention.ts";
import { openRuns } from "./views.ts";
import { sendDueWebhooks } from "./webhook.ts";

const SUSPECT = "suspect";

/** Works until `stopping` aborts. `stopped` resolves once its runs have ended or been handed over. */
export async function startWorker(context: Context, stopping: AbortSignal): Promise<{ stopped: Promise<unknown> }> {
  if (stopping.aborted) return { stopped: Promise.resolve() };
  const { clock, log, wakeups } = context;
  const { lanes, gateway } = context.settings();
  const { webhook } = gateway;
  const suspects = new NamedMutex();

  function schedulerFor(assertHeld: () => void, onHeldBack: OnHeldBack = () => {}): Scheduler {
    const update: Scheduler["update"] = (sessionId, rule) =>
      changeJobs(context, sessionId, (open, signals) => {
        assertHeld();
        return rule(open, signals);
      });
    const reviewPause = (sessionId: string): Promise<unknown> => openRuns(context, sessionId);
    return {
      variant: STORED,
      clock,
      stopping,
      update,
      reviewPause,
      execute: (job) => execute(context, update, suspects, job, onHeldBack),
    };
  }

  const { stopped } = await wakeups.attach({
    clock,
    log,
    stopping,
    capacity: lanes.main ?? 1,
    drain: (sessionId, ...hooks) => new SessionDrain(schedulerFor(...hooks), sessionId),
    deliver: webhook ? () => sendDueWebhooks(context, webhook, stopping) : undefined,
  });
  return { stopped: Promise.all([stopped, keepRemovingOld(context, stopping)]) };
}

function execute(
  context: Context,
  update: Scheduler["update"],
  suspects: NamedMutex,
  job: Job,
  onHeldBack: OnHeldBack,
): Execution {
  const { runId, sessionId, input, resume, starts, abort, crashes } = job;
  const { inbox, wakeups } = context;
  let verdict: ReturnType<typeof judgeCrashes> = "run";
  let isSuspect = crashes !== undefined;
  let isApart = false;
  let holdsFiles = fileBytesIn(input) > 0;

  const mark = async (fields: Partial<Job>): Promise<unknown> =>
    update(sessionId, (open) => ({
      jobs: open
        .filter((now) => now.runId === runId && now.starts === starts && now.state === "running")
        .map((now) => ({ ...now, ...fields })),
    }));
  const letNextSuspectRun = (): void => {
    if (isApart) suspects.release(SUSPECT);
    isApart = false;
  };

  const stored: StoredStart = {
    lastSeq: eventSeq(job, 0),
    isRestart: starts > 1,
    ownRunsOnly: job.ownRunsOnly,
    chatMark: job.turn,
    mailbox: {
      // Read as a change, so that an answer which is being stored does not lose to the clock.
      async answers() {
        const { open } = await inbox.update(sessionId, (open) => ({ open, jobs: [] }));
        return open.find((now) => now.runId === runId)?.resume ?? {};
      },
      signals: () => inbox.signals(sessionId),
    },
    onEvent(event) {
      // The journal has the prompt before a model is called. If this write fails, the run's end drops them.
      if (event.type === "attempt.start" && input && holdsFiles) {
        holdsFiles = false;
        mark({ input: { ...input, attachments: undefined, history: undefined } }).catch(() => {});
      }
      // A run's end is announced once the inbox has it.
      if (event.type !== "run.end") return wakeups.publish(event);
      const { reason, message } = event.result;
      if (reason !== "store_error") return;
      wakeups.publish({
        type: "notice",
        message: `The run is waiting for its store. ${message}`,
        runId,
        seq: event.seq,
      });
    },
    stopForCrashes({ retries }) {
      const { maxCrashes = DEFAULT_RETRY_BUDGETS.maxCrashes } = { ...context.settings().retries, ...retries };
      verdict = judgeCrashes(job, maxCrashes);
      return verdict === "stop" ? crashLoop(crashes) : undefined;
    },
    async beforeWork(idle, signal) {
      if (!isSuspect) return;
      if (verdict === "run_apart") await idle(suspects.take(SUSPECT, { signal }));
      isApart = verdict === "run_apart";
      await mark({ retrying: true });
    },
    onHeldBack,
    onProgress() {
      if (!isSuspect) return;
      isSuspect = false;
      void mark({ crashes: undefined, retrying: undefined }).then(letNextSuspectRun, letNextSuspectRun);
    },
  };

  const stop = abort && STOPS[abort];
  const execution = context.execute({ sessionId, runId, input, resume, stop, stored });
  // Not before the inbox has the outcome, or the next suspect's crash would count against this run too.
  const released = (): Promise<void> => execution.released().finally(letNextSuspectRun);
  return { ...execution, released };
}

function crashLoop(crashes: number | undefined): Stop {
  const message =
    `The run's process died ${crashes} times before the run got any further, so it was not started again. ` +
    "Look for a tool or a hook that crashes or runs out of memory on this run's input, mend it, and resume the run.";
  return { status: "blocked", reason: "crash_loop", message };
}
