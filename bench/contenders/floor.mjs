// A bare loop: it parses the events, serialises each message once into a growing string, and stores nothing.
// On Node 24 this ordinary import also loads undici, a cost at start-up that Keelson's build avoids.
import { Agent, request } from "node:http";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

const agent = new Agent({ keepAlive: true, maxFreeSockets: Infinity });
const headers = { "content-type": "application/json", authorization: `Bearer ${KEY}` };
const user = { role: "user", content: PROMPT };

const PROTOCOLS = {
  "openai-chat": {
    path: "/chat/completions",
    fields: {
      stream_options: { include_usage: true },
      tools: [{ type: "function", function: TOOL }],
      messages: [{ role: "system", content: SYSTEM }, user],
    },
    textOf: (event) => event.choices[0]?.delta.content,
    addCalls(calls, event) {
      for (const { index, id, function: piece } of event.choices[0]?.delta.tool_calls ?? []) {
        calls[index] ??= { id, name: piece.name, json: "" };
        calls[index].json += piece.arguments;
      }
    },
    turn: (content, calls) => [
      {
        role: "assistant",
        content,
        tool_calls: calls.map(({ id, name, json }) => ({ id, type: "function", function: { name, arguments: json } })),
      },
      ...calls.map(({ id, result }) => ({ role: "tool", tool_call_id: id, content: result })),
    ],
  },
  anthropic: {
    path: "/messages",
    fields: {
      max_tokens: 4096,
      system: SYSTEM,
      tools: [{ name: TOOL.name, description: TOOL.description, input_schema: TOOL.parameters }],
      messages: [user],
    },
    textOf: (event) => event.delta?.text,
    addCalls(calls, { content_block: block, delta }) {
      if (block?.type === "tool_use") calls.push({ id: block.id, name: block.name, json: "" });
      if (delta?.partial_json) calls.at(-1).json += delta.partial_json;
    },
    turn: (text, calls) => [
      {
        role: "assistant",
        content: [
          { type: "text", text },
          ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
        ],
      },
      {
        role: "user",
        content: calls.map(({ id, result }) => ({ type: "tool_result", tool_use_id: id, content: result })),
      },
    ],
  },
};

export default function prepare({ api, baseUrl, lookup, read }) {
  const { path, fields, textOf, addCalls, turn } = PROTOCOLS[api];
  const url = new URL(baseUrl + path);
  const opening = JSON.stringify({ model: MODEL, stream: true, ...fields }).slice(0, -"]}".length);

  function addEvent(reply, event) {
    const text = textOf(event);
    if (!text) return addCalls(reply.calls, event);
    reply.text += text;
    read(text);
  }

  const ask = (body) =>
    new Promise((resolve, reject) => {
      const reply = { text: "", calls: [] };
      let pending = "";
      const onData = (text) => {
        pending += text;
        for (let end = pending.indexOf("\n\n"); end >= 0; end = pending.indexOf("\n\n")) {
          const data = pending.slice(pending.indexOf("data: ") + "data: ".length, end);
          pending = pending.slice(end + 2);
          if (data !== "[DONE]") addEvent(reply, JSON.parse(data));
        }
      };
      const onResponse = (response) => {
        response.setEncoding("utf8").on("data", onData);
        response.on("end", () => resolve(reply));
      };
      request(url, { method: "POST", agent, headers }, onResponse).on("error", reject).end(body);
    });

  return async () => {
    let history = opening;
    for (;;) {
      const { text, calls } = await ask(Buffer.from(`${history}]}`));
      if (calls.length === 0) return;
      for (const call of calls) {
        call.input = JSON.parse(call.json);
        call.result = lookup(call.input);
      }
      for (const message of turn(text, calls)) history += `,${JSON.stringify(message)}`;
    }
  };
}
