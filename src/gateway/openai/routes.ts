import type { Settings } from "../../config/types.ts";
import type { RunEvent } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Message } from "../../core/messages.ts";
import { Refusal } from "../../core/refusal.ts";
import type { RunResult } from "../../core/run.ts";
import { subtractUsage } from "../../core/usage.ts";
import { checkSessionId } from "../../store/ids.ts";
import { badRequest, errorBody, HttpError, toHttpError } from "../errors.ts";
import { isRetry, KEY_HEADER, keyOf } from "../idempotency.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { admission, isServed, modelsOf } from "../run-options.ts";
import { DONE, EventStream } from "../sse.ts";
import { STREAM_HEADER, TEXT_DISCARDED, TextGate } from "../text-gate.ts";
import { type ChatRequest, chatRequest, historyOf, optionsOf } from "./request.ts";
import { type Answer, answerOf, ChunkWriter, completionOf } from "./response.ts";

interface Turn {
  sessionId?: string;
  options: ReturnType<typeof optionsOf>;
  history: Message[];
  idempotencyKey?: string;
  isRetry: boolean;
}

const CHAIN = "keelson";
const AGENT = "keelson/agent";
const KEEP_ALIVE_MS = 2000;

const namesOf = (settings: Settings): string[] => [CHAIN, AGENT, ...modelsOf(settings)];
const modelObject = (id: string): JsonObject => ({ id, object: "model", created: 0, owned_by: "keelson" });

export const openAiRoutes: Route[] = [
  route<ChatRequest>({
    method: "POST",
    path: "/v1/chat/completions",
    summary: "Answer in OpenAI's format",
    body: chatRequest,
    headers: {
      "X-Session-Id": "Keeps the conversation in this session. Without it or a key, nothing is stored.",
      ...KEY_HEADER,
      ...STREAM_HEADER,
    },
    answers: { 200: "A chat completion, or its chunks." },
    produces: ["application/json", "text/event-stream"],
    async handle(call) {
      const turn = turnOf(call);
      if (call.body.stream) return streamAnswer(call, turn);
      return json(completionOf(call.body.model, await answer(call, turn, call.gone)));
    },
  }),
  route({
    method: "GET",
    path: "/v1/models",
    summary: "List the models that a completion may name",
    answers: { 200: "OpenAI's list of models." },
    handle: async ({ runner }) => json({ object: "list", data: namesOf(runner.settings).map(modelObject) }),
  }),
  route({
    method: "GET",
    path: "/v1/models/:id",
    summary: "Get one model",
    answers: { 200: "OpenAI's model object." },
    async handle({ id, runner }) {
      firstModelFor(id, runner.settings);
      return json(modelObject(id));
    },
  }),
];

/** `undefined` is the configured chain. An agent that only changed its base URL still names a model by its bare id. */
function firstModelFor(name: string, settings: Settings): string | undefined {
  if (name === CHAIN || name === AGENT) return undefined;
  const models = modelsOf(settings);
  const known = models.find((model) => model === name) ?? models.find((model) => model.endsWith(`/${name}`));
  if (known || isServed(name, settings)) return known ?? name;
  const message = `There is no model ${JSON.stringify(name.slice(0, 100))}. Use one of: ${namesOf(settings).join(", ")}.`;
  throw new HttpError(404, "model_not_found", message);
}

function turnOf(call: Call<ChatRequest>): Turn {
  const { body, header, runner } = call;
  const model = firstModelFor(body.model, runner.settings);
  const options = { ...optionsOf(body), model, inheritTools: body.model === AGENT };
  // The server's system prompt goes with the server's tools.
  if (!options.inheritTools) options.system ??= "";
  const history = historyOf(body);
  if ((history.at(-1)?.role ?? "assistant") === "assistant") {
    throw badRequest("messages must end with a user message or a tool result.");
  }
  const sessionId = header("x-session-id");
  if (sessionId !== undefined) checkSessionId(sessionId);
  return { sessionId, options, history, idempotencyKey: keyOf(call), isRetry: isRetry(call) };
}

type Hear = (event: RunEvent) => void;

/** `stop` aborts when nobody wants the answer any more. */
async function answer(call: Call, turn: Turn, stop: AbortSignal, hear: Hear = () => {}): Promise<Answer> {
  const isStored = (turn.sessionId ?? turn.idempotencyKey) !== undefined;
  const result = await (isStored ? runStored : runUnstored)(call, turn, stop, hear);
  return answerOf(result, isStored);
}

function runUnstored(call: Call, { options, history }: Turn, stop: AbortSignal, hear: Hear): Promise<RunResult> {
  call.toolStarts.refuseRetry(call);
  let hasStartedTool = false;
  const onEvent = (event: RunEvent): void => {
    if (event.type === "tool.start" && options.inheritTools && !hasStartedTool) {
      hasStartedTool = true;
      call.toolStarts.add(call.body);
    }
    call.observe(event);
    hear(event);
  };
  admission(call);
  const { externalTools: clientTools, ...rest } = options;
  return call.runner.run({ ...rest, clientTools, history, signal: stop, onEvent, ephemeral: true });
}

/** The result's usage is this turn's alone. */
async function runStored(call: Call, { options, ...turn }: Turn, stop: AbortSignal, hear: Hear): Promise<RunResult> {
  const { runs, signal, runner } = call;
  const { externalTools: clientTools, ...rest } = options;
  const idempotencyBody = [options, turn.history];
  const { runId, after, spent } = await runner.submitChat({
    ...rest,
    ...turn,
    ...admission(call),
    clientTools,
    idempotencyBody,
  });
  for await (const event of runs.events(runId, { after, signal: AbortSignal.any([signal, stop]) })) {
    hear(event);
    if (event.type === "run.end") return { ...event.result, usage: subtractUsage(event.result.usage, spent) };
  }
  if (!stop.aborted) throw new Refusal("draining", "The gateway is restarting. Send the request again for its answer.");
  // A client that sent a key can come back for the answer.
  if (turn.idempotencyKey === undefined) await runs.abort(runId);
  throw new HttpError(499, "aborted", "The request was given up.");
}

async function streamAnswer(call: Call<ChatRequest>, turn: Turn): Promise<undefined> {
  const { body, runner } = call;
  const stream = new EventStream(call.outgoing, KEEP_ALIVE_MS);
  const gate = new TextGate(call.header("x-keelson-stream"));
  const writer = new ChunkWriter(stream, gate, body.model);
  const stop = new AbortController();
  // Output with a schema may be asked for again, so only what has passed the check is sent.
  const isChecked = (body.response_format?.type ?? "text") !== "text";
  const onEvent = (event: RunEvent): void => {
    if (!isChecked) writer.hear(event);
    if (gate.broken) stop.abort();
  };
  try {
    const whole = await answer(call, turn, AbortSignal.any([call.gone, stop.signal]), onEvent);
    stop.signal.throwIfAborted();
    writer.finish(whole, body.stream_options?.include_usage ?? false);
  } catch (cause) {
    if (!stream.isOpen) throw cause;
    const error = gate.broken ? new HttpError(502, "text_discarded", TEXT_DISCARDED) : toHttpError(cause);
    error.message = runner.settings.secrets.redact(error.message);
    stream.data(errorBody(error));
  } finally {
    stream.end(DONE);
  }
  return undefined;
}
