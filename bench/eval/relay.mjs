// Stands between a runner and the model for one job: it sets the sampling, counts tokens and injects the fault.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { conversationOf } from "./model.mjs";
import { readReply } from "./stream.mjs";

export async function openRelay({ ask, params, fault }) {
  const seen = { tokens: { input: 0, output: 0 }, messages: [], fault: undefined };
  let failure;

  async function answer(request) {
    if (request.url !== "/v1/chat/completions") return { status: 404, text: "{}" };
    const fields = Object.entries({ ...(await json(request)), ...params });
    const body = Object.fromEntries(fields.filter(([, value]) => value !== null));
    seen.messages = conversationOf(body);
    const response = await ask(body);
    if (response.status !== 200) return response;

    const reply = readReply(response.text);
    const isStruck = !seen.fault && fault?.strikes(reply, seen.messages);
    if (isStruck) seen.fault = fault.name;
    const sent = isStruck ? fault.spoil(reply) : response;
    if (sent?.status === 200) {
      seen.tokens.input += reply.usage?.prompt_tokens ?? 0;
      seen.tokens.output += reply.usage?.completion_tokens ?? 0;
    }
    return sent;
  }

  const server = createServer(async (request, response) => {
    const sent = await answer(request).catch((error) => {
      failure ??= error;
      return { status: 400, text: "{}" };
    });
    if (!sent) return response.destroy();
    const type = sent.status === 200 ? "text/event-stream" : "application/json";
    response.writeHead(sent.status, { "content-type": type, ...sent.headers }).end(sent.text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    baseUrl: `http://127.0.0.1:${server.address().port}/v1`,
    /** Returns what passed through. It throws if the model was out of reach, which is no runner's failure. */
    close() {
      server.close().closeAllConnections();
      if (failure) throw new Error(`The model could not be asked: ${failure.message}`, { cause: failure });
      return seen;
    },
  };
}
