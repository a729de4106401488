import { isObject, type JsonObject } from "../core/json.ts";
import type { TextPart } from "../core/messages.ts";
import { cite } from "../core/provider-tools.ts";
import type { Usage } from "../core/usage.ts";
import { asArguments, asCount, asList, asObject, asText } from "./response/fields.ts";
import { thrown } from "./response/thrown.ts";
import type { Adapter, ModelRequest, Outcome, Reply, StreamObserver } from "./types.ts";

const FINISHES: readonly Reply["finish"][] = [
  "stop",
  "length",
  "pause",
  "window",
  "refusal",
  "malformed_call",
  "no_message",
  "error",
];

/** Runs an adapter of the user's. It is not trusted to heed the signal, to fall silent, or to return the right shape. */
export async function callAdapter(adapter: Adapter, request: ModelRequest, observer: StreamObserver): Promise<Outcome> {
  let live = true;
  const guarded: StreamObserver = {
    onHeaders: observer.onHeaders,
    signal: observer.signal,
    onText: (text) => void (live && asText(text) && observer.onText(text)),
    onReasoning: (text) => void (live && asText(text) && observer.onReasoning(text)),
    onProgress: (text) => void (live && observer.onProgress(asText(text))),
  };
  try {
    return checked(await untilAborted(() => adapter(request, guarded), observer.signal), request.model.provider.name);
  } finally {
    live = false;
  }
}

/** Rejects as soon as the signal aborts, whatever the user's function does. */
export function untilAborted<Value>(work: () => Value | Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    (async () => work())()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

function checked(outcome: unknown, provider: string): Outcome {
  const invalid = (problem: string): Outcome => ({
    error: { status: 400, body: `The adapter of provider "${provider}" returned ${problem}.` },
  });
  if (!isObject(outcome)) return invalid("no object. Return { reply } or { error }");
  const usage = isObject(outcome.usage) ? checkedUsage(outcome.usage) : undefined;
  const { error, reply } = outcome;
  if (error) {
    return { error: isObject(error) && "body" in error ? { ...error, body: error.body } : thrown(error), usage };
  }
  if (!isObject(reply) || !Array.isArray(reply.content)) {
    return invalid("neither { error } nor { reply: { content: [] } }");
  }
  const finish = FINISHES.find((known) => known === (reply.finish ?? "stop"));
  if (!finish) return invalid(`a finish that is none of ${FINISHES.join(", ")}`);
  const content = reply.content.map(checkedPart);
  if (content.every((part) => part !== undefined)) {
    return { reply: { content, finish, ...(reply.claimsCalls === true && { claimsCalls: true }) }, usage };
  }
  return invalid(`content[${content.indexOf(undefined)}], which is not a text, reasoning or toolCall part`);
}

function checkedPart(part: unknown): Reply["content"][number] | undefined {
  if (!isObject(part)) return undefined;
  const { type, text, name, providerTool } = part;
  const sealed = isObject(part.opaque) ? { opaque: part.opaque } : {};
  if (type === "text" && typeof text === "string") {
    const said: TextPart = { type, text, ...sealed };
    for (const source of asList(part.sources)) cite(said, asObject(source));
    return said;
  }
  if (type === "reasoning" && typeof text === "string") {
    return { type, text, ...sealed, ...(typeof providerTool === "string" && { providerTool }) };
  }
  if (type !== "toolCall" || typeof name !== "string") return undefined;
  return { type, id: asText(part.id), name, arguments: asArguments(part.arguments), ...sealed };
}

function checkedUsage({ input, output, cacheRead, cacheWrite, costUsd }: JsonObject): Usage {
  return {
    input: asCount(input),
    output: asCount(output),
    cacheRead: asCount(cacheRead),
    cacheWrite: asCount(cacheWrite),
    ...(typeof costUsd === "number" && { costUsd: asCount(costUsd) }),
  };
}
