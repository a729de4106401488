import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import { useApi } from "../data/api.ts";
import { linkTo } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { count, oneLine } from "../format.ts";
import { Pager } from "../parts/pager.tsx";
import { Warning } from "../parts/states.tsx";

const RUNS_SHOWN = 100;
/** Earlier runs do not change. */
const POLL_MS = 60_000;

export function RunPicker({ session, runId }: { session: SessionView; runId: string }): JSX.Element {
  const api = useApi();
  const { id, runCount: total } = session;
  const [offset, setOffset] = useState<number>();
  const earlier = useResource(
    async () => (offset === undefined ? undefined : api.runsOf(id, { offset, limit: RUNS_SHOWN })),
    [offset],
    POLL_MS,
  );
  const latest = { runs: session.runs, offset: total - session.runs.length, total };
  const page = (offset !== undefined && earlier.data) || latest;
  const isListed = page.runs.some((run) => run.runId === runId);

  function choose({ currentTarget }: { currentTarget: HTMLSelectElement }): void {
    location.hash = linkTo({ session: id, view: "timeline", run: currentTarget.value });
  }

  return (
    <div class="run-picker">
      <select aria-label="Run" value={runId} onChange={choose}>
        {!isListed && <option value={runId}>Choose among these runs…</option>}
        {page.runs
          .map(({ runId, status, prompt }, i) => (
            <option key={runId} value={runId}>
              Run {count(page.offset + i + 1)} · {status === "open" ? "running" : status} · {oneLine(prompt, 60)}
            </option>
          ))
          .reverse()}
      </select>
      <Pager page={page} size={RUNS_SHOWN} noun="runs" onMove={setOffset} />
      <Warning error={earlier.error} />
    </div>
  );
}
