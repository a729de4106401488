import type { ThinkingLevel } from "@keelson/policy";
import type { JsonObject } from "../../core/json.ts";
import { type Content, callsOf, type ImagePart } from "../../core/messages.ts";
import { endpointUrl } from "../base-url.ts";
import { isEarlyGemini } from "../families.ts";
import type { Protocol } from "../protocol.ts";
import { keyHeader } from "../request/headers.ts";
import { type Offer, offerOf } from "../request/offer.ts";
import { resumeOf } from "../request/resume.ts";
import { THINKING_BUDGETS } from "../request/thinking.ts";
import {
  type AssistantTurn,
  BRIDGE,
  displacedImages,
  imagesOf,
  resultText,
  type Turn,
  type UserTurn,
} from "../request/turns.ts";
import type { Model, ModelRequest } from "../types.ts";
import { GeminiReader } from "./stream.ts";

/** Google's documented stand-in for the signature of a call that another model made. */
const PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator";
const NEAREST_LEVELS: Partial<Record<ThinkingLevel, ThinkingLevel>> = { off: "minimal", xhigh: "high", max: "high" };

export const protocol: Protocol = {
  url({ model }) {
    const id = encodeURIComponent(model.id.replace(/^models\//, ""));
    return endpointUrl(model.provider.baseUrl, `/models/${id}:streamGenerateContent`, "alt=sse");
  },
  headers: (request) => keyHeader(request, "x-goog-api-key"),
  historyField: "contents",
  fields,
  resumesByToken: true,
  renderTurn: (turn, previous, request) =>
    turn.role === "user" ? userContents(turn, previous, request) : [modelContent(turn)],
  createReader: (observer) => new GeminiReader(observer),
};

function fields(request: ModelRequest): JsonObject {
  const { model, sampling = {}, thinking } = request;
  const { system, tools, choice } = offerOf(request);
  const functionDeclarations = tools.map(({ parameters, ...tool }) => ({ ...tool, parametersJsonSchema: parameters }));
  const schema = tools.length > 0 && isEarlyGemini(model) ? undefined : request.outputSchema;
  const { $schema: _dialect, ...responseJsonSchema } = schema ?? {};
  return {
    generationConfig: {
      maxOutputTokens: request.maxOutputTokens,
      temperature: sampling.temperature,
      topP: sampling.top_p,
      stopSequences: sampling.stop,
      seed: sampling.seed,
      presencePenalty: sampling.presence_penalty,
      frequencyPenalty: sampling.frequency_penalty,
      thinkingConfig: thinking && thinkingConfig(thinking, model),
      ...(schema && { responseMimeType: "application/json", responseJsonSchema }),
    },
    continuationToken: resumeOf(request)?.continuationToken,
    tools: tools.length > 0 ? [{ functionDeclarations }] : undefined,
    toolConfig: choice && { functionCallingConfig: callingConfig(choice) },
    systemInstruction: system && { parts: [{ text: system }] },
  };
}

function thinkingConfig(level: ThinkingLevel, model: Model): JsonObject {
  const includeThoughts = level !== "off";
  if (isEarlyGemini(model)) return { includeThoughts, thinkingBudget: THINKING_BUDGETS[level] };
  return { includeThoughts, thinkingLevel: NEAREST_LEVELS[level] ?? level };
}

function callingConfig(choice: NonNullable<Offer["choice"]>): JsonObject {
  if (typeof choice === "object") return { mode: "ANY", allowedFunctionNames: [choice.name] };
  return { mode: choice === "required" ? "ANY" : "NONE" };
}

function modelContent(turn: AssistantTurn): JsonObject {
  const [firstCall] = callsOf(turn);
  const parts = turn.content.map((part) => {
    const thoughtSignature = part.opaque?.thoughtSignature ?? (part === firstCall ? PLACEHOLDER_SIGNATURE : undefined);
    if (part.type === "toolCall") {
      return { functionCall: { id: part.opaque?.id, name: part.name, args: part.arguments }, thoughtSignature };
    }
    return { text: part.text, thought: part.type === "reasoning" || undefined, thoughtSignature };
  });
  return { role: "model", parts };
}

/** Results stand in a turn of their own, and carry an id only if Gemini gave the call one. */
function userContents({ results, content }: UserTurn, previous: Turn | undefined, request: ModelRequest): JsonObject[] {
  const calls = previous?.role === "assistant" ? callsOf(previous) : [];
  const ids = new Map(calls.map((call) => [call.id, call.opaque?.id]));
  const imagesFit =
    !isEarlyGemini(request.model) &&
    !request.portable &&
    results.every((result) => result.content.every((part) => !("url" in part)));
  const responses = results.map((result) => {
    const images = imagesFit ? imagesOf(result.content).map(imagePart) : [];
    const response = { [result.isError ? "error" : "output"]: resultText(result) };
    const parts = images.length > 0 ? images : undefined;
    return { functionResponse: { id: ids.get(result.toolCallId), name: result.toolName, response, parts } };
  });
  const said = inputParts(imagesFit ? content : [...displacedImages(results), ...content]);
  const bridge = request.portable && responses.length > 0 && said.length > 0 ? [{ text: BRIDGE }] : [];
  return [
    { role: "user", parts: responses },
    { role: "model", parts: bridge },
    { role: "user", parts: said },
  ].filter(({ parts }) => parts.length > 0);
}

function inputParts(content: Content): JsonObject[] {
  return content.map((part) => (part.type === "text" ? { text: part.text } : imagePart(part)));
}

function imagePart(image: ImagePart): JsonObject {
  if (!("url" in image)) return { inlineData: { mimeType: image.mimeType, data: image.data } };
  const format = /\.(png|webp|gif|heic|heif)(?:$|[?#])/i.exec(image.url)?.[1]?.toLowerCase() ?? "jpeg";
  return { fileData: { mimeType: `image/${format}`, fileUri: image.url } };
}
