import { randomUUID } from "node:crypto";
import * as is from "../../config/shape.ts";
import { isObject } from "../../core/json.ts";
import type { RunRef } from "../../runner/stored-types.ts";
import { may, type Need } from "../access.ts";
import { decisionsBy } from "../decisions.ts";
import { badRequest, notFound } from "../errors.ts";
import { idempotencyOf, KEY_HEADER } from "../idempotency.ts";
import { type Call, type Route, route } from "../route.ts";
import { needsOfMessage, newRun } from "../run-options.ts";
import { DONE, frame, streamResponse } from "../sse.ts";
import { STREAM_HEADER, TextBuffer } from "../text-buffer.ts";
import { answersIn, type UiAnswers } from "./answers.ts";
import { UiTranslator } from "./chunks.ts";
import { attachedTo, historyOf, textIn, type UiMessage, type UiRequest, uiRequest } from "./request.ts";

const STREAM = { keepAliveMs: 2000, headers: { "x-vercel-ai-ui-message-stream": "v1" } };

type Rejoin = Call<unknown, { runId?: string; after?: number }>;

export const uiRoutes: Route[] = [
  route<UiRequest>({
    method: "POST",
    path: "/v1/ui/chat",
    about(call) {
      const last = lastOf(call);
      return last.role === "user" ? { openRunOf: sessionFor(call) } : { runId: answersIn(last).runId };
    },
    needs: (call) => (lastOf(call).role === "user" ? needsOfMessage(call.body) : needsOf(answersIn(lastOf(call)))),
    summary: "Run the agent for the AI SDK's useChat",
    body: uiRequest,
    headers: { "X-Session-Id": "Names the session, in place of the chat's id.", ...KEY_HEADER, ...STREAM_HEADER },
    answers: { 200: "A UI message stream." },
    produces: ["text/event-stream"],
    async handle(call) {
      const last = lastOf(call);
      return last.role === "user" ? streamRun(call, await submit(call, last)) : answerAndStream(call, last);
    },
  }),
  route<unknown, Rejoin["query"]>({
    method: "GET",
    path: "/v1/ui/chat/:id/stream",
    about: (call) => (call.query.runId ? { runId: call.query.runId } : { openRunOf: chatOf(call) }),
    needs: ({ caller }) => [may(caller, "read") ? "read" : "own_run"],
    summary: "Follow the chat's current run from its start, for useChat's `resume`",
    query: is.object({
      runId: is.about("Follows this run in its place, even if it has ended since.", is.text),
      after: is.about("With `runId`: from the metadata of the message that paused.", is.integer(0)),
    }),
    headers: STREAM_HEADER,
    answers: { 200: "A UI message stream.", 204: "No run is under way." },
    produces: ["text/event-stream"],
    async handle(call) {
      const run = await runToRejoin(call);
      return run
        ? streamRun(call, run, call.query.runId ? call.query.after : undefined)
        : new Response(null, { status: 204 });
    },
  }),
];

const chatOf = ({ header, id }: Call): string => header("x-session-id") ?? id;

function lastOf({ body }: Call<UiRequest>): UiMessage {
  const last = body.messages.at(-1);
  if (last && last.role !== "system") return last;
  throw badRequest("The last message must be the user's, or hold the user's approvals.");
}

function needsOf({ decisions, results }: UiAnswers): Need[] {
  const decides = Object.keys(decisions).length > 0;
  return Object.keys(results).length === 0 ? ["approve"] : decides ? ["approve", "own_run"] : ["own_run"];
}

async function submit(call: Call<UiRequest>, last: UiMessage): Promise<RunRef> {
  const { runner } = call;
  const { id: _, trigger: __, messageId: ___, messages, ...options } = call.body;
  const { images, files } = attachedTo(last);
  const prompt = textIn(last);
  if (!prompt.trim() && images.length + files.length === 0)
    throw badRequest("The last message has no text and no file.");
  const systemMessages = messages.filter((message) => message.role === "system").map(textIn);
  const run = await newRun(call, { ...options, system: options.system ?? (systemMessages.join("\n\n") || undefined) });

  const sessionId = sessionFor(call);
  const earlier = messages.slice(0, -1);
  const history = earlier.length === 0 || (await runner.runs.ofSession(sessionId)) ? undefined : historyOf(earlier);
  const idempotency = idempotencyOf(call, [call.header("x-session-id") ?? null, call.body]);
  return runner.submit({
    ...run,
    sessionId,
    prompt,
    images,
    files,
    history,
    ...idempotency,
    ...call.capacity.limit(),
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

async function answerAndStream(call: Call, message: UiMessage): Promise<Response> {
  const { runs } = call.runner;
  const { runId, after, decisions, results } = answersIn(message);
  const answered = Object.keys(results).length > 0 ? await runs.answer(runId, results) : undefined;
  const run =
    answered && Object.keys(decisions).length === 0
      ? answered
      : await runs.decide(runId, decisionsBy(call.caller, decisions));
  return streamRun(call, run, after, message);
}

async function runToRejoin(call: Rejoin): Promise<RunRef | undefined> {
  const { runner, caller, query } = call;
  if (query.runId) {
    const run = await runner.runs.summary(query.runId);
    if (!run) throw notFound("run");
    return run;
  }
  const { open = [] } = (await runner.runs.ofSession(chatOf(call))) ?? {};
  const visible = open.filter((run) => may(caller, "read") || run.caller === caller.name);
  return visible.find(({ status, steers }) => status !== "paused" && !steers);
}

/** With `after`, the stream adds to a message that the client has. If nothing has happened since, it is a 204. */
function streamRun(call: Call, { runId, sessionId }: RunRef, after?: number, message?: UiMessage): Promise<Response> {
  return streamResponse(call, STREAM, async (stream) => {
    const translator = new UiTranslator(new TextBuffer(call.header("x-keelson-stream")), message?.parts);
    const messageId = message?.id ?? (after === undefined ? runId : undefined);
    const start = frame({ type: "start", messageId, messageMetadata: { runId, sessionId } });
    if (message || after === undefined) stream.write(start);
    let hasBegun = stream.isOpen;
    for await (const event of call.runner.runs.events(runId, { after, signal: stream.gone })) {
      stream.write(
        (hasBegun ? "" : start) +
          translator
            .translate(event)
            .map((chunk) => frame(chunk))
            .join(""),
      );
      hasBegun = true;
      if (translator.isOver || stream.gone.aborted) break;
      if (stream.isBehind) await stream.ready();
    }
    if (!hasBegun) return;
    if (!translator.isOver) {
      stream.write(frame({ type: "error", errorText: "The gateway is restarting. The run goes on when it is back." }));
    }
    stream.write(DONE);
  });
}
