import type { JsonObject } from "../../core/json.ts";
import { attachmentsOf, type Content, isProviderTool, type ToolResultMessage } from "../../core/messages.ts";
import { totalTokens } from "../../core/usage.ts";
import { endpointUrl } from "../base-url.ts";
import { reportedWindow } from "../catalogue/local-window.ts";
import { presetOf } from "../presets.ts";
import type { Protocol } from "../protocol.ts";
import { withWire } from "../request/client.ts";
import { toJson } from "../request/encode.ts";
import { keyHeader } from "../request/headers.ts";
import { offerOf } from "../request/offer.ts";
import { openAiFormat } from "../request/output-schema.ts";
import { isDropped } from "../request/parameters.ts";
import { type AssistantTurn, BRIDGE, fileDataUrl, imageUrl, resultText, type Turn } from "../request/turns.ts";
import type { ModelRequest } from "../types.ts";
import { ResponsesReader } from "./stream.ts";

/** These refuse to be asked for encrypted reasoning. */
const NEVER_REASONS = /^(gpt-[34]|chatgpt)/;

export const protocol: Protocol = {
  url: ({ model }) => endpointUrl(model.provider.baseUrl, "/responses"),
  headers: keyHeader,
  historyField: "input",
  fields,
  renderTurn,
  // llama.cpp calls every response completed, so only its counts show that one ran into a limit.
  hidesCut: ({ model }, usage) => totalTokens(usage) === (model.contextWindow ?? reportedWindow(model)),
  createReader: (observer) => new ResponsesReader(observer),
};

function fields(request: ModelRequest): JsonObject {
  const { model, thinking, sampling } = request;
  const { system, tools, choice } = offerOf(request);
  // A local server enforces a schema with a grammar, under which the model can no longer call a tool.
  const format = presetOf(model.provider)?.local && tools.length > 0 ? undefined : openAiFormat(request.outputSchema);
  const strict = isDropped(request, "strict") ? undefined : false;
  const include = [
    ...(NEVER_REASONS.test(model.id) ? [] : ["reasoning.encrypted_content"]),
    // Nothing is stored, so the model later knows only the outputs that are sent back.
    ...(request.providerTools?.some(({ type }) => type === "code_interpreter")
      ? ["code_interpreter_call.outputs"]
      : []),
  ];
  return {
    model: model.id,
    stream: true,
    store: false,
    include: include.length > 0 ? include : undefined,
    max_output_tokens: request.maxOutputTokens,
    temperature: sampling?.temperature,
    top_p: sampling?.top_p,
    reasoning: thinking && (thinking === "off" ? { effort: "none" } : { effort: thinking, summary: "auto" }),
    prompt_cache_key: request.cacheKey,
    text: format && { format: { type: "json_schema", ...format } },
    tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", ...tool, strict })) : undefined,
    tool_choice: typeof choice === "object" ? { type: "function", name: choice.name } : choice,
    instructions: system,
  };
}

function renderTurn(turn: Turn, _previous: Turn | undefined, request: ModelRequest): JsonObject[] {
  if (turn.role === "assistant") return turn.content.filter(isReplayable).map(outputItem);
  const items = turn.results.map((result) => resultItem(result, request));
  if (turn.content.length === 0) return items;
  if (request.portable && items.length > 0) items.push(outputItem({ type: "text", text: BRIDGE }));
  return [...items, { type: "message", role: "user", content: inputParts(turn.content, request) }];
}

/** The same model's reasoning may have come over Chat Completions. */
function isReplayable(part: AssistantTurn["content"][number]): boolean {
  const { type, opaque } = part;
  return type !== "reasoning" || isProviderTool(part) || Boolean(opaque?.encrypted_content ?? opaque?.content);
}

/** Only a provider's own call, and the reasoning before it, carry ids. Others would give the server more to check. */
function outputItem(part: AssistantTurn["content"][number]): JsonObject {
  if (isProviderTool(part)) return { ...part.opaque };
  if (part.type === "reasoning") return { type: "reasoning", summary: [], ...part.opaque };
  if (part.type === "toolCall") {
    return { type: "function_call", call_id: part.id, name: part.name, arguments: toJson(part.arguments) };
  }
  const content = [{ type: "output_text", text: part.text }];
  return { type: "message", role: "assistant", content, phase: part.opaque?.phase };
}

function resultItem(result: ToolResultMessage, request: ModelRequest): JsonObject {
  const output = attachmentsOf(result.content).length > 0 ? inputParts(result.content, request) : resultText(result);
  return { type: "function_call_output", call_id: result.toolCallId, output };
}

function inputParts(content: Content, request: ModelRequest): JsonObject[] {
  return content.map((part) => withWire(inputPart(part), part, request));
}

function inputPart(part: Content[number]): JsonObject {
  if (part.type === "image") return { type: "input_image", image_url: imageUrl(part), detail: "auto" };
  const { file, text } = part;
  if (!file) return { type: "input_text", text };
  const source = file.url ? { file_url: file.url } : { filename: file.name, file_data: fileDataUrl(file) };
  return { type: "input_file", ...source };
}
