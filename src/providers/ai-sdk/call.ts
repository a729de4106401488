import type { ProviderError } from "@keelson/policy";
import { isObject, type JsonObject } from "../../core/json.ts";
import { offerOf } from "../request/offer.ts";
import { restoreArguments } from "../request/parameter-names.ts";
import { isDropped } from "../request/parameters.ts";
import { asCount, asObject, asText } from "../response/fields.ts";
import { CUT, REPLY_LIMIT, TOO_LARGE } from "../response/response.ts";
import { thrown } from "../response/thrown.ts";
import type { ModelRequest, Outcome, StreamObserver } from "../types.ts";
import { promptOf } from "./prompt.ts";
import { AiSdkReader } from "./stream.ts";
import type { AiSdkModel, AiSdkModelOptions } from "./types.ts";

const UNREADABLE: ProviderError = { status: 502, body: "The provider sent an event that the AI SDK cannot read." };

export async function callAiSdkModel(
  model: AiSdkModel,
  { providerOptions }: AiSdkModelOptions,
  request: ModelRequest,
  observer: StreamObserver,
): Promise<Outcome> {
  const reader = new AiSdkReader(observer);
  try {
    const options = {
      ...optionsOf(request, model.specificationVersion),
      providerOptions,
      abortSignal: observer.signal,
    };
    const { stream } = await model.doStream(options as never);
    for await (const part of stream as AsyncIterable<unknown>) {
      reader.readEvent(asObject(part));
      reader.tell();
      if (reader.error !== undefined) throw reader.error;
      if (reader.size > REPLY_LIMIT) return { error: TOO_LARGE };
    }
  } catch (error) {
    return { error: errorOf(error), usage: reader.usage };
  }
  const { finish, claimsCalls, usage } = reader;
  if (!finish) return { error: CUT, usage };
  const reply = { content: reader.content(), finish, claimsCalls };
  restoreArguments(request, reply);
  return { reply, usage };
}

function optionsOf(request: ModelRequest, version: string): JsonObject {
  const { sampling = {}, outputSchema, thinking, providerTools = [] } = request;
  const { system, tools, choice } = offerOf(request);
  const functions = tools.map(({ parameters, ...tool }) => ({ type: "function", ...tool, inputSchema: parameters }));
  const unlessRefused = (name: keyof typeof sampling): unknown =>
    isDropped(request, name) ? undefined : sampling[name];
  return {
    prompt: [...(system ? [{ role: "system", content: system }] : []), ...promptOf(request, version)],
    tools: functions.length + providerTools.length > 0 ? [...functions, ...providerTools] : undefined,
    toolChoice: typeof choice === "object" ? { type: "tool", toolName: choice.name } : choice && { type: choice },
    maxOutputTokens: request.maxOutputTokens,
    temperature: unlessRefused("temperature"),
    topP: unlessRefused("top_p"),
    stopSequences: unlessRefused("stop"),
    seed: unlessRefused("seed"),
    presencePenalty: unlessRefused("presence_penalty"),
    frequencyPenalty: unlessRefused("frequency_penalty"),
    reasoning: thinking === "off" ? "none" : thinking,
    // Some providers hold a model to a schema by a forced call, and it could then call no other tool.
    responseFormat: outputSchema && tools.length === 0 ? { type: "json", schema: outputSchema } : undefined,
    headers: request.model.provider.headers,
  };
}

/** The SDK's `APICallError` keeps the response, which says more than its message and holds the wait. */
function errorOf(error: unknown): ProviderError {
  const { name, statusCode, responseHeaders, responseBody, message } = asObject(error);
  if (asCount(statusCode) >= 400) {
    const headers = asObject(responseHeaders) as Record<string, string>;
    return { status: asCount(statusCode), headers, body: asText(responseBody) || asText(message) };
  }
  if (name === "AI_LoadAPIKeyError") return { status: 401, body: message };
  if (name === "AI_UnsupportedFunctionalityError") return { status: 400, body: message };
  // Its words list what the SDK expected of the event, and would be read as a complaint about the request.
  if (name === "AI_TypeValidationError" || name === "AI_JSONParseError") return UNREADABLE;
  if (isObject(error) && !(error instanceof Error)) return { body: error };
  // A stream that broke off carries the status that it began with.
  return { body: thrown(error).body };
}
