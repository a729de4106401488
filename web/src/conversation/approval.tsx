import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { countHidden } from "../../../src/core/hidden.ts";
import type { PendingCall } from "../../../src/core/run.ts";
import type { SessionView } from "../../../src/http/routes/session-views.ts";
import { useAction } from "../data/action.ts";
import { useApi } from "../data/api.ts";
import { clockTime, count } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Warning } from "../parts/states.tsx";
import { Arguments, Exact, fieldsOf } from "../parts/text.tsx";
import { focusMessageBox } from "./composer.tsx";

/** A call of more lines may not fit on the screen with its buttons. */
const FEW_LINES = 8;

interface Props {
  session: SessionView;
  call: PendingCall;
  onChange(): void;
}

/** The whole call, never clipped or folded: this is what the person agrees to. */
export function Approval({ session, call, onChange }: Props): JSX.Element {
  const api = useApi();
  const { isBusy, error, perform } = useAction();
  const [verdict, setVerdict] = useState<boolean>();
  const text = fieldsOf(call.args)
    .map(([name, value]) => `${name} ${value}`)
    .join("\n");
  const hidden = countHidden(call.tool + text);
  const lines = text.split("\n").length;

  async function decide(approved: boolean, click: MouseEvent): Promise<void> {
    // The second half of a double click could land on the next call, which nobody has read.
    if (click.detail > 1) return;
    const approvals = { [call.callId]: approved };
    const { id, currentRunId } = session;
    return perform(async () => {
      await (currentRunId ? api.approve(currentRunId, approvals) : api.resume(id, approvals)).finally(onChange);
      setVerdict(approved);
      focusMessageBox();
    });
  }

  return (
    <section class="approval" aria-label={`${call.tool} needs approval`}>
      <h2>
        <Icon name="shield" /> <Exact text={call.tool} /> needs approval
      </h2>
      {call.description && <p dir="auto">{call.description}</p>}
      <Arguments args={call.args} />
      <Warning
        error={hidden > 0 && `This call holds ${count(hidden, "hidden character")}, shown above by code point.`}
      />
      <Warning error={error} lead="Not decided." />
      <div class="approval-actions">
        <span class="hint">
          {lines > FEW_LINES && `${count(lines, "line")} in all. `}
          {call.expiresAt !== undefined && `Expires ${clockTime(call.expiresAt)}.`}
        </span>
        {verdict === undefined ? (
          <>
            <button type="button" class="button" aria-disabled={isBusy} onClick={(click) => decide(false, click)}>
              Deny
            </button>
            <button
              type="button"
              class="button primary"
              aria-disabled={isBusy}
              onClick={(click) => decide(true, click)}
            >
              Approve
            </button>
          </>
        ) : (
          <strong>{verdict ? "Approved" : "Denied"}</strong>
        )}
      </div>
    </section>
  );
}
