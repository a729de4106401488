// Runs one call whose start is already on disk.

import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { textContent, textOf } from "../../core/messages.ts";
import { SELF_LIMITING } from "../../tools/define.ts";
import { fitOutput } from "../../tools/fit-output.ts";
import { normalizeOutput } from "../../tools/output.ts";
import type { ToolContext, ToolOutput } from "../../tools/types.ts";
import { TO_MODEL } from "../instructions.ts";
import { deadlineOf } from "../limits.ts";
import { type Ending, type Run, Suspension } from "../run.ts";
import { stepReport } from "../state/call-reports.ts";
import { asStoreError } from "../state/session.ts";
import { Replay } from "../waits/durable.ts";
import { toolContext } from "./context.ts";
import { endCall, failed } from "./result.ts";
import type { VettedCall } from "./vet.ts";

/** How long a tool has to stop after its timeout, before the model is told that its outcome is unknown. */
const TIMEOUT_WIND_DOWN_MS = 1_000;
/** How long an aborted run waits for a tool before it ends without it. The tool keeps the rest of its grace. */
const ABORT_WIND_DOWN_MS = 500;

type Settled = { value: unknown } | { error: unknown };

interface Flight extends VettedCall {
  context: ToolContext;
  startedAt: number;
  running: Promise<Settled>;
}

/** Returns an ending when the call stays open and the run must stop. */
export async function runCall(run: Run, vetted: VettedCall): Promise<Ending | undefined> {
  const { open, tool, params } = vetted;
  const { clock, signal } = run;
  // A call that is safe to repeat stays open: it may have run before this resume, so "not run" could be false.
  if (signal.aborted)
    return tool.replaySafe || tool.durable ? undefined : void endCall(run, open, failed(TO_MODEL.notRun));

  const controller = new AbortController();
  const context = toolContext(run, open, controller);
  const startedAt = clock.now();
  const ownMs = tool.timeoutMs ?? run.timeouts.toolMs;
  const timeoutMs = ownMs === SELF_LIMITING ? Infinity : Math.min(ownMs, deadlineOf(run) - startedAt);
  run.emit({ type: "tool.start", callId: open.call.id, tool: tool.name, args: params });
  const replay = tool.durable ? new Replay(run, open, context) : undefined;
  const flight: Flight = { context, startedAt, running: begin(run, vetted, context, replay), ...vetted };

  const outcome = await race(flight.running, clock, timeoutMs, signal);
  if (replay?.storeError) throw replay.storeError;
  if (typeof outcome === "object") return settle(run, flight, outcome.value, TO_MODEL.threw);
  if (outcome === "aborted") {
    controller.abort(signal.reason);
    return afterAbort(run, flight);
  }
  controller.abort(new DOMException(`The tool timed out after ${timeoutMs} ms.`, "TimeoutError"));
  return afterTimeout(run, flight, timeoutMs);
}

/** No `await` may come between the check that the session is still held and the tool's start. */
function begin(
  { session, withinCall }: Run,
  { tool, args }: VettedCall,
  context: ToolContext,
  replay?: Replay,
): Promise<Settled> {
  const start = (): unknown => tool.execute(args, context);
  const execute = replay ? (): unknown => replay.execute(start) : start;
  try {
    session.journal.assertHeld();
  } catch (error) {
    throw asStoreError(error);
  }
  return new Promise((resolve) => resolve(withinCall ? withinCall(context.callId, execute) : execute())).then(
    (value) => ({ value }),
    (error) => ({ error }),
  );
}

async function afterTimeout(run: Run, flight: Flight, timeoutMs: number): Promise<Ending | undefined> {
  const late = await race(flight.running, run.clock, Math.min(run.timeouts.graceMs, TIMEOUT_WIND_DOWN_MS), run.signal);
  if (late === "aborted") return afterAbort(run, flight);
  if (late === "timeout") {
    const steps = flight.open.durable ? ` ${stepReport(flight.open)}` : "";
    return deliver(run, flight, failed(TO_MODEL.timedOutUnknown(timeoutMs) + steps));
  }
  if ("error" in late.value) return settle(run, flight, late.value, (error) => TO_MODEL.timedOut(timeoutMs, error));

  const output = normalizeOutput(late.value.value);
  const warning = output.isError ? [] : textContent(TO_MODEL.timedOut(timeoutMs, ""));
  return deliver(run, flight, { ...output, content: [...warning, ...output.content], isError: true });
}

/** What the tool returns within its grace is stored. A call that is safe to repeat and gave up stays open. */
async function afterAbort(run: Run, flight: Flight): Promise<undefined> {
  const straggler = race(flight.running, run.clock, run.timeouts.graceMs, run.abandoned)
    .then((late) => {
      if (flight.open.result || typeof late !== "object" || ("error" in late.value && flight.tool.replaySafe))
        return undefined;
      return settle(run, flight, late.value, TO_MODEL.aborted);
    })
    .catch(() => undefined)
    .finally(() => run.stragglers.delete(straggler));
  run.stragglers.add(straggler);
  await race(straggler, run.clock, ABORT_WIND_DOWN_MS);
}

function settle(
  run: Run,
  flight: Flight,
  settled: Settled,
  explain: (error: string) => string,
): Promise<undefined> | Ending {
  if ("value" in settled) return deliver(run, flight, normalizeOutput(settled.value));
  if (Suspension.is(settled.error)) return settled.error.ending;
  return deliver(run, flight, failed(explain(messageOf(settled.error))));
}

async function deliver(
  run: Run,
  { open, tool, params, context, startedAt }: Flight,
  whole: ToolOutput,
): Promise<undefined> {
  const output = await fitOutput(whole, context.idempotencyKey, context.host);
  const durationMs = run.clock.now() - startedAt;
  endCall(run, open, output, durationMs);
  await run.session.commit();
  run.onProgress?.();
  if (!run.hooks.has("after_tool_call")) return;
  const outcome = { [output.isError ? "error" : "result"]: textOf(output.content) };
  const payload = { toolName: tool.name, params, toolCallId: open.call.id, ...outcome, durationMs };
  await run.hooks.tell("after_tool_call", () => payload);
}
