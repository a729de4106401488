// The one way to wait: for an approval, an external tool, a timer or a signal, in this run or in a child.
import type { PendingCall } from "../../core/run.ts";
import type { Answers, Signal, Wait } from "../../core/waits.ts";
import type { WaitOutcome, WaitRecord } from "../../store/entries.ts";
import { type Ending, type Run, Suspension } from "../run.ts";
import type { OpenCall } from "../state/state.ts";
import { findWait, openWaits } from "../state/waits.ts";

const isSame = (a: WaitRecord, b: WaitRecord): boolean => a.callId === b.callId && a.key === b.key;

export function startWait(run: Run, wait: WaitRecord): void {
  run.session.record({ type: "wait.start", wait });
  run.unannounced.push(wait);
}

export function endWait(run: Run, wait: WaitRecord, outcome: WaitOutcome): void {
  const { callId, key } = wait;
  run.session.record({ type: "wait.end", callId, key, outcome });
  run.stalled.clear();
  const unannounced = run.unannounced.findIndex((other) => isSame(other, wait));
  if (unannounced >= 0) {
    run.unannounced.splice(unannounced, 1);
    return;
  }
  const { timedOut, decision: { approved, by } = {} } = outcome;
  run.emit({
    type: "wait.end",
    ...publicWait(wait),
    ...(timedOut && { timedOut }),
    ...(approved !== undefined && { approved, by }),
  });
}

/** Waits are stored before anyone hears of them, so an answer can never come too early. */
export async function announceWaits(run: Run): Promise<void> {
  if (run.unannounced.length === 0) return;
  await run.session.commit();
  for (const wait of run.unannounced.splice(0)) {
    run.emit({ type: "wait.start", ...publicWait(wait) });
    if (wait.kind === "approval") run.emit({ type: "approval.needed", ...pendingOf(wait) });
  }
}

/** What a running tool throws to wait for exactly these. It is run again when one of them has ended. */
export function suspend(run: Run, open: OpenCall, waits: readonly WaitRecord[]): Suspension {
  for (const earlier of open.waits ?? []) {
    if (!earlier.outcome && !waits.some((wait) => isSame(wait, earlier))) endWait(run, earlier, { dropped: true });
  }
  for (const wait of waits) if (!findWait(open, wait)) startWait(run, wait);
  run.session.record({ type: "tool.suspend", callId: open.call.id });
  return new Suspension({ status: "paused" });
}

/** Ends each wait whose answer, signal or time has come, and says whether there was one. */
export async function endDueWaits(run: Run): Promise<boolean> {
  const { session, mailbox } = run;
  const waits = openWaits(session.state);
  if (waits.length === 0) return false;
  const find = mailbox.endedInParent
    ? (wait: WaitRecord) => mailbox.endedInParent?.find((ended) => isSame(ended, wait))?.outcome
    : await readMailbox(run, waits);
  let count = 0;
  for (const wait of waits) {
    const outcome = find(wait);
    if (outcome) endWait(run, wait, outcome);
    if (outcome) count++;
  }
  return count > 0;
}

async function readMailbox(
  run: Run,
  waits: readonly WaitRecord[],
): Promise<(wait: WaitRecord) => WaitOutcome | undefined> {
  const { session, mailbox } = run;
  await session.commit();
  // Read before the mail, so that nothing which came in time can lose to the clock.
  const now = session.wallClock.now();
  const answers = await mailbox.answers();
  const arrived = waits.some(({ kind }) => kind === "signal") ? await mailbox.signals() : [];
  const consumed = new Set(arrived.length > 0 ? session.state.signalIds : []);
  const unread = arrived.filter(({ id }) => !consumed.has(id));
  return (wait) =>
    answerTo(wait, answers, unread, now) ?? (now >= (wait.until ?? Infinity) ? { timedOut: true } : undefined);
}

/** Takes the signal that it uses out of `unread`. */
function answerTo(wait: WaitRecord, answers: Answers, unread: Signal[], now: number): WaitOutcome | undefined {
  const { callId, kind, name, until = Infinity } = wait;
  const given = <Value>(all: Readonly<Record<string, Value>> = {}): Value | undefined =>
    Object.hasOwn(all, callId) ? all[callId] : undefined;
  if (kind === "approval") {
    const approval = given(answers.approvals);
    const decision = approval !== undefined && {
      at: now,
      ...(typeof approval === "boolean" ? { approved: approval } : approval),
    };
    return decision && decision.at < until ? { decision } : undefined;
  }
  if (kind === "external") {
    const result = given(answers.results);
    return result === undefined ? undefined : { result };
  }
  const index = kind === "signal" ? unread.findIndex((signal) => signal.name === name && signal.at <= until) : -1;
  const [signal] = index < 0 ? [] : unread.splice(index, 1);
  return signal && { signal: { id: signal.id, payload: signal.payload } };
}

export function pendingOf({ callId, name, args, description, until }: WaitRecord): PendingCall {
  return {
    ...(description && { description }),
    ...(until !== undefined && { expiresAt: until }),
    callId,
    tool: name,
    args,
  };
}

function publicWait({ callId, kind, name, until, details }: WaitRecord): Wait {
  return { callId, kind, name, ...(until !== undefined && { until }), ...(details !== undefined && { details }) };
}

/** Lists everything that waits, so that one resume can answer it all. */
export async function pause(run: Run): Promise<Ending> {
  await announceWaits(run);
  const open = openWaits(run.session.state);
  const waits = open.map(publicWait);
  const calls = open.filter(({ kind }) => kind === "approval" || kind === "external");
  const [first] = calls;
  if (!first) {
    const names = waits.map(
      ({ kind, name, until }) => `the ${kind} "${name}"${until ? ` (until ${new Date(until).toISOString()})` : ""}`,
    );
    const message = `Waiting for ${names.join(", ")}. A worker wakes a submitted run; any other goes on when it is resumed.`;
    return { status: "paused", reason: "waiting", waits, message };
  }
  const named = calls.map(({ name, callId }) => `${name} (${callId})`).join(", ");
  const [reason, message] =
    first.kind === "approval"
      ? (["approval", `Waiting for approval of ${named}. Resume the run to approve or deny.`] as const)
      : (["external_tool", `Waiting for the results of ${named}. Resume the run with them.`] as const);
  return { status: "paused", reason, pending: calls.map(pendingOf), waits, message };
}

/** A message that the model cannot answer must not cost the run the waits that it was sent during. */
export async function keepWaits(run: Run, ending: Ending): Promise<Ending> {
  const { state } = run.session;
  const isOnlyTheAnswer = ending.status === "blocked" && ending.reason !== "store_error" && !state.batch;
  if (!isOnlyTheAnswer) return ending;
  const failure = run.settings.secrets.redact(`The last message has no answer (${ending.reason}). ${ending.message}`);
  run.emit({ type: "notice", message: failure });
  const paused = await pause(run);
  return { ...paused, message: `${paused.message}\n${failure}` };
}
