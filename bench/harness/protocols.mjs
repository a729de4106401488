// One step's reply in each protocol, as a list of events with the fields that the real services send.
import { DELTAS, MODEL, TEXT, TOOL } from "./workload.mjs";

const LETTERS = "Qp7xLm2VdR9kTz4bWn8cYh3fJs6gAe5uXo1iKw0rZt";
const OUTPUT_TOKENS = DELTAS.length + 10;

const upTo = (limit) => Math.floor(Math.random() * (limit + 1));
const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;

/** OpenAI hides the length of each token behind a field of random length. */
function obfuscation() {
  const start = upTo(LETTERS.length - 15);
  return LETTERS.slice(start, start + upTo(15));
}

/** Anthropic does the same with spaces before an event's last brace. */
const spaced = (type, fields) => `${named(type, fields).slice(0, -"}\n\n".length)}${" ".repeat(upTo(15))}}\n\n`;

function chat({ id, call, inputTokens }) {
  const head = {
    id: `chatcmpl-${id.padStart(29, "C")}`,
    object: "chat.completion.chunk",
    created: 1_700_000_000,
    model: MODEL,
    service_tier: "default",
    system_fingerprint: "fp_0123456789",
  };
  const event = (choices, usage = null) => data({ ...head, choices, usage, obfuscation: obfuscation() });
  const chunk = (delta, finish_reason = null) => event([{ index: 0, delta, logprobs: null, finish_reason }]);
  const piece = (fields) => chunk({ tool_calls: [{ index: 0, ...fields }] });
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: OUTPUT_TOKENS,
    total_tokens: inputTokens + OUTPUT_TOKENS,
    prompt_tokens_details: { cached_tokens: 0, audio_tokens: 0 },
    completion_tokens_details: { reasoning_tokens: 0, audio_tokens: 0 },
  };
  return [
    chunk({ role: "assistant", content: "", refusal: null }),
    DELTAS.map((content) => chunk({ content })),
    call && piece({ id: `call_${id}`, type: "function", function: { name: TOOL.name, arguments: "" } }),
    call && piece({ function: { arguments: JSON.stringify(call) } }),
    chunk({}, call ? "tool_calls" : "stop"),
    event([], usage),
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
    DELTAS.map((delta, index) =>
      named("response.output_text.delta", {
        ...place,
        delta,
        logprobs: [],
        obfuscation: obfuscation(),
        sequence_number: index + 3,
      }),
    ),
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
    spaced("message_start", {
      message: { id: `msg_${id}`, type: "message", role: "assistant", model: MODEL, content: [], usage },
    }),
    spaced("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
    DELTAS.map((text) => spaced("content_block_delta", { index: 0, delta: { type: "text_delta", text } })),
    spaced("content_block_stop", { index: 0 }),
    call && [
      spaced("content_block_start", { index: 1, content_block: use }),
      spaced("content_block_delta", { index: 1, delta: input }),
      spaced("content_block_stop", { index: 1 }),
    ],
    spaced("message_delta", { delta: stop, usage: { output_tokens: OUTPUT_TOKENS } }),
    spaced("message_stop"),
  ];
}

function gemini({ id, call, inputTokens }) {
  const usageMetadata = { promptTokenCount: inputTokens, candidatesTokenCount: OUTPUT_TOKENS };
  const chunk = (part, finishReason) => {
    const candidates = [{ content: { role: "model", parts: [part] }, finishReason, index: 0 }];
    return data({ candidates, usageMetadata, modelVersion: MODEL, responseId: id });
  };
  return [
    DELTAS.map((text) => chunk({ text })),
    chunk(call ? { functionCall: { name: TOOL.name, args: call } } : { text: "" }, "STOP"),
  ];
}

const REPLIES = { "openai-chat": chat, "openai-responses": responses, anthropic, gemini };

export const APIS = Object.keys(REPLIES);

export function eventsOf(api, reply) {
  return REPLIES[api](reply).flat().filter(Boolean);
}
