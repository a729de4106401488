import * as is from "../../config/shape.ts";
import { Refusal } from "../../core/refusal.ts";
import { NO_USAGE } from "../../core/usage.ts";
import type { SignalInput, StoredResume } from "../../runner/stored-types.ts";
import type { SessionOverview } from "../../runner/types.ts";
import { type Found, type Need, visibleTenant } from "../access.ts";
import { decisions, decisionsBy } from "../decisions.ts";
import { notFound } from "../errors.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { checkOptions, runFields } from "../run-options.ts";
import { anything } from "../shapes.ts";
import { listPage, PAGING, type Paging, pageOf } from "./paging.ts";
import type { SessionList, SessionView } from "./session-views.ts";
import { outlineOf, timelineView } from "./timeline.ts";

const RUNS_SHOWN = 100;

export const sessionRoutes: Route[] = [
  route<unknown, Paging & { search?: string; tenant?: string }>({
    method: "GET",
    path: "/v1/sessions",
    needs: ["read"],
    summary: "List sessions, most recently changed first",
    query: is.object({
      search: is.about("Found in the id or the title.", is.text),
      tenant: is.about("For an admin.", is.text),
      ...PAGING,
    }),
    answers: { 200: "`{ sessions, nextOffset? }`" },
    async handle({ runner, caller, query }) {
      const filter = { search: query.search, tenant: visibleTenant(caller, query.tenant) };
      const [sessions, nextOffset] = await listPage(query, (page) => runner.sessions.list({ ...filter, ...page }));
      return json({ sessions, nextOffset } satisfies SessionList);
    },
  }),
  route<unknown, Paging>({
    method: "GET",
    path: "/v1/sessions/:id",
    needs: ["read"],
    summary: "Get a session's state, its runs and a page of its messages",
    query: is.object(PAGING),
    answers: { 200: "The session. Without `offset`, its last messages." },
    handle: async (call) => json(await sessionView(call)),
  }),
  route({
    method: "DELETE",
    path: "/v1/sessions/:id",
    needs: ["admin"],
    summary: "Delete a session, and those of its child agents",
    answers: { 200: "`{ deleted: true }`" },
    async handle({ id, runner }) {
      if ((await runner.runs.ofSession(id).catch(() => undefined))?.open.some(({ status }) => status !== "paused")) {
        throw new Refusal("conflict", "The session has runs that are queued or running. Abort them first.");
      }
      if (!(await runner.sessions.delete(id))) throw notFound("session");
      return json({ deleted: true });
    },
  }),
  route<unknown, Paging & { runId?: string }>({
    method: "GET",
    path: "/v1/sessions/:id/timeline",
    needs: ["read"],
    summary: "Get a page of a run's attempts, waits, tools and compactions",
    query: is.object({ runId: is.about("The last run by default.", is.text), ...PAGING }),
    answers: { 200: "`{ run, items, offset, total, context, failures, timeMs }`. Without `offset`, the last items." },
    async handle({ id, runner, query }) {
      const overview = await runner.sessions.overview(id);
      if (!overview) throw notFound("session");
      const run = overview.runs.findLast(({ runId }) => runId === (query.runId ?? runId));
      if (!run) throw new Refusal("not_found", "The session's journal has no such run.");
      return json(timelineView(run, query));
    },
  }),
  route({
    method: "GET",
    path: "/v1/sessions/:id/export",
    needs: ["read"],
    summary: "Get a session's whole journal",
    answers: { 200: "`{ header, entries }`" },
    async handle({ id, runner }) {
      const session = await runner.sessions.read(id, { files: true });
      if (!session) throw notFound("session");
      return json({ header: session.header, entries: session.entries.filter(({ type }) => type !== "damaged") });
    },
  }),
  route<StoredResume>({
    method: "POST",
    path: "/v1/sessions/:id/resume",
    needs: needsOfResume,
    summary: "Go on with the session's last run, if it is blocked, aborted, paused or crashed",
    body: is.object({ ...runFields("model", "limits", "retries", "timeouts"), approvals: decisions }),
    answers: { 202: "`{ runId, sessionId, status }`" },
    async handle(call) {
      const { id, body, caller, runner } = call;
      const changes = checkOptions(call, body, (await runner.runs.ofSession(id))?.last?.agent);
      const approvals = body.approvals && decisionsBy(caller, body.approvals);
      return json(await runner.runs.resumeSession(id, { ...changes, approvals, ...call.admission.limit() }), 202);
    },
  }),
  route<Omit<SignalInput, "sessionId">>({
    method: "POST",
    path: "/v1/sessions/:id/signals",
    needs: ["signal"],
    summary: "Send a signal to the tool that waits for it, now or later",
    body: is.object(
      { name: is.text, payload: anything, id: is.about("A second signal with the same id is ignored.", is.text) },
      { required: ["name"] },
    ),
    answers: { 202: "`{ repeated }`, once the signal is stored." },
    handle: async ({ id, body, runner }) => json(await runner.signal({ ...body, sessionId: id }), 202),
  }),
];

/** Deciding for a paused run is all that an approver may do here. */
function needsOfResume({ body: { approvals = {}, ...changes } }: Call<StoredResume>, { isPaused }: Found): Need[] {
  if (Object.keys(approvals).length === 0) return ["own_run"];
  return isPaused && Object.keys(changes).length === 0 ? ["approve"] : ["approve", "own_run"];
}

async function sessionView({ id, runner, query }: Call<unknown, Paging>): Promise<SessionView> {
  const open = (await runner.runs.ofSession(id))?.open ?? [];
  const overview = await runner.sessions.overview(id);
  const openRuns = open.filter(({ steers }) => !steers);
  const [current] = openRuns;
  if (!overview && !current) throw notFound("session");
  const { runs = [], messages: all = [] } = overview ?? {};
  const { acceptedAt: createdAt = 0, updatedAt = 0, tenant } = current ?? {};
  const summary: SessionOverview["summary"] = overview?.summary ?? {
    createdAt,
    updatedAt,
    tenant,
    title: "",
    usage: NO_USAGE,
    runs: 0,
    status: "idle",
  };
  const [messages, page] = pageOf(all, query);

  let status: SessionView["status"] = summary.status;
  if (current && current.status !== "paused") status = current.status;
  // Only the store knows whether another process holds the session.
  else if (status === "running") {
    status = (await runner.sessions.list({ search: id })).find((session) => session.id === id)?.status ?? status;
  }
  return {
    id,
    ...summary,
    status,
    reason: status === summary.status ? summary.reason : undefined,
    currentRunId: current?.runId,
    openRuns,
    steers: open.filter(({ steers }) => steers),
    runs: runs.slice(-RUNS_SHOWN).map(outlineOf),
    runCount: runs.length,
    messages,
    ...page,
  };
}
