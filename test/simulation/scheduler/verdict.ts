// What must hold once every run has ended.
import { callsOf, textOf } from "../../../src/core/messages.ts";
import type { StoredRun } from "../../../src/index.ts";
import type { WaitRecord } from "../../../src/store/entries.ts";
import { type Message, type Plan, type Task, withChildren } from "./plan.ts";
import { signalsConsumed, wasDropped } from "./progress.ts";
import type { World } from "./world.ts";

type Session = Plan["sessions"][number];

export function checkEffects(world: World): void {
  for (const [id, keys] of world.effects) {
    const [task = "", index] = id.split(".");
    const { tool, actions = [] } = world.tasks.get(task) ?? {};
    const action = actions[Number(index)];
    const mayRepeat = tool === "crash" || (action?.kind === "step" && action.replaySafe && world.disturbed);
    world.check(keys.length === 1 || mayRepeat, `${action ? "a step" : "a side effect"} was repeated`);
    world.check(new Set(keys).size === 1, "an idempotency key changed");
  }
  const signals = [...world.wakeUps.values()].filter((how) => how !== "time");
  world.check(new Set(signals).size === signals.length, "a signal ended two waits");
}

export function checkEnd(world: World, views: ReadonlyMap<Message, StoredRun>): void {
  for (const session of world.plan.sessions) {
    checkMessages(world, session, views);
    checkSignals(world, session);
  }
  if (world.stored.some(({ entry }) => entry.type === "compaction")) world.seen.add("compaction");
  const results = resultsByTask(world);
  for (const task of world.tasks.values()) {
    const [result, ...more] = results.get(task.id) ?? [];
    world.check(more.length === 0, "a call has two results");
    if (result !== undefined) checkWhatWasTold(world, task, result);
  }
  for (const [message, { status }] of views) {
    const { tasks, sessionId } = message;
    if (status !== "completed" || wasDropped(world, message)) continue;
    for (const { id } of mayBeStopped(world, sessionId) ? tasks : tasks.flatMap(withChildren)) {
      world.check(results.has(id), "a run completed without the result of a call");
      world.check(world.heard.has(`${id} ended`) || world.seen.has("compaction"), "a result never reached the model");
    }
  }
}

/** Whether anyone has asked for a run of the session to stop, or a blocked one may have been left for a new one. */
function mayBeStopped(world: World, sessionId: string): boolean {
  const stops = (message: Message): boolean =>
    world.aborted.has(message.id) || message.mode === "interrupt" || message.whilePaused === "replace";
  const wasBlocked = world.seen.has("deploy: no agent") || world.losses.crashes > 0;
  return wasBlocked || world.messages.some((message) => message.sessionId === sessionId && stops(message));
}

function checkMessages(
  world: World,
  { id: sessionId, messages }: Session,
  views: ReadonlyMap<Message, StoredRun>,
): void {
  const entries = world.entriesOf(sessionId);
  const said = entries.flatMap((entry) => (entry.type === "message" || entry.type === "steer" ? entry : []));
  const marksIn = ({ message }: (typeof said)[number]): string[] => textOf(message.content).match(/\bM\d+\b/g) ?? [];
  const order = said.flatMap(marksIn);
  world.check(new Set(order).size === order.length, "a message was stored twice");
  for (const [index, message] of messages.entries()) {
    const { id, mode, whilePaused, delayMs = 0 } = message;
    const status = views.get(message)?.status;
    world.check(status || !order.includes(id), "a message that was refused was stored");
    const isKept = (order.includes(id) && world.heard.has(id)) || wasDropped(world, message);
    world.check(status !== "completed" || isKept, "a message was lost");
    world.check(status !== "aborted" || mayBeStopped(world, sessionId), "a run was aborted for no reason");
    const at = said.find((entry) => marksIn(entry).includes(id))?.at ?? Infinity;
    const acceptedAt = world.inbox.jobs.get(world.accepted.get(id) ?? "")?.acceptedAt ?? 0;
    world.check(at >= acceptedAt + delayMs, "a message did not wait for its delay");

    const waitsItsTurn = (mode === "followup" || mode === "collect") && whilePaused === "wait";
    if (!waitsItsTurn || !order.includes(id)) continue;
    // A steer goes with its run, which may be a delayed one.
    const isDelayed = (earlier: Message): boolean =>
      earlier.mode === "steer_run" ? messages.some((other) => other.delayMs) : Boolean(earlier.delayMs);
    const ahead = messages.slice(0, index).filter((earlier) => !isDelayed(earlier) && !world.resumed.has(earlier.id));
    const isInOrder = ahead.every((earlier) => order.indexOf(earlier.id) < order.indexOf(id));
    world.check(isInOrder || world.seen.has("deploy: no agent"), "a message overtook an earlier one");
  }
}

