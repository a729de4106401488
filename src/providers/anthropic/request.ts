import type { ThinkingLevel } from "@keelson/policy";
import type { JsonObject } from "../../core/json.ts";
import { attachmentsOf, type Content, type ToolResultMessage } from "../../core/messages.ts";
import { endpointUrl } from "../base-url.ts";
import { claudeVersion, defaultMaxTokens, thinksBetweenTools, thinksUnasked } from "../families.ts";
import type { Protocol } from "../protocol.ts";
import { withWire } from "../request/client.ts";
import { keyHeader } from "../request/headers.ts";
import { CACHE_MARK } from "../request/history.ts";
import { type Offer, offerOf } from "../request/offer.ts";
import { closedSchema } from "../request/output-schema.ts";
import { isDropped } from "../request/parameters.ts";
import { resumeOf } from "../request/resume.ts";
import { THINKING_BUDGETS } from "../request/thinking.ts";
import { type AssistantTurn, displaced, resultText, type Turn } from "../request/turns.ts";
import { asCount, asObject } from "../response/fields.ts";
import type { ModelRequest } from "../types.ts";
import { AnthropicReader } from "./stream.ts";

const LEAST_BUDGET = 1024;
const FIRST_ADAPTIVE = 4.6;
/** From here on, thinking is silent unless a summary is asked for. */
const FIRST_SILENT = 4.7;
const FIRST_WITH_FORMAT = 4.5;

const marksCache = (request: ModelRequest): boolean =>
  !isDropped(request, "cache_control") && request.client?.marks !== "all";

export const protocol: Protocol = {
  url: ({ model }) => endpointUrl(model.provider.baseUrl, "/messages"),
  headers: (request) => ({
    "anthropic-version": "2023-06-01",
    ...(request.client?.beta && { "anthropic-beta": request.client.beta }),
    ...keyHeader(request, "x-api-key"),
  }),
  historyField: "messages",
  fields,
  reconcile,
  renderTurn,
  marksCache,
  createReader: (observer) => new AnthropicReader(observer),
};

function fields(request: ModelRequest, unsignedTurn: boolean): JsonObject {
  const { model, sampling } = request;
  const version = claudeVersion(model);
  const adaptive = (version ?? 0) >= FIRST_ADAPTIVE || demandedType(request, "enabled") === "adaptive";
  // Thinking on a budget is refused in a tool turn that did not start with a thinking block.
  const level = !adaptive && unsignedTurn ? undefined : request.thinking;
  const thinks = level !== undefined && level !== "off";
  const { system, tools, choice } = offerOf({ ...request, thinking: level }, "auto_when_thinking");
  const mark = marksCache(request) && !request.client?.marks ? CACHE_MARK : undefined;
  const clients = clientsThinking(request, level);
  const effort = thinks && adaptive && !clients ? (level === "minimal" ? "low" : level) : undefined;
  const schema =
    (version ?? Infinity) >= FIRST_WITH_FORMAT && closedSchema(request.outputSchema, { allRequired: false });
  // Claude otherwise holds an argument back until it is whole, which can take longer than the idle limit.
  const eager = !isDropped(request, "eager_input_streaming");
  const definitions = tools.map(({ name, description, parameters }, i) => ({
    name,
    description,
    input_schema: parameters,
    eager_input_streaming: eager || undefined,
    // A mark on the system prompt covers the tools, which come before it.
    cache_control: !system && i === tools.length - 1 ? mark : undefined,
  }));
  return {
    model: model.id,
    stream: true,
    container: resumeOf(request)?.container,
    max_tokens: request.maxOutputTokens ?? defaultMaxTokens(model),
    ...(!thinks && { temperature: sampling?.temperature, top_p: sampling?.top_p }),
    stop_sequences: sampling?.stop,
    thinking: clients ?? thinkingOf(request, level, adaptive),
    output_config:
      effort || schema ? { effort, format: schema ? { type: "json_schema", schema } : undefined } : undefined,
    tools: tools.length > 0 ? definitions : undefined,
    tool_choice: choice && choiceOf(choice),
    system: system && systemBlocks(system, mark, request),
  };
}

/** A client's own blocks, unless a hook has rewritten the prompt, and then whatever the run has added. */
function systemBlocks(system: string, mark: JsonObject | undefined, request: ModelRequest): JsonObject[] {
  const given = request.client?.system ?? [];
  const theirs = given.map(({ text }) => text).join("\n\n");
  const isKept = theirs !== "" && system.startsWith(theirs);
  const blocks = (isKept ? given : []).map((fields) => withWire({}, { wire: { api: "anthropic", fields } }, request));
  const rest = isKept ? system.slice(theirs.length).trim() : system;
  if (rest) blocks.push({ type: "text", text: rest });
  return mark ? blocks.with(-1, { ...blocks.at(-1), cache_control: mark }) : blocks;
}

