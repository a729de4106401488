// One route for each client format.

import { dataTokens, estimatePrompt, textTokens } from "../../context/tokens.ts";
import type { RunEvent } from "../../core/events.ts";
import type { RunResult } from "../../core/run.ts";
import { onAbort } from "../../core/signals.ts";
import type { Usage } from "../../core/usage.ts";
import { HttpError } from "../errors.ts";
import { KEY_HEADER } from "../idempotency.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { comment, type EventStream, streamResponse } from "../sse.ts";
import { STREAM_HEADER, TEXT_DISCARDED, TextBuffer } from "../text-buffer.ts";
import { PartStream, partsFor, type Reply, wholeAnswer } from "./answer.ts";
import type { Answer, Codec, Exchange, Part } from "./codec.ts";
import { completions } from "./completions/codec.ts";
import { finishOf } from "./ending.ts";
import { messages } from "./messages/codec.ts";
import { type MessagesRequest, questionOf } from "./messages/request.ts";
import { choose } from "./models.ts";
import { chatOptionsOf, sessionOf } from "./options.ts";
import { responses } from "./responses/codec.ts";
import { givenUp, isStored, runChat } from "./run.ts";

export const chatRoutes: Route[] = [
  chatRoute(completions),
  chatRoute(responses),
  chatRoute(messages),
  route<MessagesRequest>({
    method: "POST",
    path: "/v1/messages/count_tokens",
    needs: ["run"],
    summary: "Estimate the tokens of a request in Anthropic's format",
    body: messages.body,
    errorBody: messages.errorBody,
    answers: { 200: "`{ input_tokens }`" },
    async handle(call) {
      const { model, history, tools, options } = questionOf(call);
      choose(call, model);
      const fixed = textTokens(options.system ?? "") + (tools.length > 0 ? dataTokens(JSON.stringify(tools)) : 0);
      return json({ input_tokens: Math.ceil(estimatePrompt(history, undefined, fixed)) });
    },
  }),
];

function chatRoute<Body extends { stream?: boolean }>(codec: Codec<Body>): Route {
  return route<Body>({
    method: "POST",
    path: codec.path,
    about(call) {
      const sessionId = sessionOf(call);
      return sessionId === undefined ? undefined : { openRunOf: sessionId };
    },
    needs: ["run"],
    summary: `Answer in the format of ${codec.name}`,
    body: codec.body,
    errorBody: codec.errorBody,
    headers: { "X-Session-Id": "Keeps the conversation in this session.", ...KEY_HEADER, ...STREAM_HEADER },
    answers: { 200: "The answer, whole or as a stream." },
    produces: ["application/json", "text/event-stream"],
    async handle(call) {
      const exchange = await codec.read(call);
      if (!call.body.stream) return answerWhole(call, exchange);
      return streamResponse(call, { keepAliveMs: 2000 }, (stream) => answerInStream(call, exchange, stream));
    },
  });
}

async function answerWhole(call: Call, exchange: Exchange): Promise<Response> {
  const notices: string[] = [];
  const hear = (event: RunEvent): void => void (event.type === "notice" && notices.push(event.message));
  const whole = exchange.whole(await answer(call, exchange, call.signal, hear, wholeAnswer));
  const notice = notices
    .join(" ")
    .replace(/[^ -~]/g, "?")
    .slice(0, 1000);
  return json(whole, 200, notice ? { "x-keelson-notice": notice } : {});
}

async function answerInStream(call: Call, exchange: Exchange, stream: EventStream): Promise<void> {
  const { client, options } = exchange.question;
  const writer = exchange.writer();
  // Where reasoning is a block of its own, that of a failed attempt does no harm: it has no signature, so it never comes back.
  const buffer = new TextBuffer(call.header("x-keelson-stream"), { liveReasoning: client.api !== "openai-chat" });
  const notices: string[] = [];
  const stop = new AbortController();
  onAbort(stream.gone, () => stop.abort());
  let hasStarted = false;
  const send = (frames: () => string): void => {
    stream.write((hasStarted ? "" : writer.start()) + notices.splice(0).join("") + frames());
    hasStarted = true;
  };
  const parts = new PartStream(client.api, buffer, writer, send);
  const hear = (event: RunEvent): void => {
    if (event.type === "notice") notices.push(comment(event.message));
    // Output with a schema may be asked for again, so only what has passed the check is sent.
    if (!options.outputSchema) parts.hear(event);
    if (buffer.broken) stop.abort();
  };
  try {
    const whole = await answer(call, exchange, stop.signal, hear, (result, last) => parts.finish(result, last));
    send(() => writer.finish(whole));
  } catch (cause) {
    if (!stream.isOpen) throw cause;
    send(() => writer.fail(buffer.broken ? new HttpError(502, "text_discarded", TEXT_DISCARDED) : call.explain(cause)));
  }
}

async function answer(
  call: Call,
  { question, keep }: Exchange,
  stop: AbortSignal,
  hear: (event: RunEvent) => void,
  partsOf: (result: RunResult, last: Part[]) => Part[],
): Promise<Answer> {
  const { options, hear: remember } = await chatOptionsOf(call, question);
  let last: { usage: Usage; reply?: Reply } | undefined;
  const result = await runChat(call, options, stop, (event) => {
    if (event.type === "attempt.end") last = event;
    remember?.(event);
    hear(event);
  });
  if (stop.aborted) throw givenUp();
  const finish = finishOf(result, isStored(options));
  const usage = last?.usage ?? (await lastUsage(call, result));
  const whole = {
    parts: partsOf(result, partsFor(question.client.api, last?.reply)),
    finish,
    usage,
    billed: result.usage,
  };
  await keep?.(whole);
  return whole;
}

/** For a repeated request whose events are gone. */
async function lastUsage({ runner }: Call, { sessionId, runId, usage, steps }: RunResult): Promise<Usage> {
  const runs = steps > 0 ? (await runner.sessions.overview(sessionId))?.runs : undefined;
  return runs?.findLast((run) => run.runId === runId)?.items.findLast((item) => item.kind === "reply")?.usage ?? usage;
}
