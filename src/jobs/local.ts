import { systemClock } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import type { Runner } from "../runner/types.ts";
import type { JobContext } from "./change.ts";
import { drainSession, type SessionDrain } from "./drain.ts";
import { EventFeed } from "./feed.ts";
import { createRunService } from "./service.ts";
import type { Dispatcher, Log, RunService } from "./types.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;

/** Runs every job in this process, starting with those that an earlier process left. */
export async function localRunService(runner: Runner, log: Log, feed = new EventFeed()): Promise<RunService> {
  const context: JobContext = { runner, inbox: await runner.store.inbox(), sink: feed, clock: systemClock, log };
  return createRunService(context, feed, localDispatcher(context));
}

function localDispatcher(context: JobContext): Dispatcher {
  const drains = new Map<string, SessionDrain>();
  const setbacks = new Map<string, { waitMs: number; until: number }>();
  const stopping = new AbortController();

  async function start(sessionId: string): Promise<void> {
    const drain = drainSession(context, sessionId, stopping.signal);
    drains.set(sessionId, drain);
    try {
      await drain.done;
      setbacks.delete(sessionId);
    } catch (error) {
      const waitMs = Math.min(2 * (setbacks.get(sessionId)?.waitMs ?? FIRST_RETRY_MS / 2), LONGEST_RETRY_MS);
      setbacks.set(sessionId, { waitMs, until: context.clock.now() + waitMs });
      context.log("error", "session.stalled", { sessionId, error: messageOf(error), retryInMs: waitMs });
    }
    if (drains.get(sessionId) === drain) drains.delete(sessionId);
  }

  return {
    async wake(sessionId) {
      if (drains.get(sessionId)?.nudge()) return;
      if (context.clock.now() >= (setbacks.get(sessionId)?.until ?? 0)) void start(sessionId);
    },
    async stop() {
      stopping.abort();
      await Promise.allSettled([...drains.values()].map((drain) => drain.done));
    },
  };
}
