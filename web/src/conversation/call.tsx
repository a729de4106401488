import type { JSX } from "preact";
import { type ToolCallPart, type ToolResultMessage, textOf } from "../../../src/core/messages.ts";
import type { SessionView } from "../../../src/http/routes/session-views.ts";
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

function labelOf(open: CallProgress | undefined, result: ToolResultMessage | undefined, session: SessionView): Label {
  const isStopped = session.status !== "running" && session.status !== "queued" && session.status !== "paused";
  if (!open || open.state === "done") {
    if (!result) return ["plain", "Result on the next page"];
    return result.isError ? ["bad", "Error"] : ["good", "Done"];
  }
  if (open.state === "started") return session.status === "running" ? ["busy", "Running"] : ["bad", "Cut off"];
  if (isStopped) return ["plain", "Not finished"];
  if (open.state === "next") return ["plain", "Waits its turn"];
  // The gateway has a decision before the journal does.
  const { pending } = session.openRuns[0] ?? {};
  const isDecided = open.state === "approval" && session.status !== "paused" && !pending;
  return isDecided ? ["busy", "Waiting"] : ["warn", WAITS[open.state]];
}

interface Props {
  session: SessionView;
  id: string;
  name: string;
  /** Absent when the call is on an earlier page. */
  args?: ToolCallPart["arguments"];
  result?: ToolResultMessage;
}

export function Call({ session, id, name, args, result: inHistory }: Props): JSX.Element {
  const open = session.calls.find(({ callId }) => callId === id);
  const result = open?.result ?? inHistory;
  const [tone, words] = labelOf(open, result, session);
  const output = result ? textOf(result.content) : "";
  const child = Object.hasOwn(session.children, id) ? session.children[id] : undefined;
  const summary = (
    <>
      <Icon name="tool" />
      <span class="call-line">
        <strong>{name}</strong> {args && <Exact text={gistOf(args)} />}
      </span>
      <Badge tone={tone}>{words}</Badge>
      {output && <samp>{oneLine(output)}</samp>}
    </>
  );
  return (
    <>
      <Fold class="call" summary={summary}>
        {args && <CallArguments args={args} />}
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
