import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/session-views.ts";
import { Conversation, MESSAGES_SHOWN } from "../conversation/conversation.tsx";
import { useApi } from "../data/api.ts";
import { useLiveRun } from "../data/follow.ts";
import type { Live } from "../data/live.ts";
import { linkTo, type Place } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { isAtWork, usageSoFar } from "../data/standing.ts";
import { count, oneLine, spending, words } from "../format.ts";
import { PageHeader } from "../parts/header.tsx";
import { Loading, Problem, Warning } from "../parts/states.tsx";
import { Status, statusWords } from "../parts/status.tsx";
import { Timeline } from "../timeline/timeline.tsx";

/** Runs that other programs start send no events here. */
const POLL_MS = 3000;

export function Session({ id, place, onNews }: { id: string; place: Place; onNews(): void }): JSX.Element {
  const api = useApi();
  const [offset, setOffset] = useState<number>();
  const {
    data: session,
    error,
    refresh,
  } = useResource(() => api.session(id, { offset, limit: MESSAGES_SHOWN }), [offset], POLL_MS);
  const { live, isCutOff } = useLiveRun(session && isAtWork(session) ? session.currentRunId : undefined, refresh);
  useEffect(onNews, [session?.status, session?.runCount]);

  if (!session) {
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
  const isTimeline = place.view === "timeline";
  return (
    <>
      <PageHeader title={session.title || id}>
        <p class="page-facts">
          <Status of={session} />
          <bdi class="mono">{id}</bdi>
          <span>{count(session.runCount, "run")}</span>
          <span>{spending(usageSoFar(session))}</span>
        </p>
        <nav class="tabs" aria-label="Views of this session">
          <a href={linkTo({ session: id })} aria-current={isTimeline ? undefined : "page"}>
            Conversation
          </a>
          <a href={linkTo({ session: id, view: "timeline" })} aria-current={isTimeline ? "page" : undefined}>
            Timeline
          </a>
        </nav>
      </PageHeader>
      <Warning error={error ?? (isCutOff && "The live stream was cut.")} lead="Reconnecting." />
      <p class="unseen" role="status">
        {announcement(session, live)}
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
function announcement(session: SessionView, live: Live): string {
  const recovery = live.runId === session.currentRunId ? live.recoveries.at(-1) : undefined;
  if (isAtWork(session)) return recovery ? `Running. Recovering from ${words(recovery.reason)}.` : statusWords(session);
  const result = session.runs.at(-1)?.result;
  return `${statusWords(session)}. ${session.status === "completed" ? oneLine(result?.text ?? "", 500) : ""}`;
}
