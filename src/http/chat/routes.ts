import type { RunEvent } from "../../core/events.ts";
import { errorBody, HttpError } from "../errors.ts";
import { KEY_HEADER } from "../idempotency.ts";
import { json, type Route, route } from "../route.ts";
import { DONE, frame, streamResponse } from "../sse.ts";
import { STREAM_HEADER, TEXT_DISCARDED, TextGate } from "../text-gate.ts";
import { type ChatRequest, chatRequest, historyOf, optionsOf } from "./completions/request.ts";
import { answerOf, ChunkWriter, completionOf } from "./completions/response.ts";
import { chatOptionsOf, isStored, runChat } from "./run.ts";

export const chatRoutes: Route[] = [
  route<ChatRequest>({
    method: "POST",
    path: "/v1/chat/completions",
    needs: ["run"],
    summary: "Answer in OpenAI's format",
    body: chatRequest,
    headers: {
      "X-Session-Id": "Keeps the conversation in this session. Without it or a key, nothing is stored.",
      ...KEY_HEADER,
      ...STREAM_HEADER,
    },
    answers: { 200: "A chat completion, or its chunks." },
    produces: ["application/json", "text/event-stream"],
    async handle(call) {
      const { body } = call;
      const { externalTools: tools, ...asked } = optionsOf(body);
      const options = chatOptionsOf(call, { model: body.model, options: asked, tools, history: historyOf(body) });
      if (!body.stream) {
        return json(
          completionOf(body.model, answerOf(await runChat(call, options, call.signal, () => {}), isStored(options))),
        );
      }
      return streamResponse(call, { keepAliveMs: 2000 }, async (stream) => {
        const gate = new TextGate(call.header("x-keelson-stream"));
        const writer = new ChunkWriter(stream, gate, body.model);
        const stop = new AbortController();
        const hear = (event: RunEvent): void => {
          // Output with a schema may be asked for again, so only what has passed the check is sent.
          if (!asked.outputSchema) writer.hear(event);
          if (gate.broken) stop.abort();
        };
        try {
          const result = await runChat(call, options, AbortSignal.any([stream.gone, stop.signal]), hear);
          stop.signal.throwIfAborted();
          writer.finish(answerOf(result, isStored(options)), body.stream_options?.include_usage ?? false);
        } catch (cause) {
          if (!stream.isOpen) throw cause;
          stream.write(
            frame(errorBody(gate.broken ? new HttpError(502, "text_discarded", TEXT_DISCARDED) : call.explain(cause))),
          );
        }
        stream.write(DONE);
      });
    },
  }),
];
