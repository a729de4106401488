import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import type { RunSummary } from "../../../src/runner/stored-types.ts";
import { useAction } from "../data/action.ts";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { queuedIn } from "../data/standing.ts";
import { count } from "../format.ts";
import { type Choice, Dialog } from "../parts/dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import { focusMessageBox } from "./composer.tsx";

interface Props {
  session: SessionView;
  runId: string;
  onChange(): void;
  onError(error: unknown): void;
}

/** The next queued message starts as soon as a run stops, so with one waiting this asks first. */
export function Abort({ session, runId, onChange, onError }: Props): JSX.Element {
  const api = useApi();
  const caller = useCaller();
  const { isBusy, perform } = useAction();
  const [queued, setQueued] = useState<RunSummary[]>([]);
  const own = queued.filter(caller.owns);

  async function abort(withdrawn: RunSummary[]): Promise<void> {
    for (const message of withdrawn) await api.withdraw(message.runId);
    await api.abort(runId).finally(onChange);
  }

  async function begin(): Promise<void> {
    onError(undefined);
    // Asked afresh, since the page may not know yet of a message that was just queued.
    const waiting = queuedIn(await api.session(session.id, { limit: 0 })).filter((run) => run.runId !== runId);
    if (waiting.length > 0) return setQueued(waiting);
    focusMessageBox();
    return abort([]);
  }

  const both: Choice[] = own.length > 0 ? [{ label: "Abort and withdraw", tone: "danger", act: () => abort(own) }] : [];
  return (
    <>
      <button
        type="button"
        class="button danger"
        aria-disabled={isBusy}
        onClick={() => perform(() => begin().catch(onError))}
      >
        <Icon name="stop" /> Abort
      </button>
      {queued.length > 0 && (
        <Dialog
          title="Abort this run?"
          choices={[{ label: "Abort only this run", act: () => abort([]) }, ...both]}
          onClose={() => setQueued([])}
        >
          <p>
            {count(queued.length, "queued message")} will start as soon as it stops.
            {own.length < queued.length && ` You may withdraw ${own.length} of them.`}
          </p>
        </Dialog>
      )}
    </>
  );
}
