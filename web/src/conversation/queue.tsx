// The messages that the gateway has taken and no model has seen.
import type { JSX } from "preact";
import { textContent } from "../../../src/core/messages.ts";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import type { RunSummary } from "../../../src/runner/stored-types.ts";
import { useAction } from "../data/action.ts";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { queuedIn } from "../data/standing.ts";
import { clockTime } from "../format.ts";
import { Warning } from "../parts/states.tsx";
import { focusMessageBox } from "./composer.tsx";
import { Said } from "./messages.tsx";

function noteOn({ steers, notBefore = 0 }: RunSummary): string {
  if (notBefore > Date.now()) return `Delayed until ${clockTime(notBefore)}`;
  return steers ? "Joins this run at its next step" : "Waiting for its turn";
}

export function Queue({ session, onChange }: { session: SessionView; onChange(): void }): JSX.Element {
  const api = useApi();
  const caller = useCaller();
  const { isBusy, error, perform } = useAction();
  const withdraw = (id: string): Promise<void> =>
    perform(() => api.withdraw(id).then(focusMessageBox).finally(onChange));
  return (
    <>
      {session.undelivered.map(({ content }, i) => (
        <Said key={i} content={content} note="Joins at the next step" />
      ))}
      {[...session.steers, ...queuedIn(session)].map((message) => (
        <Said key={message.runId} content={textContent(message.prompt ?? "")} note={noteOn(message)}>
          {caller.owns(message) && (
            <button type="button" class="button small" aria-disabled={isBusy} onClick={() => withdraw(message.runId)}>
              Withdraw
            </button>
          )}
        </Said>
      ))}
      <Warning error={error} lead="Not withdrawn." />
    </>
  );
}
