// One step's reply in each protocol, as a list of events with the fields that the real services send.
import { DELTA, DELTAS_PER_STEP, MODEL, TOOL } from "./workload.mjs";

const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;
const deltas = (event) => Array(DELTAS_PER_STEP).fill(event);
const TEXT = DELTA.repeat(DELTAS_PER_STEP);
const OUTPUT_TOKENS = DELTAS_PER_STEP + 10;

function chat({ id, call, inputTokens }) {
  const head = { id: `chatcmpl-${id}`, object: "chat.completion.chunk", created: 1_700_000_000, model: MODEL };
  const chunk = (delta, finish_reason = null) => data({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  const piece = (fields) => chunk({ tool_calls: [{ index: 0, ...fields }] });
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: OUTPUT_TOKENS,
    total_tokens: inputTokens + OUTPUT_TOKENS,
  };
  return [
    chunk({ role: "assistant", content: "" }),
    deltas(chunk({ content: DELTA })),
    call && piece({ id: `call_${id}`, type: "function", function: { name: TOOL.name, arguments: "" } }),
    call && piece({ function: { arguments: JSON.stringify(call) } }),
    chunk({}, call ? "tool_calls" : "stop"),
    data({ ...head, choices: [], usage }),
    "data: [DONE]\n\n",
  ];
}

function responses({ id, call, inputTokens }) {
  const response = { id: `resp_${id}`, object: "response", model: MODEL };
  const content = [{ type: "output_text", text: TEXT, annotations: [] }];
  const message = { id: `msg_${id}`, type: "message", role: "assistant", content };
  const args = JSON.stringify(call);
  const item = { id: `fc_${id}`, type: "function_call", call_id: `call_${id}`, name: TOOL.name, arguments: args };
  const place = { item_id: message.id, output_index: 0, content_index: 0 };
  const usage = { input_tokens: inputTokens, output_tokens: OUTPUT_TOKENS };
  const output = call ? [message, item] : [message];
  return [
    named("response.created", { response: { ...response, status: "in_progress", output: [] } }),
    named("response.output_item.added", { output_index: 0, item: { ...message, content: [] } }),
    named("response.content_part.added", { ...place, part: { ...content[0], text: "" } }),
    deltas(named("response.output_text.delta", { ...place, delta: DELTA })),
    named("response.output_text.done", { ...place, text: TEXT }),
    named("response.content_part.done", { ...place, part: content[0] }),
    named("response.output_item.done", { output_index: 0, item: message }),
    call && [
      named("response.output_item.added", { output_index: 1, item: { ...item, arguments: "" } }),
      named("response.function_call_arguments.delta", { item_id: item.id, output_index: 1, delta: args }),
      named("response.output_item.done", { output_index: 1, item }),
    ],
    named("response.completed", { response: { ...response, status: "completed", output, usage } }),
  ];
}

function anthropic({ id, call, inputTokens }) {
  const usage = { input_tokens: inputTokens, output_tokens: 1 };
  const use = { type: "tool_use", id: `toolu_${id}`, name: TOOL.name, input: {} };
  const input = { type: "input_json_delta", partial_json: JSON.stringify(call) };
  const stop = { stop_reason: call ? "tool_use" : "end_turn" };
  return [
    named("message_start", { message: { id: `msg_${id}`, role: "assistant", model: MODEL, content: [], usage } }),
    named("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
    deltas(named("content_block_delta", { index: 0, delta: { type: "text_delta", text: DELTA } })),
    named("content_block_stop", { index: 0 }),
    call && [
      named("content_block_start", { index: 1, content_block: use }),
      named("content_block_delta", { index: 1, delta: input }),
      named("content_block_stop", { index: 1 }),
    ],
    named("message_delta", { delta: stop, usage: { output_tokens: OUTPUT_TOKENS } }),
    named("message_stop"),
  ];
}

function gemini({ id, call, inputTokens }) {
  const usageMetadata = { promptTokenCount: inputTokens, candidatesTokenCount: OUTPUT_TOKENS };
  const chunk = (part, finishReason) => {
    const candidates = [{ content: { role: "model", parts: [part] }, finishReason, index: 0 }];
    return data({ candidates, usageMetadata, modelVersion: MODEL, responseId: id });
  };
  return [
    deltas(chunk({ text: DELTA })),
    chunk(call ? { functionCall: { name: TOOL.name, args: call } } : { text: "" }, "STOP"),
  ];
}

const REPLIES = { "openai-chat": chat, "openai-responses": responses, anthropic, gemini };

export const APIS = Object.keys(REPLIES);

export function eventsOf(api, reply) {
  return REPLIES[api](reply).flat().filter(Boolean);
}
