// Wake-ups between the processes that share a database. Loaded only for stored runs.
import { sleep, systemClock } from "../../../core/clock.ts";
import { messageOf } from "../../../core/errors.ts";
import type { Wakeups, Worker } from "../../wakeups.ts";
import { type Database, ignore, unescapeText } from "../database.ts";
import type { Leases } from "../lease.ts";
import { listen, NewsSender, receiveNews } from "./bus.ts";
import { type Backend, Claims } from "./claims.ts";
import { startEngine } from "./engine.ts";
import { NUDGE_CHANNEL, TASKS, WorkQueue } from "./queue.ts";

const REAP_MS = 125;
/** In case a wake-up or a nudge was lost. */
const SWEEP_MS = 2_000;
const NUDGE_ALL_MS = 5_000;
const TIDY_MS = 3_600_000;

export async function postgresWakeups(db: Database, leases: Leases): Promise<Wakeups> {
  const queue = new WorkQueue(db);
  await queue.migrate();
  const sender = new NewsSender(db);
  return {
    wake: (sessionId) => queue.wake(sessionId),
    wakeWebhooks: () => queue.wakeWebhooks(),
    attach(worker) {
      sender.log = worker.log;
      return attach({ db, leases, queue }, worker);
    },
    publish: (news) => sender.publish(news),
    flush: sender.flush,
    async listen(listener) {
      const link = receiveNews(db, listener);
      await link.ready;
      return link.close;
    },
  };
}

async function attach(backend: Backend, worker: Worker): Promise<{ stopped: Promise<void> }> {
  const { db, leases, queue } = backend;
  const { stopping, log, deliver } = worker;
  const claims = new Claims(backend, worker);
  await leases.current();
  const nudges = listen(db, NUDGE_CHANNEL, () => (session) => claims.nudge(unescapeText(session)));
  await nudges.ready;

  /** A worker that is full hands the wake-up on. */
  async function takeSessions(): Promise<void> {
    await claims.fill();
    if (claims.room <= 0) await queue.callWorker();
  }

  // One wake-up at a time, and none until the worker has room again.
  const onWakeUp = (): Promise<void> =>
    takeSessions()
      .catch(ignore)
      .then(() => claims.whenFree());
  const engines = [startEngine(db, { [TASKS.sessions]: onWakeUp }, stopping)];

  async function every(ms: number, name: string, chore: () => Promise<void> | void): Promise<void> {
    let failing = false;
    while (!stopping.aborted) {
      try {
        await chore();
        failing = false;
      } catch (error) {
        if (!failing && !stopping.aborted) log("warn", `${name}.failed`, { error: messageOf(error) });
        failing = true;
      }
      await sleep(systemClock, ms, stopping);
    }
  }

  void every(REAP_MS, "reap", async () => void ((await leases.reap()) && (await takeSessions())));
  void every(SWEEP_MS, "sweep", claims.fill);
  void every(NUDGE_ALL_MS, "nudge", () => claims.nudgeAll());
  void every(TIDY_MS, "tidy", () => queue.tidy());
  if (deliver) {
    const onDue = (): Promise<void> =>
      deliver()
        .then(() => queue.wakeWebhooks())
        .catch(ignore);
    engines.push(startEngine(db, { [TASKS.webhooks]: onDue }, stopping));
    void every(SWEEP_MS, "webhook", () => queue.wakeWebhooks());
  }

  async function stop(): Promise<void> {
    await new Promise((resolve) => (stopping.aborted ? resolve(0) : stopping.addEventListener("abort", resolve)));
    await claims.ended();
    await Promise.all([nudges.close(), ...engines.map((close) => close())]);
  }

  return { stopped: stop() };
}
