import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/session-views.ts";
import { useAction } from "../data/action.ts";
import { ApiError, useApi } from "../data/api.ts";
import { awaitingApproval, isAtWork } from "../data/standing.ts";
import { Icon } from "../parts/icon.tsx";
import { Warning } from "../parts/states.tsx";
import { Composer, focusMessageBox, type Way } from "./composer.tsx";

interface Props {
  session: SessionView;
  onSent(text: string): void;
  onChange(): void;
}

/** The box to send, steer, queue and abort from. */
export function Controls({ session, onSent, onChange }: Props): JSX.Element {
  const api = useApi();
  const abort = useAction();
  const { id: sessionId, currentRunId: runId } = session;
  // A session that has just been opened is ready to be typed in.
  useEffect(() => void (document.activeElement?.matches("main") && focusMessageBox()), []);

  async function send(prompt: string, key: string): Promise<void> {
    await api.send({ sessionId, prompt }, key);
    onSent(prompt);
  }

  async function steer(text: string, key: string): Promise<void> {
    try {
      await api.steer(runId ?? "", text);
      onSent(text);
    } catch (error) {
      // The run ended while this was being typed.
      if (error instanceof ApiError && error.status === 409) return send(text, key);
      throw error;
    }
  }

  function stop(): void {
    focusMessageBox();
    void abort.perform(() => api.abort(runId ?? "").finally(onChange));
  }

  const canSteer = isAtWork(session) && runId !== undefined;
  const ways: [Way, ...Way[]] = canSteer
    ? [
        { label: "Steer", send: steer },
        { label: "Queue", send },
      ]
    : [{ label: "Send", send }];
  return (
    <div class="dock">
      <Warning error={abort.error} lead="Not aborted." />
      <Composer
        sessionId={sessionId}
        ways={ways}
        placeholder={canSteer ? "Add to this run" : "Send a message"}
        hint={hintFor(session)}
      >
        {runId && (
          <button type="button" class="button danger" aria-disabled={abort.isBusy} onClick={stop}>
            <Icon name="stop" /> Abort
          </button>
        )}
      </Composer>
    </div>
  );
}

function hintFor(session: SessionView): string | undefined {
  if (awaitingApproval(session).length > 0) return "A new message ends this run, and its waiting calls are not run.";
  if (!isAtWork(session)) return undefined;
  return session.currentRunId
    ? "Steer joins this run. Queue starts another after it."
    : "Another program is running this session. A message waits its turn.";
}
