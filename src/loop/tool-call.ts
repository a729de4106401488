// Runs one call whose start is already on disk.
import { race } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import { fingerprint } from "../core/hash.ts";
import { canonicalJson } from "../core/json.ts";
import { type ToolResultMessage, textContent, textOf } from "../core/messages.ts";
import { fitOutput, normalizeOutput } from "../tools/output.ts";
import type { ToolContext, ToolOutput } from "../tools/types.ts";
import { TO_MODEL } from "./instructions.ts";
import { type Ending, type Run, Suspension } from "./run.ts";
import { asStoreError } from "./session.ts";
import type { OpenCall } from "./state.ts";
import type { Admitted } from "./tool-admission.ts";
import { toolContext } from "./tool-context.ts";

/** How long an aborted run waits for a tool before it ends without it. The tool keeps the rest of its grace. */
const WIND_DOWN_MS = 500;

type Settled = { value: unknown } | { error: unknown };

const failed = (text: string): ToolOutput => ({ content: textContent(text), isError: true });

/** Returns an ending only when the tool suspends the run. */
export async function runCall(run: Run, admitted: Admitted): Promise<Ending | undefined> {
  const { open, tool, params } = admitted;
  const { clock, signal, timeouts } = run;
  const controller = new AbortController();
  const context = toolContext(run, open, controller.signal);
  const timeoutMs = tool.timeoutMs ?? timeouts.toolMs;
  const startedAt = clock.now();
  // A call that is safe to repeat stays open: it may have run before this resume, so "not run" could be false.
  if (signal.aborted && tool.replaySafe) return undefined;
  if (signal.aborted) return void endCall(run, open, resultFor(open, failed(TO_MODEL.notRun)));

  run.emit({ type: "tool.start", callId: open.call.id, tool: tool.name, args: params });
  const running = begin(run, admitted, context);
  const finish = (output: ToolOutput): Promise<undefined> => deliver(run, admitted, context, output, startedAt);
  const settle = (settled: Settled, explain: (error: string) => string): Promise<Ending | undefined> | Ending => {
    if ("value" in settled) return finish(normalizeOutput(settled.value));
    return settled.error instanceof Suspension
      ? settled.error.ending
      : finish(failed(explain(messageOf(settled.error))));
  };

  let outcome = await race(running, clock, timeoutMs, signal);
  if (typeof outcome === "object") return settle(outcome.value, (error) => `The tool failed: ${error}`);

  if (outcome === "timeout") {
    controller.abort(new DOMException(`The tool timed out after ${timeoutMs} ms.`, "TimeoutError"));
    outcome = await race(running, clock, timeouts.graceMs, signal);
    if (typeof outcome === "object") return settle(outcome.value, (error) => TO_MODEL.timedOut(timeoutMs, error));
    if (outcome === "timeout") return finish(failed(TO_MODEL.timedOutUnknown(timeoutMs)));
  }

  // The run was aborted. A call that is safe to repeat and did not finish stays open, for a resume to run.
  controller.abort(signal.reason);
  const straggler = race(running, clock, timeouts.graceMs, run.abandoned)
    .then(
      (late) =>
        typeof late === "object" && !("error" in late.value && tool.replaySafe) && settle(late.value, TO_MODEL.aborted),
    )
    .catch(() => undefined)
    .finally(() => run.stragglers.delete(straggler));
  run.stragglers.add(straggler);
  await race(straggler, clock, WIND_DOWN_MS);
  return undefined;
}

/** No `await` may come between the check that the session is still held and the tool's start. */
function begin({ session, withinCall }: Run, { tool, args }: Admitted, context: ToolContext): Promise<Settled> {
  const execute = (): unknown => tool.execute(args, context);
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

async function deliver(
  run: Run,
  { open, tool, params }: Admitted,
  context: ToolContext,
  whole: ToolOutput,
  startedAt: number,
): Promise<undefined> {
  const output = await fitOutput(whole, context.idempotencyKey.replace(/[^\w-]/g, "_").slice(-100), context.host);
  const durationMs = run.clock.now() - startedAt;
  endCall(run, open, resultFor(open, output), { durationMs, savedAs: output.savedAs });
  await run.session.commit();
  if (!run.hooks.has("after_tool_call")) return;
  const outcome = { [output.isError ? "error" : "result"]: textOf(output.content) };
  await run.hooks.tell("after_tool_call", () => ({
    toolName: tool.name,
    params,
    toolCallId: open.call.id,
    ...outcome,
    durationMs,
  }));
}

function resultFor({ call }: OpenCall, { content, isError }: ToolOutput): ToolResultMessage {
  return { role: "toolResult", toolCallId: call.id, toolName: call.name, content, ...(isError && { isError }) };
}

export function endCall(
  run: Run,
  { call }: OpenCall,
  message: ToolResultMessage,
  ran: { durationMs: number; savedAs?: string } = { durationMs: 0 },
): void {
  const text = textOf(message.content);
  const images = message.content.map((part) => (part.type === "text" ? "" : "url" in part ? part.url : part.data));
  // Where the output was saved differs from call to call, and must not hide a loop.
  const comparable = ran.savedAs ? text.replaceAll(ran.savedAs, "") : text;
  const signature = fingerprint(`${call.name} ${canonicalJson(call.arguments)} ${comparable}${images.join("")}`, 12);
  run.session.record({ type: "tool.end", message, signature });
  run.emit({
    type: "tool.end",
    callId: call.id,
    tool: call.name,
    isError: message.isError === true,
    text,
    durationMs: ran.durationMs,
  });
}
