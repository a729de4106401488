// Gateways and workers that share one PostgreSQL store. Loaded only when a database is given.
import { sleep, systemClock } from "../core/clock.ts";
import type { RunEvent } from "../core/events.ts";
import type { JobContext } from "../jobs/change.ts";
import { EventFeed } from "../jobs/feed.ts";
import { createRunService } from "../jobs/service.ts";
import type { Dispatcher, EventSink, Log, RunService } from "../jobs/types.ts";
import type { Runner } from "../runner/types.ts";
import { type Backend, backendOf } from "../store/postgres/index.ts";
import { EventSender, receiveEvents } from "./bus.ts";
import { startPool } from "./pool.ts";
import { Tickets } from "./tickets.ts";

export interface Worker {
  /** Takes no more work, gives its runs `ms` to end, and leaves the rest to other workers. Closes the runner. */
  drain(ms: number): Promise<void>;
}

export interface WorkerOptions {
  /** Hears the events of this worker's own runs. */
  onEvent?(event: RunEvent): void;
}

interface Member {
  context: JobContext;
  backend: Backend;
  tickets: Tickets;
  sender: EventSender;
}

async function join(runner: Runner, log: Log): Promise<Member> {
  const backend = backendOf(runner.store);
  const tickets = new Tickets(backend.db);
  await tickets.migrate();
  const sender = new EventSender(backend.db, log);
  const context = { runner, inbox: await runner.store.inbox(), sink: sender, clock: systemClock, log };
  return { context, backend, tickets, sender };
}

/** A gateway's service over a runner with a PostgreSQL store. Unless `worker` is false, it also runs jobs itself. */
export async function createClusterService(runner: Runner, log: Log, { worker = true } = {}): Promise<RunService> {
  const { context, backend, tickets, sender } = await join(runner, log);
  const feed = new EventFeed();
  const events = receiveEvents(backend.db, feed);
  await events.ready;
  const stopPool = worker ? await startPool(context, backend, tickets) : undefined;
  const dispatcher: Dispatcher = {
    wake: (sessionId) => tickets.wake(sessionId),
    sweep: () => tickets.sweep(),
    async stop() {
      await stopPool?.();
      await sender.flush();
      await events.close();
    },
  };
  return createRunService(context, feed, dispatcher);
}

/** Runs the jobs that gateways accept, as many sessions at once as the lane `main` allows. */
export async function startWorker(runner: Runner, log: Log, { onEvent }: WorkerOptions = {}): Promise<Worker> {
  const { context, backend, tickets, sender } = await join(runner, log);
  const sink: EventSink = {
    publish(numbered) {
      sender.publish(numbered);
      onEvent?.(numbered.event);
    },
    settled: (runId) => sender.settled(runId),
  };
  const stopPool = await startPool({ ...context, sink }, backend, tickets);
  let drained: Promise<void> | undefined;

  async function drain(ms: number): Promise<void> {
    const quiet = new AbortController();
    const stopped = stopPool().then(() => quiet.abort());
    await sleep(systemClock, ms, quiet.signal);
    await runner.close();
    await stopped;
    await sender.flush();
  }

  return {
    drain(ms) {
      drained ??= drain(ms);
      return drained;
    },
  };
}
