// OpenAI's Responses.
import { randomUUID } from "node:crypto";
import type { JsonObject } from "../../../core/json.ts";
import type { TextPart } from "../../../core/messages.ts";
import { promptTokens, totalTokens, type Usage } from "../../../core/usage.ts";
import { errorBody } from "../../errors.ts";
import { frame } from "../../sse.ts";
import { type Answer, type Codec, type Part, type StreamWriter, usageIn } from "../codec.ts";
import { nowInSeconds } from "../openai.ts";
import { itemIdOf, keepResponse } from "./kept.ts";
import { type ResponsesRequest, readRequest, responsesRequest } from "./request.ts";
import { isClientTool, type ToolName } from "./tools.ts";

type ItemOf = (part: Part, index: number) => JsonObject;

export const responses: Codec<ResponsesRequest> = {
  path: "/v1/responses",
  name: "OpenAI's Responses",
  body: responsesRequest,
  async read(call) {
    const { model, store = true, previous_response_id: previous, metadata = {}, tool_choice = "auto" } = call.body;
    const { question, news, names } = await readRequest(call);
    const id = `resp_${randomUUID().replaceAll("-", "")}`;
    const { instructions = null, parallel_tool_calls = true } = call.body;
    // A tool that the provider runs may hold a token, which must not be kept.
    const tools = (call.body.tools ?? []).map((tool) => (isClientTool(tool) ? tool : { type: tool.type }));
    const echoed = { model, store, metadata, instructions, tools, tool_choice, parallel_tool_calls };
    const head = {
      id,
      object: "response",
      created_at: nowInSeconds(),
      previous_response_id: previous ?? null,
      ...echoed,
    };
    const begun = { ...head, status: "in_progress", error: null, incomplete_details: null, output: [], usage: null };
    const item = itemsOf(id, names);
    const envelopeOf = (answer: Answer): JsonObject => ({
      ...begun,
      status: "completed",
      ...(answer.finish === "length" && { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }),
      usage: usageIn(usageOf, answer),
    });
    const whole = (answer: Answer): JsonObject => ({ ...envelopeOf(answer), output: answer.parts.map(item) });
    function keep(answer: Answer): Promise<void> {
      const { parts: output } = answer;
      const called = [...names].filter(([name]) => output.some((part) => "name" in part && part.name === name));
      return keepResponse(call, id, { previous, input: news, output, envelope: envelopeOf(answer), names: called });
    }
    return { question, whole, writer: () => eventWriter(begun, item, whole), keep: store ? keep : undefined };
  },
};

export const itemsOf =
  (id: string, names: Map<string, ToolName>): ItemOf =>
  (part, index) =>
    itemOf(part, (prefix) => itemIdOf(prefix, id, index), names);

function usageOf(usage: Usage): JsonObject {
  return {
    input_tokens: promptTokens(usage),
    input_tokens_details: { cached_tokens: usage.cacheRead },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: totalTokens(usage),
  };
}

function textPiece({ text, sources = [] }: TextPart): JsonObject {
  const cited = { type: "url_citation", start_index: 0, end_index: text.length };
  const annotations = sources.flatMap(({ url, title = "" }) => (url ? { ...cited, url, title } : []));
  return { type: "output_text", text, annotations, logprobs: [] };
}

function itemOf(part: Part, idOf: (prefix: string) => string, names: Map<string, ToolName>): JsonObject {
  const status = "completed";
  if (part.type === "text") {
    return {
      id: idOf("msg"),
      type: "message",
      status,
      role: "assistant",
      content: [textPiece(part)],
      phase: part.opaque?.phase,
    };
  }
  if (part.type === "reasoning") {
    const summary = part.text ? [{ type: "summary_text", text: part.text }] : [];
    return part.providerTool
      ? { ...part.opaque, id: idOf("pt") }
      : { type: "reasoning", summary, ...part.opaque, id: idOf("rs") };
  }
  const { isCustom, ...named } = names.get(part.name) ?? { name: part.name, isCustom: false };
  const call = { status, call_id: part.id, ...named };
  return isCustom
    ? { id: idOf("ctc"), type: "custom_tool_call", ...call, input: String(part.arguments.input ?? "") }
    : { id: idOf("fc"), type: "function_call", ...call, arguments: JSON.stringify(part.arguments) };
}

/** What an item is announced without. */
const EMPTIED: Record<string, JsonObject> = {
  message: { content: [], status: "in_progress" },
  reasoning: { summary: [], content: undefined },
  function_call: { arguments: "", status: "in_progress" },
  custom_tool_call: { input: "", status: "in_progress" },
};

function eventWriter(begun: JsonObject, itemOf: ItemOf, whole: (answer: Answer) => JsonObject): StreamWriter {
  let sequence = 0;
  let at = { output_index: -1, item_id: undefined as unknown };
  const send = (type: string, fields: JsonObject): string =>
    frame({ type, sequence_number: sequence++, ...fields }, { event: type });
  const event = (name: string, fields: JsonObject): string => send(`response.${name}`, fields);
  const ofText = (name: string, fields: JsonObject): string => event(name, { ...at, content_index: 0, ...fields });
  const ofSummary = (name: string, fields: JsonObject): string =>
    event(`reasoning_summary_${name}`, { ...at, summary_index: 0, ...fields });
  const ofCall = (name: string, field: string, text: unknown): string =>
    event(`${name}.delta`, { ...at, delta: text }) + event(`${name}.done`, { ...at, [field]: text });

  function lastEvents(part: Part, item: JsonObject): string {
    if (item.type === "function_call") return ofCall("function_call_arguments", "arguments", item.arguments);
    if (part.type === "toolCall") return ofCall("custom_tool_call_input", "input", item.input);
    const { text } = part;
    if (part.type === "text") {
      return (
        ofText("output_text.done", { text, logprobs: [] }) + ofText("content_part.done", { part: textPiece(part) })
      );
    }
    if (item.type !== "reasoning") return "";
    return ofSummary("text.done", { text }) + ofSummary("part.done", { part: { type: "summary_text", text } });
  }

  return {
    start: () => event("created", { response: begun }) + event("in_progress", { response: begun }),
    open(part) {
      const output_index = at.output_index + 1;
      const item = itemOf(part, output_index);
      at = { output_index, item_id: item.id };
      const added = event("output_item.added", { output_index, item: { ...item, ...EMPTIED[String(item.type)] } });
      if (item.type === "reasoning")
        return added + ofSummary("part.added", { part: { type: "summary_text", text: "" } });
      return (
        added +
        (part.type === "text" ? ofText("content_part.added", { part: textPiece({ type: "text", text: "" }) }) : "")
      );
    },
    delta: (kind, delta) =>
      kind === "text" ? ofText("output_text.delta", { delta, logprobs: [] }) : ofSummary("text.delta", { delta }),
    close(part) {
      const item = itemOf(part, at.output_index);
      return lastEvents(part, item) + event("output_item.done", { output_index: at.output_index, item });
    },
    finish: (answer) => event(answer.finish === "length" ? "incomplete" : "completed", { response: whole(answer) }),
    fail(failure) {
      // Some clients know only the one event, and some only the other.
      const { error } = errorBody(failure);
      const { code, message } = error;
      const response = { ...begun, status: "failed", error: { code, message } };
      return send("error", { code, message, param: null, error }) + event("failed", { response });
    },
  };
}
