// Asks the model each question once. Runners that ask the same thing get the very same reply, which a server does
// not promise even with a seed, so any difference between them is their own.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text as readText } from "node:stream/consumers";
import { digestOf } from "./records.mjs";

/** A request's messages without what differs between runners and means nothing: call ids and the form of the text. */
export function conversationOf({ messages }) {
  return messages.map(({ role, content, tool_calls: calls = [] }) => ({
    role,
    text: Array.isArray(content) ? content.map((part) => part.text).join("\n") : (content ?? ""),
    calls: calls.map(({ function: call }) => [call.name, compact(call.arguments)]),
  }));
}

function compact(json) {
  try {
    return JSON.stringify(JSON.parse(json));
  } catch {
    return json;
  }
}

function questionOf(body) {
  const tools = body.tools?.map(({ function: { name, description, parameters } }) => [name, description, parameters]);
  const limit = body.max_tokens ?? body.max_completion_tokens;
  return [conversationOf(body), tools, body.tool_choice ?? "auto", limit, body.seed];
}

/** Returns `ask(body)`, which resolves to the server's `{ status, text }`. */
export function openModel({ baseUrl, key, start, replies }) {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/chat/completions`;
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };

  return async (body) => {
    const name = digestOf(questionOf(body));
    const known = replies.read(name);
    if (known) return known;
    await start?.();
    // Not fetch, which gives a slow server only five minutes.
    const request = (url.protocol === "https:" ? https : http).request(url, { method: "POST", headers, agent: false });
    const [response] = await once(request.end(JSON.stringify(body)), "response");
    const reply = { status: response.statusCode, text: await readText(response) };
    if (reply.status === 200 && reply.text.includes("[DONE]")) replies.write(name, reply);
    return reply;
  };
}
