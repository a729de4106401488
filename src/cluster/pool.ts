// The part of a process that takes tickets, and watches over the other workers.
import { sleep } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { JobContext } from "../jobs/change.ts";
import { unescapeText } from "../store/postgres/database.ts";
import type { Backend } from "../store/postgres/index.ts";
import { listen } from "./bus.ts";
import { Drains } from "./drains.ts";
import { takeTickets } from "./engine.ts";
import { NUDGE_CHANNEL, type Tickets } from "./tickets.ts";

const REAP_MS = 125;
const SWEEP_MS = 1_000;
/** In case a nudge was lost. */
const NUDGE_ALL_MS = 5_000;
const TIDY_MS = 3_600_000;

/** Returns a function that takes no more tickets, and resolves when the drains under way have ended. */
export async function startPool(context: JobContext, backend: Backend, tickets: Tickets): Promise<() => Promise<void>> {
  const { db, leases } = backend;
  const stopping = new AbortController();
  const { signal } = stopping;
  const drains = new Drains(context, backend, tickets, signal);
  await leases.current();
  const nudges = listen(db, NUDGE_CHANNEL, () => (session) => drains.nudge(unescapeText(session)));
  await nudges.ready;

  const work = async (ticket: unknown): Promise<void> => {
    if (isObject(ticket) && typeof ticket.session === "string") await drains.work(unescapeText(ticket.session));
  };
  const closeEngine = takeTickets(db, context.runner.settings.lanes.main ?? 1, work, signal);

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

  void every(REAP_MS, "reap", async () => void ((await leases.reap()) && (await tickets.sweep())));
  void every(SWEEP_MS, "sweep", () => tickets.sweep());
  void every(NUDGE_ALL_MS, "nudge", () => drains.nudgeAll());
  void every(TIDY_MS, "tidy", () => tickets.tidy());

  return async () => {
    stopping.abort();
    await drains.ended();
    await Promise.all([nudges.close(), closeEngine()]);
  };
}