function checkSignals(world: World, { id: sessionId, signals }: Session): void {
  const consumed = signalsConsumed(world, sessionId);
  const kept = world.inbox.signals.get(sessionId)?.map(({ id }) => id) ?? [];
  const sentAs = (name: string): string[] => signals.filter((signal) => signal.name === name).map(({ id }) => id);
  for (const { id, name } of signals) {
    world.check(consumed.includes(id) || kept.includes(id) || !world.signalled.has(id), "a signal was lost");
    const taken = consumed.filter((other) => sentAs(name).includes(other));
    world.check(
      taken.every((other, index) => other === sentAs(name)[index]),
      "signals were doubled or out of order",
    );
  }

  const waits = new Map<string, WaitRecord>();
  const read = new Set<string>();
  for (const entry of world.entriesOf(sessionId)) {
    if (entry.type === "wait.start") waits.set(entry.wait.callId + entry.wait.key, entry.wait);
    if (entry.type !== "wait.end") continue;
    const { kind, name = "", until = Infinity } = waits.get(entry.callId + entry.key) ?? {};
    const { signal, timedOut, dropped } = entry.outcome;
    world.seen.add(
      `${entry.callId.includes("/") ? "child's " : ""}${kind} ${timedOut ? "timed out" : dropped ? "dropped" : "came"}`,
    );
    if (signal) read.add(signal.id);
    if (!timedOut) continue;
    world.check(entry.at >= until, "a timer fired early");
    const isInTime = (id: string): boolean => !read.has(id) && (world.signalled.get(id) ?? Infinity) < until;
    world.check(kind !== "signal" || !sentAs(name).some(isInTime), "a wait timed out although its signal had come");
  }
}

/** Leaves out the answers to a call that was only asked for again. */
function resultsByTask(world: World): Map<string, string[]> {
  const taskOfCall = new Map<string, string>();
  const results = new Map<string, string[]>();
  for (const { sessionId, entry } of world.stored) {
    if (entry.type === "reply") {
      for (const call of callsOf(entry.message)) taskOfCall.set(`${sessionId} ${call.id}`, `${call.arguments.task}`);
    }
    if (entry.type !== "tool.end") continue;
    const [id = "", text] = [taskOfCall.get(`${sessionId} ${entry.message.toolCallId}`), textOf(entry.message.content)];
    if (!text.includes("already made this call")) results.set(id, [...(results.get(id) ?? []), text]);
  }
  return results;
}

function checkWhatWasTold(world: World, task: Task, told: string): void {
  const { id, tool, verdict, actions, sessionId } = task;
  const family = withChildren(task).map((each) => each.id);
  const acted = [...world.effects.keys()].filter((key) => family.includes(key.split(".")[0] ?? ""));
  const mayBeCut = world.disturbed || mayBeStopped(world, sessionId);
  const isDone = (index: number, { kind }: { kind: string }): boolean =>
    (kind === "step" ? world.effects : world.wakeUps).has(`${id}.${index}`);

  if (told.includes(`${id} done`) || told.includes("That is all")) {
    const hasRun = { flow: actions.every((action, index) => isDone(index, action)), ask: world.answers.sent.has(id) };
    world.check(
      tool === "delegate" || (tool === "flow" || tool === "ask" ? hasRun[tool] : acted.length > 0),
      "the model was told that a call ran, and it did not",
    );
    world.check(
      tool !== "pay" || verdict !== "change" || told.includes('"changed":true'),
      "the model was not told of changed arguments",
    );
  } else if (told.includes("Not run")) {
    world.check(acted.length === 0, "the model was told that a call which ran did not");
    world.check(
      tool !== "ask" || !world.answers.sent.has(id),
      "an external call that was handed out was reported as not run",
    );
    if (told.includes("expired")) {
      world.check(!world.answers.stored.has(id) || world.resumed.size > 0, "a decision was lost to the clock");
    } else
      world.check(told.includes("denied") ? verdict === "deny" : mayBeCut, `a call was not run for no reason: ${told}`);
  } else if (told.includes("Steps that finished")) {
    world.seen.add(told.includes("has changed") ? "a call met changed steps" : "a call was reported with its steps");
    world.check(mayBeCut, "a durable call was stopped for no reason");
    const stepsIn = (text = ""): string[] =>
      [...text.matchAll(/(?:old|new)-(\d)/g)].map(([, index]) => `${id}.${index}`);
    const report = told.slice(told.indexOf("Steps that finished"));
    world.check(
      stepsIn(report.split(".")[0]).every((step) => acted.includes(step)),
      "a step that never ran was reported as finished",
    );
    world.check(
      acted.every((step) => stepsIn(report).includes(step)),
      "a step that ran was left out of the report",
    );
  } else {
    world.seen.add("unknown outcome");
    world.check(
      mayBeCut && tool !== "flow" && /Outcome unknown|was aborted/.test(told),
      `a call failed for no reason: ${told.slice(0, 90)}`,
    );
  }
}
