import * as is from "../../config/shape.ts";
import type { RunEvent } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import { Refusal } from "../../core/refusal.ts";
import type { SubmitOptions } from "../../runner/stored-types.ts";
import { checkSessionId } from "../../store/ids.ts";
import { compileSchema } from "../../tools/schema.ts";
import { badRequest } from "../errors.ts";
import { KEY_HEADER, keyOf } from "../idempotency.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { admission, checkWithinSettings, RUN_FIELDS } from "../run-options.ts";
import { anything, imageUrl, words } from "../shapes.ts";
import { EventStream } from "../sse.ts";

const LONGEST_WAIT_MS = 600_000;
const KEEP_ALIVE_MS = 15_000;
const THE_RUN = 'The `RunResult`, or `{ runId, sessionId, status: "queued" | "running" }`.';

const submission = is.object<JsonObject>(
  {
    sessionId: is.about("1 to 200 characters. A new session when absent.", is.text),
    prompt: words,
    images: is.list(imageUrl),
    mode: is.about("What to do if the session is busy.", is.oneOf("followup", "steer", "collect", "interrupt")),
    context: is.about("Your own data, for tools and hooks.", anything),
    ...RUN_FIELDS,
  },
  { required: ["prompt"], aliases: { message: "prompt", input: "prompt", text: "prompt", session: "sessionId" } },
);

type SteerBody = { text?: string; prompt?: string; message?: string };

interface ApprovalBody {
  approvals?: Record<string, boolean> | { callId: string; approved: boolean }[];
  callId?: string;
  approved?: boolean;
  approve?: boolean;
}

const decision = is.object({ callId: is.text, approved: is.boolean }, { required: ["callId", "approved"] });
const decisions = is.object<ApprovalBody>(
  {
    approvals: is.either(is.named(is.boolean), is.list(decision), Array.isArray),
    callId: is.text,
    approved: is.about("For `callId`, or without it for every call that waits.", is.boolean),
    approve: is.about("The same as `approved`.", is.boolean),
  },
  { aliases: { id: "callId" } },
);

/** `{ [callId]: true }` */
function isBareMap(value: unknown): boolean {
  const entries = Object.entries(value ?? {});
  const isCall = ([key, inner]: [string, unknown]): boolean => typeof inner === "boolean" && !/^approv/.test(key);
  return entries.length > 0 && entries.every(isCall);
}

function approvalsOf(body: ApprovalBody): Record<string, boolean> | boolean {
  if (isBareMap(body)) return body as Record<string, boolean>;
  const { approvals = {}, callId, approve, approved = approve } = body;
  if (approve === !approved) throw badRequest("approve and approved disagree. Send only one of them.");
  const pairs = Array.isArray(approvals)
    ? approvals.map((each) => [each.callId, each.approved])
    : Object.entries(approvals);
  if (approved !== undefined && callId !== undefined) pairs.push([callId, approved]);
  if (pairs.length > 0) return Object.fromEntries(pairs);
  if (approved !== undefined) return approved;
  throw badRequest('The body must hold a decision, such as { "approvals": { "CALL_ID": true } }.');
}

export const runRoutes: Route[] = [
  route<SubmitOptions & { outputSchema?: JsonObject }>({
    method: "POST",
    path: "/v1/runs",
    summary: "Start a run",
    body: submission,
    headers: KEY_HEADER,
    answers: { 202: "`{ runId, sessionId }`, once the run is stored." },
    async handle(call) {
      const { runner } = call;
      const { sessionId, ...input } = call.body;
      if (sessionId !== undefined) checkSessionId(sessionId);
      checkWithinSettings(input, runner.settings);
      if (input.outputSchema) compileSchema(input.outputSchema);
      const { repeated, ...run } = await runner.submit({
        ...call.body,
        ...admission(call),
        idempotencyKey: keyOf(call),
        idempotencyBody: { sessionId, input },
      });
      return json(run, 202, { location: `/v1/runs/${run.runId}`, ...(repeated && { "idempotent-replayed": "true" }) });
    },
  }),
  route<unknown, { waitMs?: number }>({
    method: "GET",
    path: "/v1/runs/:id",
    summary: "Get a run, or wait for it",
    query: is.object({ waitMs: is.about("Waits this long, up to 10 minutes, for an end or a pause.", is.integer(0)) }),
    answers: { 200: THE_RUN },
    handle: async ({ id, query: { waitMs = 0 }, runs, signal }) =>
      json(found(await runs.get(id, { waitMs: Math.min(waitMs, LONGEST_WAIT_MS), signal }))),
  }),
  route({
    method: "GET",
    path: "/v1/runs/:id/events",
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
    summary: "Stop a run that is queued, running or paused",
    answers: { 200: THE_RUN },
    handle: async ({ id, runs }) => json(await runs.abort(id)),
  }),
  route<SteerBody>({
    method: "POST",
    path: "/v1/runs/:id/steer",
    summary: "Add a message to a run that has not ended",
    body: is.object<SteerBody>({ text: words, prompt: words, message: words }),
    answers: { 202: THE_RUN },
    async handle(call) {
      const { id, body, runs } = call;
      const [text, ...more] = Object.values(body);
      if (!text || more.length > 0) throw badRequest('The body must hold one message, such as { "text": "…" }.');
      return json(await runs.steer(id, text, admission(call)), 202);
    },
  }),
  route<ApprovalBody>({
    method: "POST",
    path: "/v1/runs/:id/approvals",
    summary: "Approve or deny the calls of a paused run, which then goes on",
    body: is.either(decisions, is.named(is.boolean), isBareMap),
    answers: { 202: THE_RUN },
    async handle({ id, body, runs }) {
      const given = approvalsOf(body);
      return json(await (typeof given === "boolean" ? runs.decideAll(id, given) : runs.decide(id, given)), 202);
    },
  }),
];

function found<Run>(run: Run | undefined): Run {
  if (run) return run;
  throw new Refusal("not_found", "There is no such run. Check its id; `gateway.retentionDays` removes old ones.");
}

function frameOf(event: RunEvent): string {
  return `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`;
}

async function streamEvents(call: Call<unknown, { after?: number }>): Promise<Response | undefined> {
  const { id, runs, signal } = call;
  const after = Number(call.header("last-event-id") ?? call.query.after ?? 0);
  if (!Number.isSafeInteger(after)) throw badRequest("Last-Event-ID must be the id of an event, a whole number.");
  const { status } = found(await runs.get(id));
  const stream = new EventStream(call.outgoing, KEEP_ALIVE_MS);
  if (status === "queued" || status === "running") stream.open();
  for await (const event of runs.events(id, { after, signal })) {
    stream.write(frameOf(event));
    if (stream.isBehind) await stream.ready(signal);
    if (call.outgoing.destroyed) break;
  }
  stream.end();
  // 204 is what stops an EventSource from connecting again.
  return stream.isOpen ? undefined : new Response(null, { status: 204 });
}
