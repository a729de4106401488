// What follows the stored messages: the reply as it streams, recoveries, and how the run ended.
import type { JSX } from "preact";
import type { Recovery } from "../../../src/core/run.ts";
import type { SessionView } from "../../../src/http/routes/session-views.ts";
import { describeRemedy } from "../../../src/runner/sessions/projection/words.ts";
import { useAction } from "../data/action.ts";
import { useApi } from "../data/api.ts";
import { type Live, NOTHING_LIVE, type RecoveryEvent } from "../data/live.ts";
import { linkTo } from "../data/place.ts";
import { canResume, isAtWork } from "../data/standing.ts";
import { count, duration, sentence, spending, words } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Warning } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { Prose } from "../parts/text.tsx";
import { Reasoning } from "./messages.tsx";

const RECOVERIES_SHOWN = 3;

interface Props {
  session: SessionView;
  live: Live;
  onChange(): void;
}

export function Progress({ session, live: heard, onChange }: Props): JSX.Element {
  const stored = session.runs.at(-1);
  const runId = session.currentRunId ?? stored?.runId;
  const live = heard.runId === runId ? heard : NOTHING_LIVE;
  const run = stored?.runId === runId ? stored : undefined;
  const isWorking = isAtWork(session);
  const drafts = live.drafts.filter(
    ({ step, text, reasoning }) => isWorking && step > (run?.steps ?? 0) && text + reasoning,
  );
  return (
    <>
      {drafts.map(({ step, text, reasoning }) => (
        <div key={step} class="reply draft">
          <Reasoning text={reasoning} />
          <Prose text={text} isWhole />
        </div>
      ))}
      <Recoveries recoveries={latestRecoveries(run?.result?.recoveries, live.recoveries)} />
      {live.notices.map((notice) => (
        <p key={notice} class="hint">
          {notice}
        </p>
      ))}
      {isWorking ? (
        <p class="activity">{session.status === "queued" ? "Queued" : (live.activity ?? "Working")}…</p>
      ) : (
        <Outcome session={session} onChange={onChange} />
      )}
    </>
  );
}

type Told = Recovery & Partial<Pick<RecoveryEvent, "message" | "nextModel">>;

/** A result lists every recovery, but only events carry the provider's words. */
function latestRecoveries(stored: Recovery[] | undefined, heard: RecoveryEvent[]): Told[] {
  const [last, lastHeard] = [stored?.at(-1), heard.at(-1)];
  const heardAll = !last || (last.step === lastHeard?.step && last.action === lastHeard.action);
  return (heardAll ? heard : (stored ?? [])).slice(-RECOVERIES_SHOWN);
}

function Recoveries({ recoveries }: { recoveries: Told[] }): JSX.Element | null {
  if (recoveries.length === 0) return null;
  return (
    <ul class="recoveries" aria-label="Latest recoveries">
      {recoveries.map(({ step, reason, action, model, waitMs, message, nextModel }, i) => (
        <li key={i}>
          <Icon name="again" />
          <div>
            <strong>{sentence(words(reason))}</strong> at step {step} on {model}: {describeRemedy(action, nextModel)}
            {waitMs ? ` (${duration(waitMs)})` : ""}.{message && <q dir="auto">{message}</q>}
          </div>
        </li>
      ))}
    </ul>
  );
}

function Outcome({ session, onChange }: Omit<Props, "live">): JSX.Element | null {
  const api = useApi();
  const { isBusy, error, perform } = useAction();
  const run = session.runs.at(-1);
  if (!run || session.reason === "approval") return null;
  const { result, steps, usage } = run;
  const recovered = result?.recoveries.length && count(result.recoveries.length, "recovery", "recoveries");
  const facts = [count(steps, "step"), result && duration(result.durationMs), spending(usage), recovered];
  const message = result ? result.message : "Its process ended in the middle. Resuming repeats no side effect.";
  return (
    <div class="outcome">
      <div class="outcome-line">
        <Status of={session} />
        <span class="faint">{facts.filter(Boolean).join(" · ")}</span>
        <a href={linkTo({ session: session.id, view: "timeline" })}>See what happened</a>
        {canResume(session) && (
          <button
            type="button"
            class="button small"
            aria-disabled={isBusy}
            onClick={() => perform(() => api.resume(session.id).finally(onChange))}
          >
            <Icon name="again" /> Resume
          </button>
        )}
      </div>
      {message && <p dir="auto">{message}</p>}
      <Warning error={error} lead="Not resumed." />
    </div>
  );
}
