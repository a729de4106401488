// A runner against a preset whose server is a function, for rules that depend on the provider or the model's name.
import { onTestFinished } from "vitest";
import { createRunner, defineTool, memoryStore } from "../../src/index.ts";
import { virtualClock } from "../../src/testing/index.ts";
import { chunk, frames } from "./support.ts";

export const refuses = (message, status = 400, fields = {}) => ({ status, error: { message, ...fields } });
export const chatSays = (content) => [chunk({ content }, "stop")];
export const responsesSays = (text) => [
  { type: "response.completed", response: { output: [{ type: "message", content: [{ type: "output_text", text }] }] } },
];
export const claudeSays = (content, stop_reason = "end_turn", usage = { input_tokens: 9 }) => [
  { type: "message_start", message: { content, stop_reason, usage } },
  { type: "message_stop" },
];
export const toolNamed = (name, parameters = undefined, execute = () => "done") =>
  defineTool({ name, parameters, execute });

/** `server(body, url)` gives events or a refusal. It may also be a list of those. */
export async function hosted(ref, server, { config = {}, provider = {}, ...options } = {}) {
  const bodies = [];
  const paths = [];
  const notices = [];
  const transport = async ({ url, body }, receiver) => {
    bodies.push(JSON.parse(Buffer.concat(body).toString()));
    paths.push(url.split("/").at(-1));
    const reply = Array.isArray(server) ? server[bodies.length - 1] : server(bodies.at(-1), url);
    receiver.onResponse(reply.status ?? 200, {});
    receiver.onData(Buffer.from(reply.status ? JSON.stringify({ error: reply.error }) : frames(reply).join("")));
  };
  const own = { baseUrl: "http://127.0.0.1:9", keys: ["key-12345678"], ...provider };
  const runner = await createRunner({
    config: { model: ref, ...config, providers: { [ref.split("/")[0]]: own, ...config.providers } },
    env: {},
    store: memoryStore(),
    clock: virtualClock(1),
    transport,
    onEvent: (event) => event.type === "notice" && notices.push(event.message),
    ...options,
  });
  onTestFinished(() => runner.close());
  return { bodies, paths, notices, run: (run = {}) => runner.run({ sessionId: "s", prompt: "Go.", ...run }) };
}
