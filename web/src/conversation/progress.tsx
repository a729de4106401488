// What follows the stored messages: the reply as it streams, recoveries, and how the run ended.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunRequest } from "../../../src/core/run.ts";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import type { TimelineItem } from "../../../src/runner/types.ts";
import { useAction } from "../data/action.ts";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { type Live, NOTHING_LIVE } from "../data/live.ts";
import { linkTo } from "../data/place.ts";
import { canResume, isAtWork } from "../data/standing.ts";
import { count, duration, sentence, spending, words } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Warning } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { ResumeDialog } from "../runs/resume.tsx";
import { Reasoning } from "./messages.tsx";

interface Props {
  session: SessionView;
  live: Live;
  onChange(): void;
}

export function Progress({ session, live: heard, onChange }: Props): JSX.Element {
  const stored = session.runs.at(-1);
  const isWorking = isAtWork(session);
  const runId = (isWorking && session.currentRunId) || stored?.runId;
  const live = heard.runId === runId ? heard : NOTHING_LIVE;
  const run = stored?.runId === runId ? stored : undefined;
  const drafts = live.drafts.filter(
    ({ step, text, reasoning }) => isWorking && step > (run?.steps ?? 0) && text + reasoning,
  );
  return (
    <>
      {drafts.map(({ step, text, reasoning }) => (
        <div key={step} class="reply draft">
          <Reasoning text={reasoning} />
          <Markdown text={text} />
        </div>
      ))}
      {run && <Recoveries troubles={session.troubles} />}
      {live.notices.map((notice) => (
        <p key={notice} class="hint">
          {notice}
        </p>
      ))}
      {isWorking ? (
        <p class="activity">{activityOf(session, live)}…</p>
      ) : (
        <Outcome session={session} onChange={onChange} />
      )}
    </>
  );
}

export function activityOf({ status, troubles, currentRunId }: SessionView, live: Live): string {
  if (status === "queued") return "Queued";
  const last = troubles.at(-1);
  const long = last?.kind === "wait" && last.waitMs !== undefined ? ` ${duration(last.waitMs)}` : "";
  const waiting = last?.kind === "wait" && `Waiting${long} ${last.model ? `for ${last.model}` : "to try again"}`;
  return (live.runId === currentRunId && live.activity) || waiting || "Working";
}

function Recoveries({ troubles }: { troubles: TimelineItem[] }): JSX.Element | null {
  const told = troubles.filter((item) => item.kind === "failure" || item.kind === "correction");
  // A failure that stopped the run is explained by its outcome.
  const recoveries = told.filter((item) => item.kind !== "failure" || item.decision.action !== "stop");
  if (recoveries.length === 0) return null;
  return (
    <ul class="recoveries" aria-label="Latest recoveries">
      {recoveries.map((item, i) => (
        <li key={i}>
          <Icon name="again" />
          {item.kind === "failure" ? (
            <div>
              <strong>{sentence(item.cause)}</strong> at step {item.step} on {item.model}: {item.remedy}.
              <q dir="auto">{item.failure.message}</q>
            </div>
          ) : (
            <div>
              <strong>{sentence(words(item.reason))}</strong>: {item.remedy}.
            </div>
          )}
        </li>
      ))}
    </ul>
  );
}

function Outcome({ session, onChange }: Omit<Props, "live">): JSX.Element | null {
  const api = useApi();
  const caller = useCaller();
  const { isBusy, error, perform } = useAction();
  const [isAsking, setAsking] = useState(false);
  const run = session.runs.at(-1);
  if (!run || session.status === "paused") return null;
  const { result, steps, usage, durationMs, unpricedTokens } = run;
  const recovered = result?.recoveries.length && count(result.recoveries.length, "recovery", "recoveries");
  const facts = [count(steps, "step"), duration(durationMs), spending(usage, unpricedTokens > 0), recovered];
  const message = result ? result.message : "Its process ended in the middle. Resuming repeats no side effect.";
  const resume = (changes: RunRequest): Promise<unknown> => api.resume(session.id, changes).finally(onChange);
  return (
    <div class="outcome">
      <div class="outcome-line">
        <Status of={session} />
        <span class="faint">{facts.filter(Boolean).join(" · ")}</span>
        <a href={linkTo({ session: session.id, view: "timeline" })}>See what happened</a>
        {canResume(session) && !session.parent && caller.owns(run.request) && (
          <>
            <button type="button" class="button small" onClick={() => setAsking(true)}>
              Resume with…
            </button>
            <button type="button" class="button small" aria-disabled={isBusy} onClick={() => perform(() => resume({}))}>
              <Icon name="again" /> Resume
            </button>
          </>
        )}
      </div>
      {message && <p dir="auto">{message}</p>}
      <Warning error={error} lead="Not resumed." />
      {isAsking && <ResumeDialog title="Resume this run" resume={resume} onClose={() => setAsking(false)} />}
    </div>
  );
}
