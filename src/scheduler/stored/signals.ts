// A signal waits in its session's inbox until a wait has consumed it and the journal says so.
import { randomUUID } from "node:crypto";
import { Refusal } from "../../core/refusal.ts";
import type { Signal } from "../../core/waits.ts";
import { openWaits } from "../../loop/state/waits.ts";
import { liveState } from "../journal.ts";
import { woken } from "../rules/jobs.ts";
import { type Context, changeJobs, wake } from "./context.ts";
import type { SignalInput } from "./types.ts";
import { noSuchSession } from "./views.ts";

const MOST_UNREAD = 1000;

/** Resolves to whether its id had been used before. */
export async function sendSignal(context: Context, input: SignalInput): Promise<{ repeated: boolean }> {
  const { sessionId, name, payload = null, id = randomUUID() } = input;
  for (;;) {
    // A signal leaves the inbox only after the journal has it, so read in this order it is found in one of them.
    const before = await context.inbox.update(sessionId, (open, signals = []) => ({ jobs: [], open, signals }));
    const state = await liveState(context.store, sessionId);
    if (!state && before.open.length === 0) throw noSuchSession();
    // A child agent's waits are its parent's.
    if (state?.totals.parent) return sendSignal(context, { ...input, id, sessionId: state.totals.parent });
    const consumed = new Set(state?.signalIds);
    if (consumed.has(id) || before.signals.some((known) => known.id === id)) return { repeated: true };

    const isAwaited = state && openWaits(state).some((wait) => wait.kind === "signal" && wait.name === name);
    const addSignal: Signal = { id, name, payload, at: context.clock.now() };
    const change = await changeJobs(context, sessionId, (open, signals) => {
      // A run that has stopped since may have consumed a twin of this signal, and taken it out.
      const hasStopped = before.open.some(
        (was) => !open.some((job) => job.runId === was.runId && job.endEventId === was.endEventId),
      );
      if (hasStopped || signals.some((known) => known.id === id)) return { jobs: [] };
      const dropSignals = signals.flatMap((known) => (consumed.has(known.id) ? known.id : []));
      if (signals.length - dropSignals.length >= MOST_UNREAD) {
        throw new Refusal("queue_full", `${MOST_UNREAD} signals of this session are unread. Check their names.`);
      }
      const waiting = open.filter((job) => job.state === "paused" && (isAwaited || job.awaitedSignals?.includes(name)));
      return { jobs: waiting.map(woken), addSignal, dropSignals };
    });
    if (!change.addSignal) continue;
    if (change.jobs.length > 0) await wake(context, sessionId);
    return { repeated: false };
  }
}
