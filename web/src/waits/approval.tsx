import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { countHidden } from "../../../src/core/hidden.ts";
import { canonicalJson } from "../../../src/core/json.ts";
import type { PendingCall } from "../../../src/core/run.ts";
import type { PausedRun } from "../../../src/http/routes/view-types.ts";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { clockTime, count } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Warning } from "../parts/states.tsx";
import { Exact, fieldsOf } from "../parts/text.tsx";
import { type Answered, readJson, useAnswering } from "./answering.ts";
import { CallArguments } from "./edits.tsx";
import { useJustMoved } from "./moving.ts";

/** A call of more lines may not fit on the screen with its buttons. */
const FEW_LINES = 8;

interface Props {
  run: PausedRun;
  call: PendingCall;
  onAnswer(how: Answered): void;
}

/** The whole call, never clipped or folded: this is what the person agrees to. */
export function Approval({ run, call, onAnswer }: Props): JSX.Element {
  const api = useApi();
  const mayDecide = useCaller().may("approve");
  const { isBusy, error, answer } = useAnswering(onAnswer);
  const [verdict, setVerdict] = useState<boolean>();
  const [reason, setReason] = useState("");
  const [changed, setChanged] = useState<string>();
  const card = useRef<HTMLElement>(null);
  const hasJustMoved = useJustMoved(card);
  const editor = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => editor.current?.focus(), [changed === undefined]);
  const text = fieldsOf(call.args)
    .map(([name, value]) => `${name} ${value}`)
    .join("\n");
  const hidden = countHidden(call.tool + text);
  const lines = text.split("\n").length;

  function decide(approved: boolean, click: MouseEvent): void {
    // A click that was aimed at another call may land on this one, which nobody has read. A key has no aim to miss.
    if (hasJustMoved && click.detail > 0) return;
    void answer(`${approved ? "Approved" : "Denied"} ${call.tool}.`, async () => {
      const given = approved && changed !== undefined ? readJson(changed, "The arguments") : call.args;
      const args = canonicalJson(given) === canonicalJson(call.args) ? undefined : given;
      const approvals = { [call.callId]: { approved, args, reason: reason.trim() || undefined } };
      await (run.isStored ? api.approve(run.runId, approvals) : api.resume(run.sessionId, { approvals }));
      setVerdict(approved);
    });
  }

  const isHeld = isBusy || hasJustMoved;
  const isOpen = mayDecide && verdict === undefined;
  return (
    <section ref={card} class="approval" aria-label={`${call.tool} needs approval`}>
      <h2>
        <Icon name="shield" /> <Exact text={call.tool} /> needs approval
      </h2>
      {call.description && <p dir="auto">{call.description}</p>}
      <CallArguments args={call.args} />
      <Warning
        error={hidden > 0 && `This call holds ${count(hidden, "hidden character")}, shown above by code point.`}
      />
      {isOpen && changed !== undefined && (
        <label class="field">
          Arguments to run it with, as JSON
          <textarea
            ref={editor}
            class="mono"
            spellcheck={false}
            value={changed}
            onInput={(event) => setChanged(event.currentTarget.value)}
          />
        </label>
      )}
      <Warning error={error} lead="Not decided." />
      <p class="hint">
        {lines > FEW_LINES && `${count(lines, "line")} in all. `}
        {call.expiresAt !== undefined && `Expires ${clockTime(call.expiresAt)}. `}
        {!mayDecide && "Your token may not decide this."}
      </p>
      {verdict !== undefined && <strong>{verdict ? "Approved" : "Denied"}</strong>}
      {isOpen && (
        <div class="actions">
          <input
            aria-label="Reason"
            placeholder="Reason, for the model (optional)"
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
          <button
            type="button"
            class="button"
            onClick={() => setChanged(changed === undefined ? JSON.stringify(call.args, null, 2) : undefined)}
          >
            {changed === undefined ? "Change" : "Undo changes"}
          </button>
          <button type="button" class="button" aria-disabled={isHeld} onClick={(click) => decide(false, click)}>
            Deny
          </button>
          <button type="button" class="button primary" aria-disabled={isHeld} onClick={(click) => decide(true, click)}>
            Approve
          </button>
        </div>
      )}
    </section>
  );
}
