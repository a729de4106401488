// One run's life: its lane, its session, the loop, and its result.
import { KeelsonError } from "../core/errors.ts";
import { textOf } from "../core/messages.ts";
import type { RunResult } from "../core/run.ts";
import { elapsedMs } from "../loop/limits.ts";
import { runLoop } from "../loop/loop.ts";
import type { Ending, Run } from "../loop/run.ts";
import type { Session } from "../loop/state/session.ts";
import { assembleRun, type HostedRun } from "./assemble.ts";
import { beginRun, resumeRun } from "./begin.ts";
import type { Generation } from "./generation.ts";
import { redacted } from "./history.ts";
import type { Order } from "./inputs.ts";
import { Seat } from "./lanes.ts";
import { guardMessage } from "./opening-hooks.ts";
import { endingAfter, resultOf, storable, unstartedResult } from "./result.ts";
import { traceRun, tracingIsOn } from "./telemetry.ts";
import type { Ticket } from "./ticket.ts";

const HEARTBEAT_MS = 15_000;

/** Settles the ticket, and returns once the session and the lane are free again. Never throws. */
export async function execute(generation: Generation, order: Order, ticket: Ticket): Promise<void> {
  const seat = new Seat(generation.lanes, ticket.signal);
  let session: Session | undefined;
  let run: Run | undefined;
  let settle: () => void;
  try {
    if (order.kind === "new") await seat.take(order.request.lane, order.request.trigger);
    ticket.signal.throwIfAborted();
    session = await generation.openSession(order, ticket, seat);
    const started = await start(generation, order, ticket, seat, session);
    run = "run" in started ? started.run : undefined;
    const result = "run" in started ? await drive(started.run, ticket, started.ending) : started;
    settle = () => ticket.succeed(result);
  } catch (error) {
    const misuse = error instanceof KeelsonError && error.code !== "store";
    settle = () =>
      misuse
        ? ticket.fail(error)
        : ticket.succeed(unstartedResult(generation, order, ticket, endingAfter(generation, ticket, error)));
  }

  // The result does not wait for a tool that ignores abort, but the session's next run does, until the grace is over.
  const stragglers = [...(run?.stragglers ?? [])];
  if (stragglers.length > 0) {
    settle();
    await Promise.all(stragglers);
  }
  await session?.close().catch(() => {});
  seat.release();
  if (stragglers.length === 0) settle();
}

/** Records the start or the resume. A run that has already ended gives its stored result instead. */
async function start(
  generation: Generation,
  order: Order,
  ticket: Ticket,
  seat: Seat,
  session: Session,
): Promise<RunResult | { run: HostedRun; ending?: Ending }> {
  const stored = session.state.run;
  const move = firstMove(order, session);
  if (move !== "begin") ticket.runId = stored.id;
  if (typeof move === "object") {
    if (!order.runId) {
      ticket.emit({ type: "notice", message: "The run had already completed. This is its stored result." });
    }
    return move;
  }
  await seat.take(order.request.lane ?? stored.request.lane, stored.request.trigger);

  const { runId, signal, emit } = ticket;
  const { trigger = "user", inheritTools = true } =
    move === "resume" ? { ...stored.request, ...order.request } : order.request;
  const notice = (message: string): void => emit({ type: "notice", message });
  const hooks = generation.hooksFor(
    { sessionId: session.id, runId, trigger, context: order.live.context, signal },
    emit,
  );
  const toolbox = await generation.tools.toolboxFor(order.live, inheritTools, signal, notice);
  signal.throwIfAborted();

  const parts = { generation, order, session, runId, signal, hooks, toolbox, seat, emit };
  const begun = await (move === "resume" ? resumeRun : beginRun)(parts);
  if (!begun.stored) return { ...unstartedResult(generation, order, ticket, begun.ending), text: begun.text };
  if (move === "begin" && stored.result?.status === "paused") {
    notice(`This run takes the place of the paused run ${stored.id}.`);
  }
  const run = assembleRun(parts);
  if (tracingIsOn(generation.settings)) await traceRun(run, ticket);
  return { run, ending: begun.ending };
}

