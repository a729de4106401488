import { label } from "../../config/run-shape.ts";
import * as is from "../../config/shape.ts";
import type { JsonObject } from "../../core/json.ts";
import type { RunRequest } from "../../core/run.ts";
import type { RunSummary, SubmitOptions } from "../../runner/stored-types.ts";
import { visibleTenant } from "../access.ts";
import { type ApprovalBody, approvalBody, decisionsIn } from "../decisions.ts";
import { badRequest, notFound } from "../errors.ts";
import { idempotencyOf, KEY_HEADER, keyOf } from "../idempotency.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { checkOptions, MESSAGE_FIELDS, needsOfMessage, newRun, RUN_FIELDS, runFields } from "../run-options.ts";
import { anything, file, imageUrl, words } from "../shapes.ts";
import { streamResponse } from "../sse.ts";
import { listPage, PAGING, type Paging } from "./paging.ts";
import type { RunList } from "./view-types.ts";

const LONGEST_WAIT_MS = 600_000;
const THE_RUN = 'The `RunResult`, or `{ runId, sessionId, status: "queued" | "running" }`.';

type Submission = SubmitOptions & RunRequest & { tenant?: string };
type SteerBody = { text?: string; prompt?: string; message?: string };

const submission = is.object<JsonObject>(
  {
    sessionId: is.about("1 to 200 characters. A new session when absent.", is.text),
    prompt: words,
    images: is.list(imageUrl),
    files: is.list(file),
    mode: is.about("What to do if the session is busy.", is.oneOf("followup", "steer", "collect", "interrupt")),
    ...MESSAGE_FIELDS,
    delayMs: is.about("The run starts no sooner than this.", is.integer(0)),
    tenant: is.about("Only from an admin.", label),
    context: is.about("Your own data, for tools and hooks. Only from an admin.", anything),
    ...RUN_FIELDS,
  },
  { required: ["prompt"], aliases: { message: "prompt", input: "prompt", text: "prompt", session: "sessionId" } },
);

