// A Chat Completions request, and what it means as a run.
import type { ThinkingLevel } from "@keelson/policy";
import { thinking } from "../../../config/run-shape.ts";
import * as is from "../../../config/shape.ts";
import { imagePartOf } from "../../../core/images.ts";
import { isObject, type JsonObject, parseJson } from "../../../core/json.ts";
import { type Content, type Message, type ToolCallPart, textContent, textOf } from "../../../core/messages.ts";
import type { RunRequest, Sampling, ToolDescription } from "../../../core/run.ts";
import { isTooDeep } from "../../body.ts";
import { badRequest } from "../../errors.ts";
import { RUN_FIELDS } from "../../run-options.ts";
import { imageUrl, lenient, nonEmptyList } from "../../shapes.ts";

interface ChatMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content?: string | { type: string; text?: string; refusal?: string; image_url?: string | { url: string } }[];
  tool_calls?: { id: string; function: { name: string; arguments?: string } }[];
  tool_call_id?: string;
}

export interface ChatRequest extends Omit<Sampling, "stop"> {
  model: string;
  messages: ChatMessage[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  tools?: { function: { name: string; description?: string; parameters?: JsonObject } }[];
  tool_choice?: "auto" | "none" | "required" | { function: { name: string } };
  response_format?: { type: string; json_schema?: { schema?: JsonObject } };
  max_tokens?: number;
  max_completion_tokens?: number;
  reasoning_effort?: ThinkingLevel | "none";
  stop?: string | string[];
  n?: number;
  functions?: unknown[];
}

const part = lenient(
  {
    type: is.oneOf("text", "image_url", "refusal"),
    text: is.text,
    refusal: is.text,
    image_url: is.either(imageUrl, lenient({ url: imageUrl }, ["url"]), isObject),
  },
  ["type"],
);

const toolCall = lenient({ id: is.text, function: lenient({ name: is.text, arguments: is.text }, ["name"]) }, [
  "id",
  "function",
]);

const message = lenient(
  {
    role: is.oneOf("system", "developer", "user", "assistant", "tool"),
    content: is.either(is.text, is.list(part), Array.isArray),
    tool_calls: is.list(toolCall),
    tool_call_id: is.text,
  },
  ["role"],
);

const definition = lenient({ name: is.text, description: is.text, parameters: is.anyObject }, ["name"]);

export const chatRequest = lenient(
  {
    model: is.about("`keelson`, `keelson/agent`, or a model of the config.", is.text),
    messages: nonEmptyList(message),
    stream: is.boolean,
    stream_options: lenient({ include_usage: is.boolean }),
    tools: is.list(lenient({ type: is.oneOf("function"), function: definition }, ["function"])),
    tool_choice: is.either(
      is.oneOf("auto", "none", "required"),
      lenient({ function: definition }, ["function"]),
      isObject,
    ),
    response_format: lenient(
      { type: is.oneOf("text", "json_object", "json_schema"), json_schema: lenient({ schema: is.anyObject }) },
      ["type"],
    ),
    max_tokens: is.integer(1),
    max_completion_tokens: is.integer(1),
    reasoning_effort: is.either(thinking, is.oneOf("none"), (value) => value === "none"),
    ...RUN_FIELDS.sampling?.fields,
    stop: is.either(is.text, is.list(is.text), Array.isArray),
    n: is.about("Only 1.", is.integer(1)),
    functions: is.about("Refused: use `tools`.", is.list(is.anyObject)),
  },
  ["model", "messages"],
);

export function optionsOf(request: ChatRequest): RunRequest & { externalTools: ToolDescription[] } {
  const { temperature, top_p, seed, presence_penalty, frequency_penalty, stop, tools = [] } = request;
  const { tool_choice: choice, response_format: format, reasoning_effort: effort } = request;
  if ((request.n ?? 1) > 1) throw badRequest("n must be 1. Send a request for each answer.");
  if (request.functions?.length) throw badRequest("functions is not supported. Send them as tools.");
  const system = request.messages.filter(isSystem).map((each) => textOf(contentOf(each)));
  const maxOutputTokens = request.max_completion_tokens ?? request.max_tokens;
  const stops = typeof stop === "string" ? [stop] : stop;
  return {
    system: system.join("\n\n") || undefined,
    externalTools: tools.map(({ function: { name, description = "", parameters } }) => ({
      name,
      description,
      parameters: parameters ?? { type: "object", properties: {} },
    })),
    toolChoice: typeof choice === "object" ? { name: choice.function.name } : choice,
    outputSchema: format && format.type !== "text" ? (format.json_schema?.schema ?? { type: "object" }) : undefined,
    thinking: effort === "none" ? "off" : effort,
    sampling: { temperature, top_p, seed, presence_penalty, frequency_penalty, stop: stops },
    maxOutputTokens,
    // A client that caps the answer wants it cut there, not continued.
    retries: maxOutputTokens ? { continuations: 0 } : undefined,
  };
}

const isSystem = ({ role }: ChatMessage): boolean => role === "system" || role === "developer";

/** As the client sent it. The runner repairs what providers would reject. */
export function historyOf({ messages }: ChatRequest): Message[] {
  const toolNames = new Map<string, string>();
  return messages.flatMap((each): Message[] => {
    const content = contentOf(each);
    if (isSystem(each)) return [];
    if (each.role === "user") return [{ role: "user", content }];
    if (each.role === "tool") {
      const toolCallId = each.tool_call_id ?? "";
      return [{ role: "toolResult", toolCallId, toolName: toolNames.get(toolCallId) ?? "unknown", content }];
    }
    const calls = (each.tool_calls ?? []).map(callOf);
    for (const call of calls) toolNames.set(call.id, call.name);
    return [{ role: "assistant", content: [...content.filter((piece) => piece.type === "text"), ...calls] }];
  });
}

function callOf({
  id,
  function: { name, arguments: text = "" },
}: NonNullable<ChatMessage["tool_calls"]>[0]): ToolCallPart {
  const parsed = isTooDeep(text) ? undefined : parseJson(text);
  return { type: "toolCall", id, name, arguments: isObject(parsed) ? parsed : {} };
}

function contentOf({ content = "" }: ChatMessage): Content {
  if (typeof content === "string") return content ? textContent(content) : [];
  return content.flatMap(({ text, refusal, image_url: image }): Content => {
    const picture = image && imagePartOf(typeof image === "string" ? image : image.url);
    const words = text ?? refusal;
    return picture ? [picture] : words ? textContent(words) : [];
  });
}