function firstMove(
  { kind, runId, parent, sessionId, approvals, results }: Order,
  { state: { run } }: Session,
): "begin" | "resume" | RunResult {
  const { result } = run;
  const isSame = runId === run.id;
  if (isSame && (result?.status === "completed" || result?.reason === "hook_block")) return result;
  if (kind === "new") {
    // A child is always resumed, because its parent has asked for it again.
    if (isSame && result && result.reason !== "shutdown" && !parent) return result;
    return isSame && run.prompted ? "resume" : "begin";
  }

  const refuse = (why: string): KeelsonError =>
    new KeelsonError("usage", `There is nothing to resume in session ${JSON.stringify(sessionId)}: ${why}.`);
  if (run.id === "") throw refuse("it has had no run. Check the session id and the state folder");
  if (runId && !isSame) throw refuse(`a later run has taken the place of ${runId}`);
  // A crash may fall between storing the result and handing it over.
  if (result?.status === "completed" && Object.keys({ ...approvals, ...results }).length === 0) return result;
  if (result?.status === "completed") throw refuse("its last run completed, so no call waits");
  if (!run.prompted) throw refuse("its last run stopped before its prompt was stored. Send the prompt again");
  return "resume";
}

async function drive(run: HostedRun, ticket: Ticket, early: Ending | undefined): Promise<RunResult> {
  const { session, generation } = run;
  const stopHeartbeat = beat(run);
  let ending: Ending;
  try {
    await session.commit();
    if (!early) acceptSteers(run, ticket);
    run.emit({
      type: "run.start",
      sessionId: session.id,
      model: run.chain[0]?.ref ?? "",
      resumes: session.state.run.resumes,
    });
    for (const message of session.damage) run.emit({ type: "notice", message });
    ending = early ?? (await loopUntilQuiet(run, ticket));
  } catch (error) {
    ending = endingAfter(generation, ticket, error);
  }
  stopHeartbeat();
  ticket.steering.close();
  await ticket.steering.settled();

  let result = resultOf(run, ending.status === "aborted" ? endingAfter(generation, ticket) : ending);
  if (result.reason !== "store_error") {
    session.record({ type: "run.end", result: storable(result), totals: session.state.totals });
    await session.commit().catch((error) => {
      result = resultOf(run, endingAfter(generation, ticket, error));
    });
  }
  if (run.hooks.has("agent_end")) {
    const { status, message, durationMs } = result;
    await run.hooks.tell("agent_end", () => ({
      messages: session.state.messages,
      success: status === "completed",
      error: message,
      durationMs,
      result,
    }));
  }
  return result;
}

/** A message that arrives while the model answers gets a further turn. */
async function loopUntilQuiet(run: Run, { steering }: Ticket): Promise<Ending> {
  for (;;) {
    await steering.settled();
    const ending = await runLoop(run);
    if (ending.status === "completed" && (steering.busy || run.session.state.steers.length > 0)) continue;
    steering.close();
    return ending;
  }
}

function acceptSteers(run: HostedRun, { steering }: Ticket): void {
  const { session, hooks } = run;
  const { state } = session;
  steering.attach(
    async (content, id) => {
      if (id && state.run.steerIds.includes(id)) return true;
      const blocked =
        hooks.has("before_agent_run") &&
        (await guardMessage(hooks, {
          prompt: textOf(content),
          messages: [...state.messages],
          systemPrompt: run.system,
        }));
      if (blocked) {
        run.emit({ type: "notice", message: `A steering message was not added. ${blocked}` });
        return false;
      }
      const message = redacted(run.settings.secrets, { role: "user", content, runId: run.id });
      session.record({ type: "steer", message, id });
      await session.commit();
      return true;
    },
    () => state.steers.length,
  );
  run.steersStored = () => (steering.busy ? steering.settled() : undefined);
}

function beat(run: Run): () => void {
  const next = (): (() => void) =>
    run.clock.after(HEARTBEAT_MS, () => {
      cancel = next();
      run.emit({ type: "heartbeat", step: run.session.state.run.steps + 1, elapsedMs: elapsedMs(run) });
    });
  let cancel = next();
  return () => cancel();
}
