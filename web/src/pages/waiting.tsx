import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useApi } from "../data/api.ts";
import { linkTo } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { ago } from "../format.ts";
import { PageHeader } from "../parts/header.tsx";
import { ListPager } from "../parts/pager.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import type { Answered } from "../waits/answering.ts";
import { Pause } from "../waits/pause.tsx";

const PAGE_SIZE = 25;
const POLL_MS = 3000;

export function Waiting({ onNews }: { onNews(): void }): JSX.Element {
  const api = useApi();
  const [offset, setOffset] = useState(0);
  const { data, error, refresh } = useResource(() => api.waits({ offset, limit: PAGE_SIZE }), [offset], POLL_MS);
  const runs = data?.runs ?? [];
  const [answered, setAnswered] = useState<Answered>({});

  function onAnswer(how: Answered): void {
    setAnswered(how);
    // The card goes, and the focus must not fall on the next one's button.
    document.querySelector("main")?.focus();
    refresh();
    onNews();
  }

  return (
    <>
      <PageHeader title="Waiting for you">
        <p class="page-facts">Approvals and other waits, from every session.</p>
        <p class="page-actions faint" role="status">
          {answered.done}
        </p>
      </PageHeader>
      {!data &&
        (error ? <Problem title="No list of waits" error={error} onRetry={refresh} /> : <Loading what="waits" />)}
      <Warning error={data && error} lead="Out of date." />
      <Warning error={answered.refusal} lead="Too late." />
      {data && (
        <div class="sheet narrow">
          {runs.length === 0 && !data.nextOffset && (
            <Empty title="Nothing waits">A run that pauses appears here.</Empty>
          )}
          {runs.map((run) => {
            const { sessionId, title, agent, tenant, caller, since } = run;
            const facts = [agent && `agent ${agent}`, tenant && `tenant ${tenant}`, caller && `by ${caller}`];
            return (
              <section key={sessionId} class="paused-run" aria-label={title || sessionId}>
                <header>
                  <a href={linkTo({ session: sessionId })} dir="auto">
                    {title || sessionId}
                  </a>
                  <span class="hint">{[...facts, ago(since, Date.now())].filter(Boolean).join(" · ")}</span>
                </header>
                <Pause run={run} onAnswer={onAnswer} />
              </section>
            );
          })}
          <ListPager noun="waits" size={PAGE_SIZE} offset={offset} nextOffset={data.nextOffset} onMove={setOffset} />
        </div>
      )}
    </>
  );
}
