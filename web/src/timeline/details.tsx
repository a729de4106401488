// What an open row of the waterfall shows.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { TimelineItem } from "../../../src/runner/types.ts";
import { useAction } from "../data/action.ts";
import { linkTo } from "../data/place.ts";
import { clockTime, count } from "../format.ts";
import { Warning } from "../parts/states.tsx";
import { CallArguments } from "../waits/edits.tsx";
import { factsOf } from "./rows.ts";

export function Details({ item, loadText }: { item: TimelineItem; loadText(): Promise<string> }): JSX.Element {
  const [whole, setWhole] = useState<string>();
  const { isBusy, error, perform } = useAction();
  return (
    <>
      <dl class="facts">
        {[["Started", clockTime(item.startedAt)], ...factsOf(item)].map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {item.kind === "tool" && item.childSessionId && (
        <a href={linkTo({ session: item.childSessionId, view: "timeline" })}>Open the child's run</a>
      )}
      {"args" in item && <CallArguments args={item.args} />}
      {item.kind === "approval" && item.changedArgs !== undefined && (
        <>
          <strong>Changed to</strong>
          <CallArguments args={item.changedArgs} />
        </>
      )}
      {"text" in item && item.text && <pre class="block">{whole ?? item.text}</pre>}
      {"text" in item && item.chars !== undefined && whole === undefined && (
        <button
          type="button"
          class="button small"
          aria-disabled={isBusy}
          onClick={() => perform(() => loadText().then(setWhole))}
        >
          Show all {count(item.chars, "character")}
        </button>
      )}
      <Warning error={error} />
    </>
  );
}
