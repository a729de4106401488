import { instruction } from "../instructions.ts";
import type { Run } from "../run.ts";

/** Tells the model something because of its last reply, and counts that under `reason`. */
export function correct(run: Run, reason: string, action: string, text: string): undefined {
  const { steps, model = "" } = run.session.state.run;
  const recovery = { step: steps, reason, action, model };
  const message = run.settings.secrets.redact(text);
  run.session.record({ type: "correction", recovery, message: instruction(message) });
  run.emit({ type: "recovery", ...recovery, message });
}

export function correctionsFor(run: Run, reason: string): number {
  return run.session.state.run.counters.corrections[reason] ?? 0;
}
