import type { Target } from "../model/target.ts";
import type { Ending, Run } from "../run.ts";
import type { Departure } from "./passage.ts";

/** Takes a run that gave up at a gate to its next model, or stops it. */
export function depart(run: Run, { model }: Target, departure: Departure): Ending | undefined {
  if (departure.action === "stop") {
    const seconds = Math.round(departure.silentMs / 1000);
    const message = departure.refusing
      ? `${model.ref} has refused every run's requests for ${seconds} s, however slowly they were sent. ` +
        "The key's quota may be used up, or something else may be using it: check its limits with the provider. " +
        "Then resume, or add a key or a fallback. To wait longer, raise `retries.maxOutageMs`."
      : `The rate limit of ${model.ref} has let no request through for ${seconds} s. ` +
        "Raise its `rateLimit` or its allowance, or add a key or a fallback. To wait longer, raise `retries.maxOutageMs`.";
    return { status: "blocked", reason: "rate_limit", message };
  }
  const { model: nextModel, mayReturn } = departure;
  run.session.record({ type: "gate.leave", model: model.ref, nextModel, mayReturn });
  const recovery = run.session.state.run.recoveries.at(-1);
  if (recovery) run.emit({ type: "recovery", ...recovery, message: "The wait at its gate is too long.", nextModel });
  return undefined;
}
