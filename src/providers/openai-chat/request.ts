import type { ThinkingLevel } from "@keelson/policy";
import type { JsonObject } from "../../core/json.ts";
import { endpointUrl } from "../base-url.ts";
import { rowOf } from "../catalogue/table.ts";
import { type Quirks, quirksOf } from "../presets.ts";
import type { Protocol } from "../protocol.ts";
import { keyHeader } from "../request/headers.ts";
import { CACHE_MARK } from "../request/history.ts";
import { offerOf } from "../request/offer.ts";
import { openAiFormat } from "../request/output-schema.ts";
import { isDropped } from "../request/parameters.ts";
import type { Model, ModelRequest } from "../types.ts";
import { marksCache, renderTurn } from "./messages.ts";
import { ChatReader } from "./stream.ts";

const effortOf = (level: ThinkingLevel): string => (level === "off" ? "none" : level);

const THINKING: Record<NonNullable<Quirks["thinking"]>, (level: ThinkingLevel, model: Model) => JsonObject> = {
  effort: (level) => ({ reasoning_effort: effortOf(level) }),
  nested_effort: (level) => ({ reasoning: { effort: effortOf(level) } }),
  switch: (level, model) => ({
    thinking: { type: level === "off" ? "disabled" : "enabled" },
    // Only the newer of these models have levels.
    reasoning_effort: level !== "off" && rowOf(model)?.levels ? level : undefined,
  }),
  flag: (level) => ({ enable_thinking: level !== "off" }),
  template: (level) => ({ chat_template_kwargs: { enable_thinking: level !== "off" } }),
};

export const protocol: Protocol = {
  url: ({ model }) => endpointUrl(model.provider.baseUrl, "/chat/completions"),
  headers: keyHeader,
  historyField: "messages",
  fields,
  reconcile(body) {
    if (!body.stream) body.stream_options = undefined;
  },
  renderTurn,
  marksCache,
  createReader: (observer) => new ChatReader(observer),
};

function fields(request: ModelRequest): JsonObject {
  const quirks = quirksOf(request.model.provider);
  const { system, tools, choice } = offerOf(request);
  const { structuredOutput = "without_tools" } = quirks;
  // Most servers enforce a schema with a grammar, under which the model can no longer call a tool.
  const constrains = structuredOutput === "always" || (structuredOutput === "without_tools" && tools.length === 0);
  const format = constrains ? openAiFormat(request.outputSchema) : undefined;
  const body: JsonObject = {
    model: request.model.id,
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: request.maxOutputTokens,
    ...request.sampling,
    ...(request.thinking && THINKING[quirks.thinking ?? "effort"](request.thinking, request.model)),
    prompt_cache_key: quirks.cacheKey ? request.cacheKey : undefined,
    response_format: format && { type: "json_schema", json_schema: format },
    tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", function: tool })) : undefined,
    tool_choice: typeof choice === "object" ? { type: "function", function: choice } : choice,
    messages: system ? [systemMessage(system, request)] : undefined,
  };
  const taken = Object.entries(body).filter(([name]) => !quirks.omits?.includes(name));
  return Object.fromEntries(taken.map(([name, value]) => [quirks.renames?.[name] ?? name, value]));
}

function systemMessage(text: string, request: ModelRequest): JsonObject {
  const clients = isDropped(request, "cache_control") ? undefined : request.client?.system?.at(-1)?.cache_control;
  const mark = marksCache(request) ? CACHE_MARK : clients;
  return { role: "system", content: mark ? [{ type: "text", text, cache_control: mark }] : text };
}
