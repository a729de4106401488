import * as is from "../../config/shape.ts";
import { Refusal } from "../../core/refusal.ts";
import type { SignalInput, StoredResume } from "../../runner/stored-types.ts";
import { type Found, type Need, visibleTenant } from "../access.ts";
import { decisions, decisionsBy } from "../decisions.ts";
import { notFound } from "../errors.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { checkOptions, runFields } from "../run-options.ts";
import { anything } from "../shapes.ts";
import { listPage, PAGING, type Paging } from "./paging.ts";
import { sessionView } from "./session-view.ts";
import type { SessionList } from "./view-types.ts";

export const sessionRoutes: Route[] = [
  route<unknown, Paging & { search?: string; status?: "paused"; tenant?: string }>({
    method: "GET",
    path: "/v1/sessions",
    needs: ["read"],
    summary: "List sessions, most recently changed first",
    query: is.object({
      search: is.about("Each word is found in the id, the title or the first prompt.", is.text),
      status: is.oneOf("paused"),
      tenant: is.about("For an admin.", is.text),
      ...PAGING,
    }),
    answers: { 200: "`{ sessions, nextOffset? }`" },
    async handle({ runner, caller, query }) {
      const filter = {
        search: query.search,
        paused: query.status === "paused",
        tenant: visibleTenant(caller, query.tenant),
      };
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
      return json(await runner.runs.resumeSession(id, { ...changes, approvals, ...call.capacity.limit() }), 202);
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
