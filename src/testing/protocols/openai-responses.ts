import type { JsonObject } from "../../core/json.ts";
import type { SeenMessage } from "../types.ts";
import { bearerKey, openAiError } from "./openai.ts";
import {
  argumentsAt,
  declaredTool,
  deltasOf,
  demand,
  KEEP_ALIVE_COMMENT,
  listAt,
  namedEvent,
  objectAt,
  type Protocol,
  seenMessage,
  signatureOf,
  stringAt,
} from "./protocol.ts";

const LONGEST_ID = 64;
const INCOMPLETE_REASONS = { length: "max_output_tokens", refusal: "content_filter" };

const isSystem = ({ role }: JsonObject): boolean => role === "system" || role === "developer";
const isOutput = (item?: JsonObject): boolean => item?.type === "function_call" || item?.role === "assistant";

function checkReasoning(items: JsonObject[], signature: string): void {
  items.forEach((item, position) => {
    if (item.type !== "reasoning") return;
    demand(
      item.encrypted_content === signature,
      "The encrypted content could not be verified (invalid_encrypted_content)",
    );
    const next = items[position + 1];
    demand(
      isOutput(next) || next?.type === "reasoning",
      "Item of type 'reasoning' was provided without its required following item",
    );
  });
}

/** The items of one reply, side by side, make one assistant message. */
function readItems(items: JsonObject[]): SeenMessage[] {
  const messages: SeenMessage[] = [];
  const openReply = (): SeenMessage => {
    const last = messages.at(-1);
    if (last?.role === "assistant") return last;
    const reply = seenMessage("assistant", "");
    messages.push(reply);
    return reply;
  };
  for (const item of items) {
    if (item.type === "function_call") {
      const id = stringAt(item.call_id);
      demand(id && id.length <= LONGEST_ID, `Invalid 'input[].call_id': expected 1 to ${LONGEST_ID} characters`);
      openReply().calls.push({ id, name: stringAt(item.name), args: argumentsAt(item.arguments) });
    } else if (item.type === "function_call_output") {
      messages.push({ ...seenMessage("tool", item.output), callId: stringAt(item.call_id) });
    } else if (item.role === "assistant") {
      openReply().text += seenMessage("assistant", item.content).text;
    } else if (item.type !== "reasoning") {
      demand(item.role === "user", `Invalid input item: '${item.type ?? item.role}'`);
      messages.push(seenMessage("user", item.content));
    }
  }
  return messages;
}

export const openAiResponses: Protocol = {
  path: /\/responses$/,
  version: "v1",
  keyOf: bearerKey,
  error: openAiError,
  keepAlive: KEEP_ALIVE_COMMENT,
  streamError: namedEvent("response.failed", {
    response: { status: "failed", error: { code: "server_error", message: "The server had an error." } },
  }),

  read({ body, key }) {
    const model = stringAt(body.model);
    const items =
      typeof body.input === "string" ? [{ role: "user", content: body.input }] : listAt(body.input, "input");
    checkReasoning(items, signatureOf("openai", model, key));
    const systemTexts = items.filter(isSystem).map(({ content }) => seenMessage("user", content).text);
    return {
      model,
      system: [stringAt(body.instructions), ...systemTexts].filter(Boolean).join("\n"),
      messages: readItems(items.filter((item) => !isSystem(item))),
      // The provider's own tools, such as web search, have no name.
      tools: listAt(body.tools, "tools")
        .filter((tool) => tool.type === "function" || "name" in tool)
        .map((tool) => declaredTool(tool.name, tool.parameters)),
      toolChoice: stringAt(body.tool_choice) || stringAt(objectAt(body.tool_choice).name) || "auto",
    };
  },

  write({ text, reasoning, calls, finish, usage }, { model, key, index: turn }) {
    const response = { id: `resp_${turn}`, object: "response", created_at: 0, model };
    const content = [namedEvent("response.created", { response: { ...response, status: "in_progress", output: [] } })];
    const output: JsonObject[] = [];
    const addItem = (opening: JsonObject, deltaType: string, streamed: string, whole: JsonObject): void => {
      const place = { output_index: output.length, item_id: opening.id };
      const item = { ...opening, ...whole };
      output.push(item);
      content.push(
        namedEvent("response.output_item.added", { ...place, item: opening }),
        ...deltasOf(streamed).map((delta) => namedEvent(`response.${deltaType}.delta`, { ...place, delta })),
        namedEvent("response.output_item.done", { ...place, item }),
      );
    };
    if (reasoning) {
      addItem({ type: "reasoning", id: `rs_${turn}`, summary: [] }, "reasoning_summary_text", reasoning, {
        summary: [{ type: "summary_text", text: reasoning }],
        encrypted_content: signatureOf("openai", model, key),
      });
    }
    if (text || output.length + calls.length === 0) {
      addItem({ type: "message", id: `msg_${turn}`, role: "assistant", content: [] }, "output_text", text, {
        content: [{ type: "output_text", text, annotations: [] }],
      });
    }
    for (const { id, freshId, name, args } of calls) {
      const opening = { type: "function_call", id: `fc_${freshId}`, call_id: id ?? freshId, name, arguments: "" };
      addItem(opening, "function_call_arguments", args, { arguments: args, status: "completed" });
    }
    const status = finish === "stop" ? "completed" : "incomplete";
    const ended = {
      ...response,
      status,
      output,
      incomplete_details: finish === "stop" ? null : { reason: INCOMPLETE_REASONS[finish] },
      usage: {
        input_tokens: usage.input + usage.cacheRead,
        input_tokens_details: { cached_tokens: usage.cacheRead },
        output_tokens: usage.output,
      },
    };
    return { content, ending: [namedEvent(`response.${status}`, { response: ended })] };
  },
};
