import type { ThinkingLevel } from "@keelson/policy";
import type { JsonObject } from "../../core/json.ts";
import {
  attachmentsOf,
  type Content,
  callsOf,
  type ImagePart,
  isFile,
  isProviderTool,
  type ToolCallPart,
} from "../../core/messages.ts";
import { endpointUrl } from "../base-url.ts";
import { isEarlyGemini } from "../families.ts";
import type { Protocol } from "../protocol.ts";
import { keyHeader } from "../request/headers.ts";
import { type Offer, offerOf } from "../request/offer.ts";
import { isDropped } from "../request/parameters.ts";
import { resumeOf } from "../request/resume.ts";
import { THINKING_BUDGETS } from "../request/thinking.ts";
import { type AssistantTurn, BRIDGE, displaced, resultText, type Turn, type UserTurn } from "../request/turns.ts";
import { asList, asObject } from "../response/fields.ts";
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
  reconcile,
  resumesByToken: true,
  renderTurn: (turn, previous, request) =>
    turn.role === "user" ? userContents(turn, previous, request) : [modelContent(turn, request)],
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

/** Google's own tools are refused beside functions unless their calls are asked for, which Vertex does not know. */
function reconcile(body: JsonObject, request: ModelRequest): void {
  const isMixed = request.tools.length > 0 && asList(body.tools).length > 1;
  if (!isMixed || isEarlyGemini(request.model) || request.model.provider.preset === "vertex") return;
  if (isDropped(request, "include_server_side_tool_invocations")) return;
  body.toolConfig = { ...asObject(body.toolConfig), includeServerSideToolInvocations: true };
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

/** Vertex refuses the field. */
function idOf(call: ToolCallPart, { model }: ModelRequest): unknown {
  return model.provider.preset === "vertex" ? undefined : call.opaque?.id;
}

function modelContent(turn: AssistantTurn, request: ModelRequest): JsonObject {
  const [firstCall] = callsOf(turn);
  const parts = turn.content.map((part) => {
    const thoughtSignature = part.opaque?.thoughtSignature ?? (part === firstCall ? PLACEHOLDER_SIGNATURE : undefined);
    if (isProviderTool(part)) return { ...part.opaque };
    if (part.type === "toolCall") {
      return { functionCall: { id: idOf(part, request), name: part.name, args: part.arguments }, thoughtSignature };
    }
    return { text: part.text, thought: part.type === "reasoning" || undefined, thoughtSignature };
  });
  return { role: "model", parts };
}

/** Results stand in a turn of their own, and carry an id only if Gemini gave the call one. */
function userContents({ results, content }: UserTurn, previous: Turn | undefined, request: ModelRequest): JsonObject[] {
  const calls = previous?.role === "assistant" ? callsOf(previous) : [];
  const ids = new Map(calls.map((call) => [call.id, idOf(call, request)]));
  const attachmentsFit =
    !isEarlyGemini(request.model) &&
    !request.portable &&
    results.every((result) => result.content.every((part) => !("url" in part || (isFile(part) && part.file.url))));
  const responses = results.map((result) => {
    const attached = attachmentsFit ? attachmentsOf(result.content).map(inputPart) : [];
    const response = { [result.isError ? "error" : "output"]: resultText(result) };
    const parts = attached.length > 0 ? attached : undefined;
    return { functionResponse: { id: ids.get(result.toolCallId), name: result.toolName, response, parts } };
  });
  const said = inputParts(attachmentsFit ? content : [...displaced(results), ...content]);
  const bridge = request.portable && responses.length > 0 && said.length > 0 ? [{ text: BRIDGE }] : [];
  return [
    { role: "user", parts: responses },
    { role: "model", parts: bridge },
    { role: "user", parts: said },
  ].filter(({ parts }) => parts.length > 0);
}

/** Gemini's form of a file has no name, so a line before it gives that. */
function inputParts(content: Content): JsonObject[] {
  return content.flatMap((part) => [...(isFile(part) ? [{ text: `${part.file.name}:` }] : []), inputPart(part)]);
}

function inputPart(part: Content[number]): JsonObject {
  if (part.type === "image") return imagePart(part);
  if (!part.file) return { text: part.text };
  const { mimeType, data, url } = part.file;
  return url ? { fileData: { mimeType, fileUri: url } } : { inlineData: { mimeType, data } };
}

function imagePart(image: ImagePart): JsonObject {
  if (!("url" in image)) return { inlineData: { mimeType: image.mimeType, data: image.data } };
  const format = /\.(png|webp|gif|heic|heif)(?:$|[?#])/i.exec(image.url)?.[1]?.toLowerCase() ?? "jpeg";
  return { fileData: { mimeType: `image/${format}`, fileUri: image.url } };
}
