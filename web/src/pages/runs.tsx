import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../src/core/errors.ts";
import type { RunRequest } from "../../../src/core/run.ts";
import type { RunList } from "../../../src/http/routes/view-types.ts";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { linkTo, type Place } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { ago, clockTime, count, oneLine, words } from "../format.ts";
import { PageHeader } from "../parts/header.tsx";
import { Icon } from "../parts/icon.tsx";
import { ListPager } from "../parts/pager.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { RunFilters } from "../runs/filters.tsx";
import { ResumeDialog } from "../runs/resume.tsx";
import { SessionActions } from "../runs/session-actions.tsx";

const PAGE_SIZE = 100;
const POLL_MS = 4000;

type Run = RunList["runs"][number];

export function Runs({ place, onNews }: { place: Place; onNews(): void }): JSX.Element {
  const api = useApi();
  const caller = useCaller();
  const { status, reason, agent, tenant } = place;
  const filter = linkTo(place);
  const [paging, setPaging] = useState({ filter, offset: 0 });
  const offset = paging.filter === filter ? paging.offset : 0;
  const { data, error, refresh } = useResource(
    () => api.runs({ status, reason: reason?.replaceAll(" ", "_"), agent, tenant, offset, limit: PAGE_SIZE }),
    [filter, offset],
    POLL_MS,
  );
  const [ticked, setTicked] = useState<string[]>([]);
  const [asked, setAsked] = useState<Run[]>();
  const [outcome, setOutcome] = useState<{ resumed?: Run[]; error?: unknown }>({});
  useEffect(() => setOutcome({}), [filter]);
  const runs = data?.runs ?? [];
  const blocked = runs.filter((run) => run.status === "blocked" && !run.superseded && caller.owns(run));
  const chosen = blocked.filter(({ runId }) => ticked.includes(runId));

  function onChange(): void {
    refresh();
    onNews();
  }

  async function resume(some: Run[], changes: RunRequest): Promise<void> {
    const refusals: string[] = [];
    const resumed: Run[] = [];
    for (const run of some) {
      await api.resumeRun(run.runId, changes).then(
        () => resumed.push(run),
        (why) => refusals.push(messageOf(why)),
      );
    }
    onChange();
    const why = [...new Set(refusals)].join(" ");
    if (refusals.length === some.length) throw new Error(why);
    setOutcome({ resumed, error: why && `${count(refusals.length, "run")} stayed blocked. ${why}` });
    setTicked([]);
  }

  const tick = (runId: string, isOn: boolean): void =>
    setTicked(isOn ? [...ticked, runId] : ticked.filter((other) => other !== runId));

  return (
    <>
      <PageHeader title="Runs">
        <p class="page-facts">Newest first. A run that has begun goes by its session's title.</p>
      </PageHeader>
      <Warning error={data && error} lead="Out of date." />
      <Warning error={outcome.error} />
      <div class="sheet">
        <RunFilters place={place} runs={runs} />
        {!data &&
          (error ? <Problem title="No list of runs" error={error} onRetry={refresh} /> : <Loading what="runs" />)}
        {data && (
          <section class="card" aria-label="Runs">
            <div class="card-head">
              <h2 class="card-title">
                {count(runs.length, "run")}
                {(offset > 0 || data.nextOffset) && " on this page"}
              </h2>
              <span class="faint" role="status">
                {outcome.resumed && newsOf(outcome.resumed, runs)}
              </span>
              {blocked.length > 0 && (
                <button
                  type="button"
                  class="button small"
                  onClick={() => setAsked(chosen.length > 0 ? chosen : blocked)}
                >
                  <Icon name="again" /> Resume{" "}
                  {chosen.length > 0 ? `${chosen.length} chosen` : `${blocked.length} blocked`}…
                </button>
              )}
            </div>
            {runs.length === 0 && (
              <Empty title="No run matches">Runs of the command line are among the sessions.</Empty>
            )}
            <ul>
              {runs.map((run) => (
                <li key={run.runId} class="run">
                  {blocked.includes(run) && (
                    <input
                      type="checkbox"
                      aria-label={`Choose ${run.title || run.runId}`}
                      checked={chosen.includes(run)}
                      onChange={(event) => tick(run.runId, event.currentTarget.checked)}
                    />
                  )}
                  <RunLine run={run} />
                  {run.title !== undefined && (
                    <SessionActions
                      sessionId={run.sessionId}
                      title={run.title}
                      onDeleted={onChange}
                      onError={(error) => setOutcome({ error })}
                    />
                  )}
                </li>
              ))}
            </ul>
            <ListPager
              noun="runs"
              size={PAGE_SIZE}
              offset={offset}
              nextOffset={data.nextOffset}
              onMove={(offset) => setPaging({ filter, offset })}
            />
          </section>
        )}
      </div>
      {asked && (
        <ResumeDialog
          title={`Resume ${count(asked.length, "run")}`}
          resume={(changes) => resume(asked, changes)}
          onClose={() => setAsked(undefined)}
        />
      )}
    </>
  );
}

/** `resumed` are the runs as they stood before, which tells a new stop from a list that is out of date. */
function newsOf(resumed: Run[], runs: Run[]): string {
  const again = runs.filter(
    ({ runId, status, updatedAt }) =>
      status === "blocked" && resumed.some((before) => before.runId === runId && before.updatedAt < updatedAt),
  );
  if (again.length === 0) return `Resumed ${count(resumed.length, "run")}.`;
  return `${again.length} of ${count(resumed.length, "resumed run")} blocked again.`;
}

function RunLine({ run }: { run: Run }): JSX.Element {
  const { runId, sessionId: session, title, prompt, status, reason, agent, tenant, caller, acceptedAt } = run;
  const isOpen = status === "queued" || status === "running" || status === "paused";
  const place: Place = isOpen || run.unbegun ? { session } : { session, view: "timeline", run: runId };
  const facts = [agent && `agent ${agent}`, tenant && `tenant ${tenant}`, caller && `by ${caller}`];
  return (
    <>
      <div class="run-name">
        {title === undefined && !isOpen ? (
          <span class="faint">{session} (no journal)</span>
        ) : (
          <a href={linkTo(place)} dir="auto">
            {prompt ? oneLine(prompt) : title || session}
          </a>
        )}
        <span class="hint">{[...facts, runId].filter(Boolean).join(" · ")}</span>
      </div>
      <span class="run-status">
        <Status of={run} />
        {reason && status !== "paused" && <span class="hint">{words(reason)}</span>}
        {run.unbegun && <span class="hint">never began</span>}
        {run.superseded && title !== undefined && <span class="hint">a later run followed</span>}
      </span>
      <span class="hint run-age" title={clockTime(acceptedAt)}>
        {ago(acceptedAt, Date.now())}
      </span>
    </>
  );
}
