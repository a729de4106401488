import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/session-views.ts";
import { useApi } from "../data/api.ts";
import type { Live } from "../data/live.ts";
import { linkTo } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { isAtWork } from "../data/standing.ts";
import { oneLine } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Pager } from "../parts/pager.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import { ContextPlot } from "./context-plot.tsx";
import { Figures, TimeSpent } from "./figures.tsx";
import { Waterfall } from "./waterfall.tsx";

const ROWS_SHOWN = 100;
/** The session is polled more often, and tells when the run has moved. */
const POLL_MS = 15_000;

export function Timeline({
  session,
  runId: asked,
  live,
}: {
  session: SessionView;
  runId?: string;
  live: Live;
}): JSX.Element {
  const { id, runs, runCount } = session;
  const runId = asked ?? runs.at(-1)?.runId;
  const isLive = isAtWork(session) && runId === runs.at(-1)?.runId;
  const run = useMemo(() => runId && <Run key={runId} session={session} runId={runId} />, [session, runId]);
  if (!run) return <Empty title="No run has started">A timeline appears with the session's first run.</Empty>;

  function choose({ currentTarget }: { currentTarget: HTMLSelectElement }): void {
    location.hash = linkTo({ session: id, view: "timeline", run: currentTarget.value });
  }

  return (
    <div class="sheet">
      {runs.length > 1 && (
        <select aria-label="Run" value={runId} onChange={choose}>
          {runs.toReversed().map((each, i) => (
            <option key={each.runId} value={each.runId}>
              Run {runCount - i} · {each.status} · {oneLine(each.prompt, 60)}
            </option>
          ))}
        </select>
      )}
      {run}
      {isLive && <p class="activity">{(live.runId === runId && live.activity) || "Working"}…</p>}
    </div>
  );
}

function Run({ session, runId }: { session: SessionView; runId: string }): JSX.Element {
  const api = useApi();
  const [offset, setOffset] = useState<number>();
  const [sought, setSought] = useState<{ index: number }>();
  const {
    data: view,
    error,
    refresh,
  } = useResource(() => api.timeline(session.id, { runId, offset, limit: ROWS_SHOWN }), [offset], POLL_MS);
  const endedAt = session.runs.find((run) => run.runId === runId)?.endedAt ?? 0;
  useEffect(() => void (view && endedAt > view.run.endedAt && refresh()), [session]);

  if (!view) {
    return error ? (
      <Problem title="This run could not be opened" error={error} onRetry={refresh} />
    ) : (
      <Loading what="the run" />
    );
  }
  const { items, failures, total } = view;

  function move(to: number | undefined): void {
    setSought(undefined);
    setOffset(to);
  }

  function seek(index: number): void {
    setSought({ index });
    if (total > ROWS_SHOWN) setOffset(Math.max(0, Math.min(index - 10, total - ROWS_SHOWN)));
  }

  const nextFailure = failures.find((index) => index > (sought?.index ?? -1)) ?? failures[0];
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
          <TimeSpent timeMs={view.timeMs} />
        </section>
      </div>
      <section class="card" aria-label="Waterfall">
        <div class="card-head">
          <h2 class="card-title">Waterfall</h2>
          <Pager page={view} size={ROWS_SHOWN} noun="rows" onMove={move} />
          {nextFailure !== undefined && (
            <button type="button" class="button small" onClick={() => seek(nextFailure)}>
              <Icon name="failure" /> Next failure
            </button>
          )}
        </div>
        {items.length > 0 ? (
          <Waterfall items={items} offset={view.offset} sought={sought} />
        ) : (
          <Empty title="Nothing is recorded yet" />
        )}
      </section>
    </>
  );
}
