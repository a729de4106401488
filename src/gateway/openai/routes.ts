import type { Settings } from "../../config/types.ts";
import type { RunEvent } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import { type Message, textOf } from "../../core/messages.ts";
import { NO_USAGE, subtractUsage, type Usage } from "../../core/usage.ts";
import type { AttachedRun } from "../../jobs/types.ts";
import { badRequest, errorBody, HttpError, toHttpError } from "../errors.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { isServed, modelsOf } from "../run-options.ts";
import { DONE, EventStream } from "../sse.ts";
import { STREAM_HEADER, TEXT_DISCARDED, TextGate } from "../text-gate.ts";
import { type ChatRequest, chatRequest, historyOf, optionsOf } from "./request.ts";
import { type Answer, answerOf, ChunkWriter, completionOf } from "./response.ts";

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
      "X-Session-Id": "Keeps the conversation in this session. Without it nothing is stored.",
      ...STREAM_HEADER,
    },
    answers: { 200: "A chat completion, or its chunks." },
    produces: ["application/json", "text/event-stream"],
    async handle(call) {
      const plan = await planOf(call);
      if (call.body.stream) return streamAnswer(call, plan);
      return json(completionOf(call.body.model, await answer(call, plan, call.gone)));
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

interface Plan {
  run: AttachedRun;
  /** What the run had used before this request. */
  spent: Usage;
}

async function planOf({ body, header, runner }: Call<ChatRequest>): Promise<Plan> {
  const model = firstModelFor(body.model, runner.settings);
  const options = { ...optionsOf(body), model, inheritTools: body.model === AGENT };
  // The server's system prompt goes with the server's tools.
  if (!options.inheritTools) options.system ??= "";
  const history = historyOf(body);
  if ((history.at(-1)?.role ?? "assistant") === "assistant") {
    throw badRequest("messages must end with a user message or a tool result.");
  }
  const sessionId = header("x-session-id");
  if (sessionId === undefined) return { run: { ...options, history, ephemeral: true }, spent: NO_USAGE };

  const entries = (await runner.store.read(sessionId))?.entries;
  if (!entries) return { run: { ...options, history, sessionId }, spent: NO_USAGE };
  // The session has everything up to its last reply, whether or not the client sends that again.
  const news = history.slice(history.findLastIndex((message) => message.role === "assistant") + 1);
  const results = news.filter((message) => message.role === "toolResult");
  const end = entries.findLast((entry) => entry.type.startsWith("run."));
  if (results.length === 0 || end?.type !== "run.end" || end.result.reason !== "external_tool") {
    return { run: { ...options, history: news, sessionId }, spent: NO_USAGE };
  }
  const { externalTools, inheritTools } = options;
  const given = Object.fromEntries(results.map((result) => [result.toolCallId, textOf(result.content)]));
  const said = news.filter((message) => message.role === "user").map(textOnly);
  const run = {
    sessionId,
    runId: end.result.runId,
    externalTools,
    inheritTools,
    results: given,
    said: said.join("\n\n"),
  };
  return { run, spent: end.result.usage };
}

function textOnly({ content }: Message): string {
  if (content.every((part) => part.type === "text")) return textOf(content);
  throw badRequest(
    "With X-Session-Id, a message that follows tool results can hold only text. Send images afterwards.",
  );
}

async function answer(
  { runs }: Call<ChatRequest>,
  { run, spent }: Plan,
  signal: AbortSignal,
  onEvent?: (event: RunEvent) => void,
): Promise<Answer> {
  // A result holds only a final answer, so the text that came with tool calls is taken from the events.
  let said = "";
  const hear = (event: RunEvent): void => {
    if (event.type === "attempt.start") said = "";
    if (event.type === "text.delta") said += event.text;
    onEvent?.(event);
  };
  const result = await runs.runAttached({ ...run, signal, onEvent: hear });
  const text = result.status === "paused" ? said : result.text;
  return answerOf({ ...result, text }, subtractUsage(result.usage, spent), run.sessionId !== undefined);
}

async function streamAnswer(call: Call<ChatRequest>, plan: Plan): Promise<undefined> {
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
    const whole = await answer(call, plan, AbortSignal.any([call.gone, stop.signal]), onEvent);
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
