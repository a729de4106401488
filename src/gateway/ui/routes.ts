import { randomUUID } from "node:crypto";
import { isObject } from "../../core/json.ts";
import type { RunRef } from "../../runner/stored-types.ts";
import { checkSessionId } from "../../store/ids.ts";
import { badRequest } from "../errors.ts";
import { KEY_HEADER, keyOf } from "../idempotency.ts";
import { type Call, type Route, route } from "../route.ts";
import { admission, checkWithinSettings } from "../run-options.ts";
import { DONE, EventStream } from "../sse.ts";
import { STREAM_HEADER, TextGate } from "../text-gate.ts";
import { parseApprovalId, UiTranslator } from "./chunks.ts";
import { historyOf, imagesIn, textIn, type UiMessage, type UiRequest, uiRequest } from "./request.ts";

const KEEP_ALIVE_MS = 2000;

export const uiRoutes: Route[] = [
  route<UiRequest>({
    method: "POST",
    path: "/v1/ui/chat",
    summary: "Run the agent for the AI SDK's useChat",
    body: uiRequest,
    headers: { "X-Session-Id": "Names the session, in place of the chat's id.", ...KEY_HEADER, ...STREAM_HEADER },
    answers: { 200: "A UI message stream." },
    produces: ["text/event-stream"],
    async handle(call) {
      const last = call.body.messages.at(-1);
      if (last?.role === "user") return streamRun(call, await submit(call, last));
      if (last?.role === "assistant") return approveAndStream(call, last);
      throw badRequest("The last message must be the user's, or hold the user's approvals.");
    },
  }),
  route({
    method: "GET",
    path: "/v1/ui/chat/:id/stream",
    summary: "Follow the chat's current run from its start, for useChat's `resume`",
    headers: STREAM_HEADER,
    answers: { 200: "A UI message stream.", 204: "No run is under way." },
    produces: ["text/event-stream"],
    async handle(call) {
      const run = (await call.runs.ofSession(call.header("x-session-id") ?? call.id))?.open.find(
        (each) => each.status !== "paused" && !each.steers,
      );
      return run ? streamRun(call, run) : new Response(null, { status: 204 });
    },
  }),
];

async function submit(call: Call<UiRequest>, last: UiMessage): Promise<RunRef> {
  const { runner, runs } = call;
  const { id: _, trigger: __, messageId: ___, messages, ...options } = call.body;
  checkWithinSettings(options, runner.settings);
  const images = imagesIn(last);
  const prompt = textIn(last);
  if (!prompt.trim() && images.length === 0) throw badRequest("The last message has no text and no image.");

  const sessionId = sessionFor(call);
  checkSessionId(sessionId);
  const earlier = messages.slice(0, -1);
  const history = earlier.length === 0 || (await runs.ofSession(sessionId)) ? undefined : historyOf(earlier);
  const systemMessages = messages.filter((message) => message.role === "system").map(textIn);
  const system = options.system ?? (systemMessages.join("\n\n") || undefined);
  const input = { ...options, system, prompt, images, history };
  const request = [call.header("x-session-id") ?? null, call.body];
  return runner.submit({
    ...input,
    ...admission(call),
    sessionId,
    idempotencyKey: keyOf(call),
    idempotencyBody: request,
  });
}

/**
 * A session only grows, so regenerating or editing a message starts another, seeded with what the client kept.
 * Each reply names its session in its metadata, which the client sends back.
 */
function sessionFor({ body, header }: Call<UiRequest>): string {
  const chatId = header("x-session-id") ?? body.id ?? randomUUID();
  const rewrites = body.trigger === "regenerate-message" || body.messageId !== undefined;
  const branch = `${chatId.slice(0, 180)}~`;
  if (rewrites) return branch + randomUUID().slice(0, 8);
  const metadata = body.messages.findLast((message) => message.role === "assistant")?.metadata;
  const named = isObject(metadata) ? metadata.sessionId : undefined;
  return typeof named === "string" && named.startsWith(branch) ? named : chatId;
}

async function approveAndStream(call: Call, message: UiMessage): Promise<undefined> {
  const answers = message.parts.flatMap(({ state, approval }) => {
    const asked = state === "approval-responded" && approval && parseApprovalId(approval.id);
    return asked ? { ...asked, approved: approval.approved === true } : [];
  });
  const latest = answers.at(-1);
  if (!latest) throw badRequest("The last message is the assistant's, and holds no answer to an approval request.");
  const approvals = Object.fromEntries(answers.map(({ callId, approved }) => [callId, approved]));
  return streamRun(call, await call.runs.decide(latest.runId, approvals), { after: latest.after, message });
}

async function streamRun(
  call: Call,
  { runId, sessionId }: RunRef,
  from?: { after: number; message: UiMessage },
): Promise<undefined> {
  const { runs, signal } = call;
  const stream = new EventStream(call.outgoing, KEEP_ALIVE_MS, { "x-vercel-ai-ui-message-stream": "v1" });
  const translator = new UiTranslator(new TextGate(call.header("x-keelson-stream")), from?.message.parts);
  stream.data({ type: "start", messageId: from?.message.id ?? runId, messageMetadata: { runId, sessionId } });
  for await (const event of runs.events(runId, { after: from?.after, signal })) {
    stream.data(...translator.translate(event));
    if (stream.isBehind) await stream.ready(signal);
    if (translator.isOver || call.gone.aborted) break;
  }
  if (!translator.isOver) {
    stream.data({ type: "error", errorText: "The gateway is restarting. The run goes on when it is back." });
  }
  stream.end(DONE);
  return undefined;
}