export const runRoutes: Route[] = [
  route<Submission>({
    method: "POST",
    path: "/v1/runs",
    about: ({ body: { sessionId } }) => (sessionId === undefined ? undefined : { openRunOf: sessionId }),
    needs: ({ body }) => needsOfMessage(body),
    summary: "Start a run",
    body: submission,
    headers: KEY_HEADER,
    answers: { 202: "`{ runId, sessionId }`, once the run is stored." },
    async handle(call) {
      const { sessionId, ...input } = call.body;
      const options = { ...(await newRun(call, call.body)), ...idempotencyOf(call, { sessionId, input }) };
      const { repeated, ...run } = await call.runner.submit({ ...options, ...call.capacity.limit() });
      const location = `${call.basePath}/v1/runs/${run.runId}`;
      return json(run, 202, { location, ...(repeated && { "idempotent-replayed": "true" }) });
    },
  }),
  route<unknown, Paging & Partial<Pick<RunSummary, "status" | "reason" | "agent" | "tenant">>>({
    method: "GET",
    path: "/v1/runs",
    needs: ["read"],
    summary: "List stored runs, newest first",
    query: is.object({
      status: is.oneOf("queued", "running", "paused", "completed", "blocked", "aborted"),
      reason: is.text,
      agent: is.text,
      tenant: is.about("For an admin.", is.text),
      ...PAGING,
    }),
    answers: { 200: "`{ runs, nextOffset? }`" },
    async handle({ runner, caller, query }) {
      const filter = { ...query, tenant: visibleTenant(caller, query.tenant) };
      const [runs, nextOffset] = await listPage(query, (page) => runner.runs.list({ ...filter, ...page }));
      const sessions = await runner.sessions.list({ ids: runs.map(({ sessionId }) => sessionId) });
      const byId = new Map(sessions.map((session) => [session.id, session]));
      const titled = runs.map((run) => {
        const session = byId.get(run.sessionId);
        // A run outlives its session, whose id another tenant may then take.
        return { ...run, title: session?.tenant === run.tenant ? session?.title : undefined };
      });
      return json({ runs: titled, nextOffset } satisfies RunList);
    },
  }),
  route<unknown, { waitMs?: number }>({
    method: "GET",
    path: "/v1/runs/:id",
    needs: ["read"],
    summary: "Get a run, or wait for it",
    query: is.object({ waitMs: is.about("Waits this long, up to 10 minutes, for an end or a pause.", is.integer(0)) }),
    answers: { 200: THE_RUN },
    async handle({ id, query: { waitMs = 0 }, runner, signal }) {
      const run = await runner.runs.get(id, { waitMs: Math.min(waitMs, LONGEST_WAIT_MS), signal });
      if (!run) throw notFound("run");
      return json(run);
    },
  }),
  route({
    method: "GET",
    path: "/v1/runs/:id/events",
    needs: ["read"],
    summary: "Follow a run's events",
    query: is.object({ after: is.about("The same as Last-Event-ID.", is.integer(0)) }),
    headers: { "Last-Event-ID": "Sends only later events." },
    answers: { 200: "Server-sent events, up to `run.end`.", 204: "You have had `run.end` already." },
    produces: ["text/event-stream"],
    handle: streamEvents,
  }),
  route({
    method: "POST",
    path: "/v1/runs/:id/abort",
    needs: ["own_run"],
    summary: "Stop a run that is queued, running or paused",
    answers: { 200: THE_RUN },
    handle: async ({ id, runner }) => json(await runner.runs.abort(id)),
  }),
  route({
    method: "POST",
    path: "/v1/runs/:id/withdraw",
    needs: ["own_run"],
    summary: "Take back a queued run or a steering message, unless a run has taken it",
    answers: { 200: THE_RUN },
    handle: async ({ id, runner }) => json(await runner.runs.withdraw(id)),
  }),
  route<RunRequest>({
    method: "POST",
    path: "/v1/runs/:id/resume",
    needs: ["own_run"],
    summary: "Go on with a blocked or aborted run, if it is still its session's last",
    body: is.object(runFields("model", "limits", "retries", "timeouts")),
    answers: { 202: "`{ runId, sessionId, status }`" },
    async handle(call) {
      const { id, body, runner, capacity } = call;
      const changes = checkOptions(call, body, (await runner.runs.summary(id))?.agent);
      return json(await runner.runs.resume(id, { ...changes, ...capacity.limit() }), 202);
    },
  }),
  route<SteerBody>({
    method: "POST",
    path: "/v1/runs/:id/steer",
    needs: ["own_run"],
    summary: "Add a message to a run that has not ended",
    body: is.object<SteerBody>({ text: words, prompt: words, message: words }),
    headers: KEY_HEADER,
    answers: { 202: "The run, and the `messageId` by which the message can be withdrawn until the run takes it." },
    async handle(call) {
      const [text, ...more] = Object.values(call.body);
      if (!text || more.length > 0) throw badRequest('The body must hold one message, such as { "text": "…" }.');
      const options = { ...call.capacity.limit(), idempotencyKey: keyOf(call) };
      return json(await call.runner.runs.steer(call.id, text, options), 202);
    },
  }),
  route<ApprovalBody>({
    method: "POST",
    path: "/v1/runs/:id/approvals",
    needs: ["approve"],
    summary: "Approve or deny the calls of a paused run, which then goes on",
    body: approvalBody,
    answers: { 202: THE_RUN },
    async handle({ id, body, caller, runner: { runs } }) {
      const given = decisionsIn(body, caller);
      return json(await ("forAll" in given ? runs.decideAll(id, given.forAll) : runs.decide(id, given.byCall)), 202);
    },
  }),
  route<{ results?: JsonObject }>({
    method: "POST",
    path: "/v1/runs/:id/results",
    needs: ["own_run"],
    summary: "Give the results of external tools, by call id",
    body: is.either(
      is.object({ results: is.anyObject }),
      is.anyObject,
      (body) => !Object.hasOwn(body ?? {}, "results"),
    ),
    answers: { 202: THE_RUN },
    handle: async ({ id, body, runner }) => json(await runner.runs.answer(id, body.results ?? body), 202),
  }),
];

async function streamEvents(call: Call<unknown, { after?: number }>): Promise<Response> {
  const { id, runner, frames } = call;
  const after = call.header("last-event-id") ?? call.query.after;
  if (!Number.isSafeInteger(Number(after ?? 0))) {
    throw badRequest("Last-Event-ID must be the id of an event, a whole number.");
  }
  const run = await runner.runs.summary(id);
  if (!run) throw notFound("run");
  return streamResponse(call, { keepAliveMs: 15_000 }, async (stream) => {
    if (run.status === "queued" || run.status === "running") stream.open();
    const from = after === undefined ? undefined : Math.max(0, Number(after));
    for await (const event of runner.runs.events(id, { after: from, signal: stream.gone })) {
      stream.write(frames.of(event));
      if (stream.gone.aborted || event.type === "run.end") break;
      if (stream.isBehind) await stream.ready();
    }
  });
}
