// The part of a process that takes tickets, and watches over the other workers.
import { runTaskList, type TaskList, type WorkerPool } from "graphile-worker";
import { sleep } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { JobContext } from "../jobs/change.ts";
import { ignore, unescapeText } from "../store/postgres/database.ts";
import type { Backend } from "../store/postgres/index.ts";
import { listen } from "./bus.ts";
import { Drains } from "./drains.ts";
import { NUDGE_CHANNEL, QUEUE_OPTIONS, TASK, type Tickets } from "./tickets.ts";

const REAP_MS = 200;
const SWEEP_MS = 1_000;
/** In case a nudge was lost. */
const NUDGE_ALL_MS = 5_000;
const DISCARD_MS = 3_600_000;
/** One listens for tickets; the others take and complete them. */
const QUEUE_CONNECTIONS = 3;

/** Returns a function that takes no more tickets, and resolves when the drains under way have ended. */
export async function startPool(context: JobContext, backend: Backend, tickets: Tickets): Promise<() => Promise<void>> {
  const { db, leases } = backend;
  const stopping = new AbortController();
  const { signal } = stopping;
  const drains = new Drains(context, backend, tickets, signal);
  await leases.current();
  const nudges = listen(db, NUDGE_CHANNEL, () => (session) => drains.nudge(unescapeText(session)));
  await nudges.ready;

  const tasks: TaskList = {
    async [TASK](ticket) {
      if (isObject(ticket) && typeof ticket.session === "string") await drains.work(unescapeText(ticket.session));
    },
  };
  const pgPool = db.newPool(QUEUE_CONNECTIONS);
  // Without a batch delay, a completion that fails is an unhandled rejection; with one, it is tried again.
  const worker = { concurrentJobs: context.runner.settings.lanes.main, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
  let pool: WorkerPool | undefined;

  /** A pool shuts itself down in a very long outage, so this is repeated. */
  async function takeTickets(): Promise<void> {
    pool = runTaskList({ ...QUEUE_OPTIONS, noHandleSignals: true, preset: { worker } }, tasks, pgPool);
    await pool.promise.finally(() => {
      pool = undefined;
    });
  }

  async function every(ms: number, name: string, chore: () => Promise<void> | void): Promise<void> {
    let failing = false;
    while (!signal.aborted) {
      try {
        await chore();
        failing = false;
      } catch (error) {
        if (!failing && !signal.aborted) context.log("warn", `${name}.failed`, { error: messageOf(error) });
        failing = true;
      }
      await sleep(context.clock, ms, signal);
    }
  }

  void every(SWEEP_MS, "queue", takeTickets);
  void every(REAP_MS, "reap", async () => void ((await leases.reap()) && (await tickets.sweep())));
  void every(SWEEP_MS, "sweep", () => tickets.sweep());
  void every(NUDGE_ALL_MS, "nudge", () => drains.nudgeAll());
  void every(DISCARD_MS, "discard", () => tickets.discardSpent());

  return async () => {
    stopping.abort();
    const shutDown = Promise.resolve(pool?.gracefulShutdown()).catch(ignore);
    await drains.ended();
    await nudges.close();
    // With the database away, the queue would go on trying to complete tickets that nobody needs.
    const patience = new AbortController();
    void shutDown.then(() => pgPool.end()).finally(() => patience.abort());
    await sleep(context.clock, SWEEP_MS, patience.signal);
  };
}
