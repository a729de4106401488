// A card for each thing that a paused run waits for.
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Wait } from "../../../src/core/waits.ts";
import type { PausedRun } from "../../../src/http/routes/view-types.ts";
import { newKey, useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { clockTime } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Warning } from "../parts/states.tsx";
import { Arguments, Exact } from "../parts/text.tsx";
import { type Answered, readJson, useAnswering } from "./answering.ts";
import { Approval } from "./approval.tsx";

interface Props {
  run: PausedRun;
  onAnswer(how: Answered): void;
}

export function Pause({ run, onAnswer }: Props): JSX.Element {
  const { pending, waits } = run;
  const isExternal = (callId: string): boolean =>
    waits.some((wait) => wait.callId === callId && wait.kind === "external");
  return (
    <>
      {pending
        .filter(({ callId }) => !isExternal(callId))
        .map((call) => (
          <Approval key={call.callId + call.description} run={run} call={call} onAnswer={onAnswer} />
        ))}
      {waits
        .filter(({ kind }) => kind !== "approval")
        .map((wait, i) => (
          <OtherWait key={`${i} ${wait.callId} ${wait.name}`} run={run} wait={wait} onAnswer={onAnswer} />
        ))}
    </>
  );
}

const TITLES = {
  timer: "Waits for the timer",
  signal: "Waits for the signal",
  external: "Waits for the result of",
  approval: "",
};

function OtherWait({ run, wait, onAnswer }: Props & { wait: Wait }): JSX.Element {
  const api = useApi();
  const caller = useCaller();
  const { isBusy, error, answer } = useAnswering(onAnswer);
  // A signal that is sent again after an error counts once.
  const id = useRef(newKey());
  const { kind, name, callId, until, details } = wait;
  const shown = details ?? run.pending.find((call) => call.callId === callId)?.args;
  const isSignal = kind === "signal";
  const mayAnswer = isSignal ? caller.may("signal") : kind === "external" && run.isStored && caller.owns(run);

  function submit(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const text = String(new FormData(event.currentTarget).get("answer"));
    void answer(isSignal ? `Sent ${name}.` : `Gave the result of ${name}.`, async () => {
      if (!isSignal) return api.answer(run.runId, { [callId]: text });
      const payload = text.trim() ? readJson(text, "The payload") : undefined;
      await api.signal(run.sessionId, { name, payload, id: id.current });
      id.current = newKey();
      // No worker wakes a run that has no job.
      return run.isStored || !caller.owns(run) || api.resume(run.sessionId, {});
    });
  }

  return (
    <form class="approval other-wait" aria-label={`${TITLES[kind]} ${name}`} onSubmit={submit}>
      <h2>
        <Icon name="wait" /> {TITLES[kind]} <Exact text={name} />
      </h2>
      {shown !== undefined && <Arguments args={shown} />}
      {mayAnswer && (
        <label class="field">
          {isSignal ? "Payload, as JSON (optional)" : "Result"}
          <textarea name="answer" class="mono" rows={1} spellcheck={false} />
        </label>
      )}
      {isSignal && !mayAnswer && <p class="hint">Your token may not send it.</p>}
      <Warning error={error} lead="Not sent." />
      {(mayAnswer || until !== undefined) && (
        <div class="actions">
          <span class="hint">{until !== undefined && `Until ${clockTime(until)}.`}</span>
          {mayAnswer && (
            <button type="submit" class="button primary" aria-disabled={isBusy}>
              {isSignal ? "Send signal" : "Give result"}
            </button>
          )}
        </div>
      )}
    </form>
  );
}
