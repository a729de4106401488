import { KeelsonError, messageOf } from "../../core/errors.ts";
import { textOf } from "../../core/messages.ts";
import type { RunResult } from "../../core/run.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { elapsedMs } from "../../loop/limits.ts";
import type { Ending, Run } from "../../loop/run.ts";
import { hasAnswer, type SessionState } from "../../loop/state/state.ts";
import type { Generation } from "../generation.ts";
import type { LiveRun } from "./live-run.ts";
import type { LivePlan } from "./plan.ts";

const ABORTS = {
  caller: "The run was aborted.",
  interrupted: "A newer message interrupted the run.",
  shutdown: "The runner was closed or reloaded.",
};

export function resultOf(run: Run, ending: Ending): RunResult {
  const { status, reason, message, output, pending, waits } = ending;
  const state = run.session.state.run;
  return {
    runId: run.id,
    sessionId: run.session.id,
    status,
    ...(reason && { reason }),
    ...(message && { message: run.settings.secrets.redact(message) }),
    text: textAt(ending, run.session.state),
    ...(output !== undefined && { output }),
    ...(state.sources && { sources: structuredClone(state.sources) }),
    model: state.model ?? run.chain[0]?.ref ?? "",
    steps: state.steps,
    durationMs: elapsedMs(run),
    usage: { ...state.usage },
    recoveries: [...state.recoveries],
    ...(pending && { pending }),
    ...(waits && { waits }),
  };
}

function textAt({ status, reason }: Ending, state: SessionState): string {
  const { run, messages } = state;
  if (status === "completed" || (status === "blocked" && run.cut) || (status === "paused" && hasAnswer(state))) {
    return run.answer;
  }
  // A chat client gets the text that came with the calls to its tools.
  return reason === "external_tool" && run.request.clientTools ? textOf(messages.at(-1)?.content ?? []) : "";
}

/** The result of a run that ended before it reached its session. */
export function unstartedResult(
  { settings }: Generation,
  { input, resume }: LivePlan,
  { runId, sessionId }: LiveRun,
  ending: Ending,
): RunResult {
  const message =
    ending.status === "aborted"
      ? `${ABORTS[ending.reason === "interrupted" || ending.reason === "shutdown" ? ending.reason : "caller"]} It had not started, and nothing of it was stored.`
      : ending.message;
  const model = (input ?? resume)?.model ?? settings.model ?? "";
  return {
    runId,
    sessionId,
    ...ending,
    message,
    text: "",
    model,
    steps: 0,
    durationMs: 0,
    usage: { ...NO_USAGE },
    recoveries: [],
  };
}

/** How a run ends after an abort, or after something was thrown. */
export function endingAfter({ settings }: Generation, { signal, abortReason }: LiveRun, error?: unknown): Ending {
  const words = settings.secrets.redact(messageOf(error));
  if (error instanceof KeelsonError && error.code === "store") {
    const message = `The session could not be stored, so the run stopped before doing more. ${words}\nOnce that is mended, resume the run: nothing will be repeated. If even its prompt was not stored, send that again.`;
    return { status: "blocked", reason: "store_error", message };
  }
  if (signal.aborted) {
    return {
      status: "aborted",
      ...(abortReason && { reason: abortReason }),
      message: `${ABORTS[abortReason ?? "caller"]} Resume it to go on.`,
    };
  }
  const bug = `Keelson itself failed: ${words}\nPlease report this. The run can be resumed.`;
  return { status: "blocked", reason: "internal_error", message: error instanceof KeelsonError ? words : bug };
}

/** A schema may turn the output into something that JSON cannot hold. The answer's text is stored in any case. */
export function storable(result: RunResult): RunResult {
  try {
    JSON.stringify(result.output);
    return result;
  } catch {
    return { ...result, output: undefined };
  }
}
