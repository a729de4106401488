// The least that a loop can do: parse the events, serialise each message once, and store nothing.
// On Node 24 this ordinary import also loads undici, a cost at start-up that Keelson's build avoids.
import { Agent, request } from "node:http";
import { KEY, MODEL, PROMPT, SYSTEM, TOOL } from "../harness/workload.mjs";

const agent = new Agent({ keepAlive: true, maxFreeSockets: Infinity });
const headers = { "content-type": "application/json", authorization: `Bearer ${KEY}` };
const opening = JSON.stringify({
  model: MODEL,
  stream: true,
  stream_options: { include_usage: true },
  tools: [{ type: "function", function: TOOL }],
  messages: [{ role: "system", content: SYSTEM }],
}).slice(0, -"]}".length);

export default function prepare({ baseUrl, lookup, read }) {
  const url = new URL(`${baseUrl}/chat/completions`);

  const ask = (body) =>
    new Promise((resolve, reject) => {
      const reply = { role: "assistant", content: "", tool_calls: undefined };
      let pending = "";
      const onData = (text) => {
        pending += text;
        for (let end = pending.indexOf("\n\n"); end >= 0; end = pending.indexOf("\n\n")) {
          const data = pending.slice("data: ".length, end);
          pending = pending.slice(end + 2);
          if (data !== "[DONE]") addDelta(reply, JSON.parse(data).choices[0]?.delta, read);
        }
      };
      const onResponse = (response) => {
        response.setEncoding("utf8").on("data", onData);
        response.on("end", () => resolve(reply));
      };
      request(url, { method: "POST", agent, headers }, onResponse).on("error", reject).end(body);
    });

  return async () => {
    let history = `${opening},${JSON.stringify({ role: "user", content: PROMPT })}`;
    for (;;) {
      const reply = await ask(Buffer.from(`${history}]}`));
      if (!reply.tool_calls) return;
      history += `,${JSON.stringify(reply)}`;
      for (const { id, function: call } of reply.tool_calls) {
        const content = lookup(JSON.parse(call.arguments));
        history += `,${JSON.stringify({ role: "tool", tool_call_id: id, content })}`;
      }
    }
  };
}

function addDelta(reply, delta, read) {
  if (delta?.content) {
    reply.content += delta.content;
    read(delta.content);
  }
  if (!delta?.tool_calls) return;
  reply.tool_calls ??= [];
  for (const { index, id, function: piece } of delta.tool_calls) {
    reply.tool_calls[index] ??= { id, type: "function", function: { name: piece.name, arguments: "" } };
    reply.tool_calls[index].function.arguments += piece.arguments;
  }
}
