import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import { activityOf } from "../conversation/progress.tsx";
import { useApi } from "../data/api.ts";
import type { Live } from "../data/live.ts";
import { useResource } from "../data/resource.ts";
import { isAtWork } from "../data/standing.ts";
import { useSettled } from "../data/typing.ts";
import { count } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Pager } from "../parts/pager.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import { ContextPlot } from "./context-plot.tsx";
import { Figures, TimeSpent } from "./figures.tsx";
import { RunPicker } from "./run-picker.tsx";
import { type Sought, Waterfall } from "./waterfall.tsx";

const ROWS_SHOWN = 100;
/** The time of a run at work goes on. Of any other, the session tells when it has moved. */
const POLL_MS = { atWork: 1000, otherwise: 15_000 };

export function Timeline(props: { session: SessionView; runId?: string; live: Live }): JSX.Element {
  const { session, live } = props;
  const lastId = session.runs.at(-1)?.runId;
  const runId = props.runId ?? lastId;
  const run = useMemo(() => runId && <Run key={runId} session={session} runId={runId} />, [session, runId]);
  if (!runId) return <Empty title="No run has started">A timeline appears with the session's first run.</Empty>;
  return (
    <div class="sheet">
      {session.runCount > 1 && <RunPicker session={session} runId={runId} />}
      {run}
      {isAtWork(session) && runId === lastId && <p class="activity">{activityOf(session, live)}…</p>}
    </div>
  );
}

function Run({ session, runId }: { session: SessionView; runId: string }): JSX.Element {
  const api = useApi();
  const [offset, setOffset] = useState<number>();
  const [sought, setSought] = useState<Sought>();
  const [typed, setTyped] = useState("");
  const search = useSettled(typed);
  const outline = session.runs.find((run) => run.runId === runId);
  const {
    data: view,
    error,
    refresh,
  } = useResource(
    async () => ({ ...(await api.timeline(session.id, { runId, search, offset, limit: ROWS_SHOWN })), search }),
    [offset, search, outline?.status],
    outline?.status === "open" ? POLL_MS.atWork : POLL_MS.otherwise,
  );
  useEffect(() => void (view && (outline?.endedAt ?? 0) > view.run.endedAt && refresh()), [session]);
  useEffect(() => void (view?.matches?.length && seek(view.matches[0], "in_box")), [view?.search]);

  if (!view) {
    return error ? (
      <Problem title="This run could not be opened" error={error} onRetry={refresh} />
    ) : (
      <Loading what="the run" />
    );
  }
  const { items, matches } = view;
  const failures = [...view.failures, ...view.failedCalls].sort((a, b) => a - b);
  const nextIn = (places: number[]): number | undefined => places.find((at) => at > (sought?.index ?? -1)) ?? places[0];

  function move(to: number | undefined): void {
    setSought(undefined);
    setOffset(to);
  }

  function seek(index: number | undefined, focus: Sought["focus"] = "on_row"): void {
    if (index === undefined || !view) return;
    setSought({ index, focus });
    if (view.total > ROWS_SHOWN) setOffset(Math.max(0, Math.min(index - 10, view.total - ROWS_SHOWN)));
  }

  const nth = matches?.indexOf(sought?.index ?? -1) ?? -1;
  return (
    <>
      <Warning error={error} lead="Out of date." />
      <Figures view={view} />
      <div class="charts">
        <section class="card" aria-label="Context">
          <h2 class="card-title">Context</h2>
          <ContextPlot points={view.context} onSeek={seek} />
        </section>
        <section class="card" aria-label="Where the time went">
          <h2 class="card-title">Where the time went</h2>
          <TimeSpent run={view.run} />
        </section>
      </div>
      <section class="card" aria-label="Waterfall">
        <div class="card-head">
          <h2 class="card-title">Waterfall{session.runCount > 1 && ` of run ${count(view.number)}`}</h2>
          <span class="hint" role="status">
            {matches && `${nth >= 0 ? `${count(nth + 1)} of ` : ""}${count(matches.length, "match", "matches")}`}
          </span>
          <input
            type="search"
            aria-label="Search this run"
            placeholder="Search this run"
            title="Enter finds the next"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
            onKeyDown={({ key }) => key === "Enter" && seek(nextIn(matches ?? []), "in_box")}
          />
          <Pager page={view} size={ROWS_SHOWN} noun="rows" onMove={move} />
          {failures.length > 0 && (
            <button type="button" class="button small" onClick={() => seek(nextIn(failures))}>
              <Icon name="failure" /> Next failure
            </button>
          )}
        </div>
        {items.length > 0 ? (
          <Waterfall
            items={items}
            offset={view.offset}
            sought={sought}
            loadText={(item) => api.wholeText(session.id, { runId, item })}
          />
        ) : (
          <Empty title="Nothing is recorded yet" />
        )}
      </section>
    </>
  );
}
