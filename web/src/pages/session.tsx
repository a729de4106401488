import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import { Conversation, MESSAGES_SHOWN } from "../conversation/conversation.tsx";
import { ApiError, useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { useLiveRun } from "../data/follow.ts";
import { linkTo, type Place } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { isAtWork } from "../data/standing.ts";
import { count, oneLine, spending } from "../format.ts";
import { PageHeader } from "../parts/header.tsx";
import { Loading, Problem, Warning } from "../parts/states.tsx";
import { Status, statusWords } from "../parts/status.tsx";
import { SessionActions } from "../runs/session-actions.tsx";
import { Timeline } from "../timeline/timeline.tsx";

/** Runs that other programs start send no events here. */
const POLL_MS = 3000;

export function Session({ id, place, onNews }: { id: string; place: Place; onNews(): void }): JSX.Element {
  const api = useApi();
  const caller = useCaller();
  const [offset, setOffset] = useState<number>();
  const {
    data: session,
    error,
    refresh,
  } = useResource(() => api.session(id, { offset, limit: MESSAGES_SHOWN }), [offset], POLL_MS);
  const { live, isCutOff } = useLiveRun(session && isAtWork(session) ? session.currentRunId : undefined, refresh);
  useEffect(onNews, [session?.status, session?.runCount]);
  const [exportError, setExportError] = useState<unknown>();

  function leave(): void {
    location.hash = linkTo({});
    onNews();
  }

  // What is left on the page of a session that someone has deleted would be untrue.
  if (!session || (error instanceof ApiError && error.status === 404)) {
    return (
      <>
        <PageHeader title={id} />
        {error ? (
          <Problem title="This session could not be opened" error={error} onRetry={refresh} />
        ) : (
          <Loading what="the session" />
        )}
      </>
    );
  }
  const hasJournal = session.runCount > 0 || session.total > 0 || session.status !== "queued";
  const isTimeline = place.view === "timeline";
  return (
    <>
      <PageHeader title={session.title || id}>
        <p class="page-facts">
          <Status of={session} />
          <bdi class="mono">{id}</bdi>
          {session.tenant && !caller.tenant && <span>tenant {session.tenant}</span>}
          <span>{count(session.runCount, "run")}</span>
          <span>{spending(session.usage, session.partlyPriced)}</span>
          {session.parent && <a href={linkTo({ session: session.parent, view: place.view })}>Parent session</a>}
        </p>
        <div class="page-actions">
          {hasJournal && (
            <SessionActions sessionId={id} title={session.title} onDeleted={leave} onError={setExportError} />
          )}
          <nav class="tabs" aria-label="Views of this session">
            <a href={linkTo({ session: id })} aria-current={isTimeline ? undefined : "page"}>
              Conversation
            </a>
            <a href={linkTo({ session: id, view: "timeline" })} aria-current={isTimeline ? "page" : undefined}>
              Timeline
            </a>
          </nav>
        </div>
      </PageHeader>
      <Warning error={error ?? (isCutOff && "The live stream was cut.")} lead="Reconnecting." />
      <Warning error={exportError} lead="Not exported." />
      <p class="unseen" role="status">
        {announcement(session)}
      </p>
      {isTimeline ? (
        <Timeline session={session} runId={place.run} live={live} />
      ) : (
        <Conversation session={session} live={live} onMove={setOffset} onChange={refresh} />
      )}
    </>
  );
}

/** What a screen reader is told: changes of state and the answer, not each token. */
function announcement(session: SessionView): string {
  const failure = session.troubles.findLast((item) => item.kind === "failure");
  if (isAtWork(session)) return failure ? `Running. The last failure was: ${failure.cause}.` : statusWords(session);
  const result = session.runs.at(-1)?.result;
  return `${statusWords(session)}. ${session.status === "completed" ? oneLine(result?.text ?? "", 500) : ""}`;
}
