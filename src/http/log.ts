import type { RunEvent } from "../core/events.ts";
import type { Log } from "../core/log.ts";
import type { Secrets } from "../core/secrets.ts";

/** One JSON object a line. */
export function jsonLog(secrets: Secrets, write: (line: string) => void): Log {
  const hide = (_key: string, value: unknown): unknown => (typeof value === "string" ? secrets.redact(value) : value);
  return (level, event, fields) => {
    write(`${JSON.stringify({ time: new Date().toISOString(), level, event, ...fields }, hide)}\n`);
  };
}

/** Fields are picked one by one. A provider's words are left out, since they can quote the prompt. */
export function logRunEvent(log: Log, event: RunEvent): void {
  const { runId } = event;
  if (event.type === "run.start") {
    log("info", "run.start", { runId, sessionId: event.sessionId, model: event.model, resumes: event.resumes });
  } else if (event.type === "recovery") {
    const { step, reason, action, model, nextModel, waitMs } = event;
    log("warn", "recovery", { runId, step, reason, action, model, nextModel, waitMs });
  } else if (event.type === "run.end") {
    const { sessionId, status, reason, model, steps, durationMs, usage } = event.result;
    const fields = { runId, sessionId, status, reason, model, steps, durationMs, usage };
    log(status === "blocked" ? "warn" : "info", "run.end", fields);
  }
}
