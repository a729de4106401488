import type { PendingCall, RunSummary } from "keelson";
import { useEffect, useState } from "react";
import type { Account } from "../src/accounts.ts";
import type { Refund } from "../src/agent.ts";
import { api, poll } from "./api.ts";

export function Approvals({ me }: { me: Account }) {
  const [runs, setRuns] = useState<RunSummary[]>();

  // Keelson's own route, which lists only the caller's tenant.
  useEffect(
    () =>
      poll<{ runs: RunSummary[] }>("/api/agents/v1/runs?status=paused&reason=approval", (page) => {
        setRuns(page.runs);
        return true;
      }),
    [],
  );

  return (
    <main>
      <h1>Refunds to decide</h1>
      {runs?.length === 0 && <p>Nothing is waiting.</p>}
      <ol>
        {runs?.flatMap((run) =>
          run.pending?.map((call) => (
            <Request key={`${run.runId}/${call.callId}`} run={run} call={call} isMine={run.caller === me.id} />
          )),
        )}
      </ol>
    </main>
  );
}

function Request({ run, call, isMine }: { run: RunSummary; call: PendingCall; isMine: boolean }) {
  const asked = call.args as Refund;
  const [dollars, setDollars] = useState(String(asked.dollars));
  const [reason, setReason] = useState("");
  const [problem, setProblem] = useState("");

  function decide(approved: boolean) {
    const path = `/api/approvals/${encodeURIComponent(run.runId)}/${encodeURIComponent(call.callId)}`;
    setProblem("");
    api(path, { approved, dollars: Number(dollars), reason: reason.trim() || undefined }).catch((error) =>
      setProblem(error.message),
    );
  }

  return (
    <li>
      <p>
        {run.caller} asks for ${asked.dollars} on order {asked.orderId}.
      </p>
      {isMine ? (
        <p>You asked for this, so another manager must decide.</p>
      ) : (
        <form>
          <label>
            Dollars <input type="number" value={dollars} onChange={({ target }) => setDollars(target.value)} />
          </label>
          <label>
            Reason <input value={reason} onChange={({ target }) => setReason(target.value)} />
          </label>
          <button type="button" onClick={() => decide(true)}>
            Approve
          </button>
          <button type="button" onClick={() => decide(false)}>
            Deny
          </button>
        </form>
      )}
      {problem && <p role="alert">{problem}</p>}
    </li>
  );
}
