import type { JSX } from "preact";
import { type ToolCallPart, type ToolResultMessage, textOf } from "../../../src/core/messages.ts";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import type { CallRecord } from "../../../src/runner/sessions/projection/queries.ts";
import type { CallProgress } from "../../../src/runner/types.ts";
import { linkTo } from "../data/place.ts";
import { gistOf, oneLine } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Badge, type Tone } from "../parts/status.tsx";
import { Exact, Fold, Output } from "../parts/text.tsx";
import { CallArguments } from "../waits/edits.tsx";
import { Media } from "./media.tsx";

type Label = [tone: Tone, words: string];

const WAITS = {
  approval: "Needs approval",
  external: "Waits for its result",
  timer: "Sleeps",
  signal: "Waits for a signal",
};

function endLabelOf(result: ToolResultMessage | undefined, { outcome, denied, lateResult }: CallRecord): Label {
  if (!result) return ["plain", "Result on the next page"];
  if (lateResult === undefined ? !result.isError : outcome === "ok") return ["good", "Done"];
  if (outcome === "not_run") return ["plain", denied ? "Denied" : "Not run"];
  return ["bad", outcome === "cut_off" ? "Cut off" : "Error"];
}

function openLabelOf(
  state: Exclude<CallProgress["state"], "done">,
  session: SessionView,
  { denied }: CallRecord,
): Label {
  // It gets its result only when the calls before it have theirs.
  if (denied) return ["plain", "Denied"];
  const isStopped = session.status !== "running" && session.status !== "queued" && session.status !== "paused";
  if (state === "started") return session.status === "running" ? ["busy", "Running"] : ["bad", "Cut off"];
  if (isStopped) return ["plain", "Not finished"];
  if (state === "next") return ["plain", "Waits its turn"];
  // The gateway has a decision before the journal does.
  const { pending } = session.openRuns[0] ?? {};
  const isDecided = state === "approval" && session.status !== "paused" && !pending;
  return isDecided ? ["busy", "Waiting"] : ["warn", WAITS[state]];
}

interface Props {
  session: SessionView;
  id: string;
  name: string;
  /** Absent when the call is on an earlier page. */
  args?: ToolCallPart["arguments"];
  result?: ToolResultMessage;
}

export function Call({ session, id, name, args: asked, result: inHistory }: Props): JSX.Element {
  const open = session.calls.find(({ callId }) => callId === id);
  const result = open?.result ?? inHistory;
  const record = session.callRecords[id] ?? {};
  const args = record.changedArgs ?? asked;
  const [tone, words] =
    open && open.state !== "done" ? openLabelOf(open.state, session, record) : endLabelOf(result, record);
  const output = result ? (record.lateResult ?? textOf(result.content)) : "";
  const child = Object.hasOwn(session.children, id) ? session.children[id] : undefined;
  const summary = (
    <>
      <Icon name="tool" />
      <span class="call-line">
        <strong>{name}</strong> {record.changedArgs !== undefined && <span class="chip">changed</span>}{" "}
        {args !== undefined && <Exact text={gistOf(args)} />}
      </span>
      <Badge tone={tone}>{words}</Badge>
      {output && <samp>{oneLine(output)}</samp>}
    </>
  );
  return (
    <>
      <Fold class="call" summary={summary}>
        {args !== undefined && <CallArguments args={args} />}
        {result && <span class="hint">{output ? "Result" : "The result has no text."}</span>}
        {output && <Output text={output} />}
        {result && <Media content={result.content} />}
      </Fold>
      {child && (
        <a class="to-child" href={linkTo({ session: child })}>
          Open the child's run
        </a>
      )}
    </>
  );
}
