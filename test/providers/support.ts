import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { callModel } from "../../src/providers/call.ts";
import { resolveModel } from "../../src/providers/models.ts";
import { createHttpTransport } from "../../src/providers/transport.ts";

export const APIS = ["openai-chat", "openai-responses", "anthropic", "gemini"];

export const text = (text) => ({ type: "text", text });
export const user = (...content) => ({
  role: "user",
  content: content.map((part) => (typeof part === "string" ? text(part) : part)),
});
export const assistant = (content, origin = "here") => ({ role: "assistant", content, origin });
export const call = (id, opaque?) => ({ type: "toolCall", id, name: "read", arguments: { path: "a" }, opaque });
export const result = (toolCallId, content = [text("done")], isError?) => ({
  role: "toolResult",
  toolCallId,
  toolName: "read",
  content,
  isError,
});
export const image = { type: "image", mimeType: "image/png", data: "AAAA" };
export const tools = [
  { name: "read", description: "Reads.", parameters: { type: "object", properties: { path: { type: "string" } } } },
];

/** `target` is a protocol, or a preset's `provider/model`. */
export function modelOf(target, provider = {}, settings = {}) {
  if (target.includes("/")) return { ...resolveModel(target, { [target.split("/")[0]]: provider }), ...settings };
  return {
    ...resolveModel("own/m", { own: { api: target, baseUrl: "http://127.0.0.1:1", ...provider } }),
    ...settings,
  };
}

export function requestOf(model, fields = {}) {
  const base = {
    key: "key-12345678",
    origin: "here",
    messages: [user("Hi")],
    tools: [],
    cacheKey: "s1",
    portable: false,
  };
  return { ...base, model: typeof model === "string" ? modelOf(model) : model, conversation: {}, ...fields };
}

export function watcher(signal = new AbortController().signal) {
  const seen = { text: "", reasoning: "", progress: 0 };
  return {
    seen,
    signal,
    onText: (delta) => {
      seen.text += delta;
    },
    onReasoning: (delta) => {
      seen.reasoning += delta;
    },
    onProgress: () => void seen.progress++,
  };
}

/** What would go on the wire. */
export async function sent(model, fields = {}) {
  const requests = [];
  const outcome = await callModel(requestOf(model, fields), watcher(), async (request) => void requests.push(request));
  const [http] = requests;
  if (!http) throw new Error(outcome.error.body);
  const raw = Buffer.concat(http.body).toString();
  return { ...http, pieces: http.body, raw, body: JSON.parse(raw) };
}

export const bodyOf = async (model, fields = {}) => (await sent(model, fields)).body;

/** The outcome of a response that arrives in the given chunks. */
export async function received(api, chunks, status = 200) {
  const observer = watcher();
  const outcome = await callModel(requestOf(api), observer, async (_, receiver) => {
    receiver.onResponse(status, {});
    for (const chunk of [chunks].flat()) if (!receiver.onData(Buffer.from(chunk))) return;
  });
  return { ...outcome, seen: observer.seen };
}

export const frames = (events) =>
  events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** A server on loopback that records each request, and a way to call it. */
export async function serve(handle, env = {}) {
  const requests = [];
  const server = createServer(async (req, res) => {
    const body = Buffer.concat(await req.toArray()).toString();
    requests.push({ url: req.url, headers: req.headers, body, socket: req.socket });
    handle(res, requests.length);
  });
  const host = await listen(server);
  const transport = createHttpTransport(env);
  onTestFinished(() => transport.close());
  const ask = (api = "openai-chat", observer = watcher(), provider = {}) =>
    callModel(requestOf(modelOf(api, { baseUrl: `http://${host}`, ...provider })), observer, transport);
  return { server, host, requests, ask };
}

export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
export const parts = (parts, finishReason?) => ({ candidates: [{ content: { role: "model", parts }, finishReason }] });
const block = (index, content_block) => ({ type: "content_block_start", index, content_block });
const delta = (index, delta) => ({ type: "content_block_delta", index, delta });
const item = (stage, output_index, item) => ({ type: `response.output_item.${stage}`, output_index, item });

/** In each protocol: thinks "Hmm.", says "Voilà 😀" and calls read. `wholeAt` events make it whole. */
export const STREAMS = {
  "openai-chat": {
    wholeAt: 6,
    events: [
      chunk({ role: "assistant", reasoning_content: "Hmm." }),
      chunk({ content: "Voilà " }),
      chunk({ content: "😀" }),
      chunk({ tool_calls: [{ index: 0, id: "c1", function: { name: "read", arguments: '{"path":' } }] }),
      chunk({ tool_calls: [{ index: 0, id: "", function: { name: "", arguments: '"a"}' } }] }),
      chunk({}, "tool_calls"),
      { choices: [], usage: { prompt_tokens: 30, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 20 } } },
      "[DONE]",
    ],
  },
  "openai-responses": {
    wholeAt: 9,
    events: [
      item("added", 0, { type: "reasoning", encrypted_content: "SEA" }),
      { type: "response.reasoning_summary_text.delta", output_index: 0, delta: "Hmm." },
      item("done", 0, {
        type: "reasoning",
        summary: [{ type: "summary_text", text: "Hmm." }],
        encrypted_content: "SEALED",
      }),
      { type: "response.output_text.delta", output_index: 1, delta: "Voilà " },
      item("done", 1, { type: "message", phase: "commentary", content: [{ type: "output_text", text: "Voilà 😀" }] }),
      item("added", 2, { type: "function_call", call_id: "c1", name: "read", arguments: "" }),
      { type: "response.function_call_arguments.delta", output_index: 2, delta: '{"path":' },
      item("done", 2, { type: "function_call", call_id: "c1", name: "read", arguments: '{"path":"a"}' }),
      {
        type: "response.completed",
        response: { usage: { input_tokens: 30, output_tokens: 7, input_tokens_details: { cached_tokens: 20 } } },
      },
    ],
  },
  anthropic: {
    wholeAt: 11,
    events: [
      {
        type: "message_start",
        message: { usage: { input_tokens: 10, cache_read_input_tokens: 20, output_tokens: 1 } },
      },
      block(0, { type: "thinking", thinking: "", signature: "" }),
      delta(0, { type: "thinking_delta", thinking: "Hmm." }),
      delta(0, { type: "signature_delta", signature: "SEALED" }),
      block(1, { type: "text", text: "" }),
      delta(1, { type: "text_delta", text: "Voilà 😀" }),
      block(2, { type: "tool_use", id: "c1", name: "read", input: {} }),
      delta(2, { type: "input_json_delta", partial_json: '{"path":' }),
      delta(2, { type: "input_json_delta", partial_json: '"a"}' }),
      { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { input_tokens: null, output_tokens: 7 } },
      { type: "message_stop" },
    ],
  },
  gemini: {
    wholeAt: 5,
    events: [
      parts([{ text: "Hmm.", thought: true }]),
      parts([{ text: "Voilà " }]),
      parts([{ text: "😀" }]),
      parts([{ functionCall: { id: "c1", name: "read", args: { path: "a" } }, thoughtSignature: "SEALED" }]),
      {
        ...parts([{ text: "" }], "STOP"),
        usageMetadata: {
          promptTokenCount: 30,
          cachedContentTokenCount: 20,
          candidatesTokenCount: 4,
          thoughtsTokenCount: 3,
        },
      },
    ],
  },
};

export const streamOf = (api) => frames(STREAMS[api].events).join("");
