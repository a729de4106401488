import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { WhilePaused } from "../../../src/core/run.ts";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import { ApiError, useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { begunRunOf, isAtWork, pausedRunOf } from "../data/standing.ts";
import { Warning } from "../parts/states.tsx";
import { Abort } from "./abort.tsx";
import { Composer, focusMessageBox, type Way } from "./composer.tsx";

interface Props {
  session: SessionView;
  onSent(): void;
  onChange(): void;
}

/** The box to send, steer, queue and abort from. */
export function Controls({ session, onSent, onChange }: Props): JSX.Element | null {
  const api = useApi();
  const caller = useCaller();
  const [abortError, setAbortError] = useState<unknown>();
  // A session that has just been opened is ready to be typed in.
  useEffect(() => void (document.activeElement?.matches("main") && focusMessageBox()), []);
  if (!caller.may("run")) return null;

  const paused = pausedRunOf(session);
  const begun = begunRunOf(session);
  const ownRunId = caller.owns(begun) ? begun?.runId : undefined;
  const sending = (label: string, whilePaused: WhilePaused): Way => ({
    label,
    send: (message, key) => api.send({ ...message, sessionId: session.id, whilePaused }, key).then(onSent),
  });
  // A message never costs a run its pause unless the sender says so: the run may pause while this is on its way.
  const queue = sending(paused || isAtWork(session) ? "Queue" : "Send", "wait");
  const steer: Way = {
    label: "Steer",
    isTextOnly: true,
    send: (message, key) =>
      api.steer(ownRunId ?? "", message.prompt, key).then(onSent, (error: unknown) => {
        // The run ended while this was being typed.
        if (error instanceof ApiError && error.status === 409) return queue.send(message, key);
        throw error;
      }),
  };

  function offer(): [ways: Way[], hint?: string] {
    if (paused && caller.owns(paused)) {
      const replace = sending("Replace", "replace");
      const hint = "Queue waits for this run. Replace ends it and drops its calls.";
      if (!paused.isStored) return [[queue, replace], hint];
      return [[queue, sending("Ask now", "answer"), replace], `Ask now leaves it waiting. ${hint}`];
    }
    if (ownRunId) return [[steer, queue], "Steer joins this run. Queue starts another after it."];
    return [[queue], paused || isAtWork(session) ? "A message waits its turn." : undefined];
  }

  const [ways, hint] = offer();
  return (
    <div class="dock">
      <Warning error={abortError} lead="Not aborted." />
      <Composer
        sessionId={session.id}
        ways={ways}
        agent={(session.openRuns.at(-1) ?? session.runs.at(-1)?.request)?.agent}
        placeholder={ways[0] === steer ? "Add to this run" : "Send a message"}
        hint={hint}
      >
        {ownRunId && <Abort session={session} runId={ownRunId} onChange={onChange} onError={setAbortError} />}
      </Composer>
    </div>
  );
}