/** What the client asked for, until the model has refused it. */
function clientsThinking({ client, parameters = {} }: ModelRequest, level?: ThinkingLevel): JsonObject | undefined {
  const isRefused = Object.keys(parameters).some((name) => name.startsWith("thinking"));
  return client?.thinking && client.thinking.level === level && !isRefused ? { ...client.thinking.value } : undefined;
}

function thinkingOf(
  request: ModelRequest,
  level: ThinkingLevel | undefined,
  adaptive: boolean,
): JsonObject | undefined {
  const { model } = request;
  if (level === "off") {
    return { type: demandedType(request, "disabled") ?? (thinksBetweenTools(model) ? "between_tools" : "disabled") };
  }
  if (!adaptive) return level && { type: "enabled", budget_tokens: THINKING_BUDGETS[level] };
  if (!level && !thinksUnasked(model)) return undefined;
  return { type: "adaptive", display: (claudeVersion(model) ?? Infinity) >= FIRST_SILENT ? "summarized" : undefined };
}

/** The type of thinking that the model has asked for in place of this one. */
function demandedType({ parameters }: ModelRequest, type: string): string | undefined {
  const change = parameters?.[`thinking.type.${type}`];
  return change && "rename" in change ? change.rename : undefined;
}

function choiceOf(choice: NonNullable<Offer["choice"]>): JsonObject {
  return typeof choice === "object"
    ? { type: "tool", name: choice.name }
    : { type: choice === "required" ? "any" : "none" };
}

/** `max_tokens` is required, and a budget must lie below it with room left for the answer. */
function reconcile(body: JsonObject, request: ModelRequest): void {
  body.max_tokens ??= request.maxOutputTokens ?? defaultMaxTokens(request.model);
  const thinking = asObject(body.thinking);
  if (thinking.type === "disabled" || thinking.type === "between_tools") body.thinking = { type: thinking.type };
  if (thinking.type !== "enabled") return;
  const budget = Math.min(asCount(thinking.budget_tokens), asCount(body.max_tokens) - LEAST_BUDGET);
  body.thinking = budget >= LEAST_BUDGET ? { ...thinking, budget_tokens: budget } : undefined;
}

function renderTurn(turn: Turn, _previous: Turn | undefined, request: ModelRequest): JsonObject[] {
  if (turn.role === "user") {
    // A result that is an error may hold only text.
    const said = [...displaced(turn.results.filter((result) => result.isError)), ...turn.content];
    const results = turn.results.map((result) => withWire(resultBlock(result, request), result, request));
    return [{ role: "user", content: [...results, ...inputBlocks(said, request)] }];
  }
  // Text after a call is read as standing where the result should be.
  const calls = turn.content.filter((part) => part.type === "toolCall");
  const said = turn.content.filter((part) => part.type !== "toolCall");
  const parts = turn.foreign ? [...said, ...calls] : turn.content;
  const content = parts.map((part) => withWire(outputBlock(part), "wire" in part ? part : undefined, request));
  return [{ role: "assistant", content }];
}

function outputBlock(part: AssistantTurn["content"][number]): JsonObject {
  if (part.type === "text") return { type: "text", text: part.text, citations: part.opaque?.citations };
  if (part.type === "toolCall") return { type: "tool_use", id: part.id, name: part.name, input: part.arguments };
  if (part.providerTool) return asObject(part.opaque);
  const { data, signature } = asObject(part.opaque);
  return data ? { type: "redacted_thinking", data } : { type: "thinking", thinking: part.text, signature };
}

function resultBlock(result: ToolResultMessage, request: ModelRequest): JsonObject {
  const needsBlocks = attachmentsOf(result.content).length > 0 || result.content.some(({ wire }) => wire);
  const content = !result.isError && needsBlocks ? inputBlocks(result.content, request) : resultText(result);
  return { type: "tool_result", tool_use_id: result.toolCallId, content, is_error: result.isError || undefined };
}

function inputBlocks(content: Content, request: ModelRequest): JsonObject[] {
  return content.map((part) => withWire(inputBlock(part), part, request));
}

function inputBlock(part: Content[number]): JsonObject {
  if (part.type === "image") return { type: "image", source: sourceOf(part) };
  if (part.file) return { type: "document", source: sourceOf(part.file), title: part.file.name };
  return { type: "text", text: part.text };
}

function sourceOf({ url, mimeType, data }: { url?: string; mimeType?: string; data?: string }): JsonObject {
  return url ? { type: "url", url } : { type: "base64", media_type: mimeType, data };
}
