import type { JsonObject } from "../../core/json.ts";
import type { SeenMessage } from "../types.ts";
import { bearerKey, openAiError } from "./openai.ts";
import {
  argumentsAt,
  dataEvent,
  declaredTool,
  deltasOf,
  demand,
  KEEP_ALIVE_COMMENT,
  listAt,
  objectAt,
  type Protocol,
  seenMessage,
  stringAt,
} from "./protocol.ts";

const LONGEST_ID = 40;
const FINISH_REASONS = { stop: "stop", length: "length", refusal: "content_filter" };

const isSystem = ({ role }: JsonObject): boolean => role === "system" || role === "developer";

function readMessage({ role, content, tool_calls, tool_call_id }: JsonObject): SeenMessage {
  demand(role === "user" || role === "assistant" || role === "tool", `Invalid value for a message's role: '${role}'`);
  const message = seenMessage(role, content);
  demand(role === "user" || message.images === 0, "Image URLs are only allowed for messages with role 'user'");
  if (role === "tool") message.callId = stringAt(tool_call_id);
  for (const call of listAt(tool_calls, "tool_calls")) {
    const id = stringAt(call.id);
    demand(id && id.length <= LONGEST_ID, `Invalid 'tool_calls[].id': expected 1 to ${LONGEST_ID} characters`);
    const { name, arguments: args } = objectAt(call.function);
    message.calls.push({ id, name: stringAt(name), args: argumentsAt(args) });
  }
  demand(!tool_calls || message.calls.length > 0, "Invalid 'messages[].tool_calls': empty array");
  return message;
}

export const openAiChat: Protocol = {
  path: /\/chat\/completions$/,
  version: "v1",
  keyOf: bearerKey,
  error: openAiError,
  keepAlive: KEEP_ALIVE_COMMENT,
  streamError: dataEvent({
    error: { message: "The server had an error while processing your request.", type: "server_error", code: null },
  }),

  read({ body }) {
    const messages = listAt(body.messages, "messages");
    const tools = listAt(body.tools, "tools").map((tool) => objectAt(tool.function));
    demand(!body.tools || tools.length > 0, "Invalid 'tools': empty array");
    demand(body.tools || !body.tool_choice, "'tool_choice' is only allowed when 'tools' are specified");
    return {
      model: stringAt(body.model),
      system: messages
        .filter(isSystem)
        .map(({ content }) => seenMessage("user", content).text)
        .join("\n"),
      messages: messages.filter((message) => !isSystem(message)).map(readMessage),
      tools: tools.map((tool) => declaredTool(tool.name, tool.parameters)),
      toolChoice: stringAt(body.tool_choice) || stringAt(objectAt(objectAt(body.tool_choice).function).name) || "auto",
    };
  },

  write({ text, reasoning, calls, finish, usage }, { model, index: turn }) {
    const chunk = (fields: JsonObject): string =>
      dataEvent({ id: `chatcmpl-${turn}`, object: "chat.completion.chunk", created: 0, model, ...fields });
    const delta = (fields: JsonObject, finishReason: string | null = null): string =>
      chunk({ choices: [{ index: 0, delta: fields, finish_reason: finishReason }] });
    const prompt = usage.input + usage.cacheRead;
    return {
      content: [
        delta({ role: "assistant", content: "" }),
        ...deltasOf(reasoning).map((piece) => delta({ reasoning_content: piece })),
        ...deltasOf(text).map((piece) => delta({ content: piece })),
        ...calls.flatMap(({ id, freshId, name, args }, index) => [
          delta({ tool_calls: [{ index, id: id ?? freshId, type: "function", function: { name, arguments: "" } }] }),
          ...deltasOf(args).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
        ]),
      ],
      ending: [
        delta({}, finish === "stop" && calls.length > 0 ? "tool_calls" : FINISH_REASONS[finish]),
        chunk({
          choices: [],
          usage: {
            prompt_tokens: prompt,
            prompt_tokens_details: { cached_tokens: usage.cacheRead },
            completion_tokens: usage.output,
            total_tokens: prompt + usage.output,
          },
        }),
        "data: [DONE]\n\n",
      ],
    };
  },
};
