// graphile-worker, set up so that it outlasts any outage and is back at work the moment that one ends.
import { EventEmitter } from "node:events";
import { runTaskList, type TaskList, type WorkerPool } from "graphile-worker";
import type pg from "pg";
import { sleep, systemClock } from "../../../core/clock.ts";
import { NamedMutex } from "../../mutex.ts";
import { type Database, ignore } from "../database.ts";
import { QUEUE_OPTIONS } from "./queue.ts";

/** One listens for wake-ups; the other takes and completes them. */
const CONNECTIONS = 2;
/** How late a timer may fire. */
const POLL_MS = 250;
const RECONNECT_MS = 150;
const FAREWELL_MS = 1_000;

/** Hands wake-ups to `tasks` until `stopping` aborts. Returns a function to call once the last task has ended. */
export function startEngine(db: Database, tasks: TaskList, stopping: AbortSignal): () => Promise<void> {
  const pgPool = patientPool(db.newPool(CONNECTIONS), stopping);
  // Without a batch delay, a completion that fails is an unhandled rejection; with one, it is tried again.
  const preset = {
    worker: { concurrentJobs: 1, pollInterval: POLL_MS, completeJobBatchDelay: 0, failJobBatchDelay: 0 },
  };

  function startPool(): WorkerPool {
    const events = new EventEmitter();
    const engine = runTaskList({ ...QUEUE_OPTIONS, noHandleSignals: true, preset, events }, tasks, pgPool);
    const shutDown = (): void => void Promise.resolve(engine.gracefulShutdown()).catch(ignore);
    // If its very first query fails, an engine keeps that failure for ever, so it is replaced.
    events.once("worker:getJob:error", shutDown);
    for (const success of ["worker:getJob:empty", "job:start"]) {
      events.once(success, () => events.off("worker:getJob:error", shutDown));
    }
    stopping.addEventListener("abort", shutDown);
    return engine;
  }

  const running = (async () => {
    while (!stopping.aborted) {
      await startPool().promise.catch(ignore);
      await sleep(systemClock, RECONNECT_MS, stopping);
    }
  })();

  return async () => {
    // With the database away, the engine would wait to complete wake-ups that nobody needs.
    const stopped = new AbortController();
    void running.then(() => stopped.abort());
    await sleep(systemClock, FAREWELL_MS, stopped.signal);
    pgPool.end().catch(ignore);
  };
}

type Connected = (error: undefined, client: pg.PoolClient, release: () => void) => void;

/** Makes `connect` wait for the database. Told of a failure, the engine would back off for up to two minutes. */
function patientPool(pool: pg.Pool, stopping: AbortSignal): pg.Pool {
  const tryConnect: () => Promise<pg.PoolClient> = pool.connect.bind(pool);
  const mutex = new NamedMutex();

  async function keepTrying(): Promise<pg.PoolClient> {
    for (;;) {
      const client = await tryConnect().catch(ignore);
      if (client) return client;
      // Nobody waits for a stopped engine, and an error would only make it print a stack trace for each slot.
      if (stopping.aborted) return new Promise(ignore);
      await sleep(systemClock, RECONNECT_MS);
    }
  }

  async function connect(connected?: Connected): Promise<pg.PoolClient> {
    const client = await mutex.during("connect", keepTrying);
    connected?.(undefined, client, client.release);
    return client;
  }

  return Object.assign(pool, { connect });
}
