import { systemClock } from "../../core/clock.ts";
import { fingerprint } from "../../core/hash.ts";
import { onDemand } from "../../core/on-demand.ts";
import { toolOutput } from "../output.ts";
import type { CallCheck, ToolOutput } from "../types.ts";
import { Capture } from "./capture.ts";
import { redactor } from "./redact.ts";
import { unaskedIfIsolated } from "./rules/verdict.ts";
import type { Workspace } from "./workspace.ts";

const loadCommandRules = onDemand(() => import("./rules/commands.ts"));

export interface ExecArgs {
  command: string;
  timeoutMs?: number;
}

const NULL_CHARACTER = "The command holds a null character. Take it out.";

export async function check({ command }: ExecArgs, workspace: Workspace): Promise<CallCheck | undefined> {
  if (command.includes("\0")) return { problem: NULL_CHARACTER };
  const ruled = workspace.permissions.rules && (await loadCommandRules()).judgeCommand(command, workspace);
  return (await ruled) ?? unaskedIfIsolated(workspace);
}

export async function execute({ command, timeoutMs }: ExecArgs, workspace: Workspace): Promise<ToolOutput> {
  if (command.includes("\0")) throw new Error(NULL_CHARACTER);
  const { context, environment, observer, root } = workspace;
  const { host } = context;
  const capture = new Capture(`exec-${fingerprint(context.idempotencyKey, 16)}`, host);
  const redact = redactor(host.secrets);
  function onOutput(piece?: string): Promise<void> {
    const text = redact(piece);
    if (text) observer?.onOutput?.(context.callId, text);
    return capture.add(text);
  }

  const stop = stopSignal(context.signal, timeoutMs);
  const { signal } = stop;
  const { exitCode, note } = await environment.run(command, { cwd: root, signal, onOutput }).finally(stop.release);
  await onOutput();

  const trouble = signal.aborted ? `The command ${signal.reason}.` : exitTrouble(exitCode);
  const remarks = signal.aborted ? [[trouble, note].join(" ").trim()] : [trouble, note];
  const status = remarks.map((remark) => (remark ? `\n[${remark}]` : "")).join("");
  const { text, savedAs } = await capture.finish(host.maxResultChars - status.length);
  const separated = text === "" || text.endsWith("\n") ? status.trimStart() : status;
  return toolOutput({ text: text + separated, isError: trouble !== undefined, savedAs });
}

/** Aborts at the timeout or with the call. Its reason says what happened to the command. */
function stopSignal(call: AbortSignal, timeoutMs: number | undefined): { signal: AbortSignal; release(): void } {
  const stop = new AbortController();
  const onAbort = (): void => stop.abort(call.reason?.name === "TimeoutError" ? "timed out" : "was stopped");
  const onTimeout = (): void => stop.abort(`timed out after ${timeoutMs} ms`);
  const cancelTimer = timeoutMs === undefined ? undefined : systemClock.after(timeoutMs, onTimeout);
  if (call.aborted) onAbort();
  call.addEventListener("abort", onAbort);
  return {
    signal: stop.signal,
    release() {
      cancelTimer?.();
      call.removeEventListener("abort", onAbort);
    },
  };
}

function exitTrouble(exitCode: number | undefined): string | undefined {
  if (exitCode === undefined) return "The command was ended by a signal.";
  return exitCode === 0 ? undefined : `Exit code ${exitCode}`;
}
