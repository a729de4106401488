// A Chat Completions request.
import * as is from "../../../config/shape.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { type AssistantMessage, type Content, type Message, textContent, textOf } from "../../../core/messages.ts";
import type { Sampling } from "../../../core/run.ts";
import { badRequest } from "../../errors.ts";
import { argumentsOf, filePart, imagePart, unknownPart, unlessEmpty, withFields } from "../../parts.ts";
import { RUN_FIELDS } from "../../run-options.ts";
import { imageUrl, keeping, lenient, nonEmptyList, textOrList } from "../../shapes.ts";
import type { Question } from "../codec.ts";
import {
  type Effort,
  effort,
  FUNCTION_FIELDS,
  type FunctionTool,
  functionTools,
  schemaOf,
  thinkingOf,
} from "../openai.ts";

const API = "openai-chat";

type ChatPart = JsonObject & {
  text?: string;
  refusal?: string;
  image_url?: string | { url: string };
  file?: { file_data?: string; filename?: string };
};

type ChatMessage = JsonObject & {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content?: string | ChatPart[];
  reasoning_content?: string;
  tool_calls?: { id: string; function: { name: string; arguments?: string }; extra_content?: JsonObject }[];
  tool_call_id?: string;
};

export interface ChatRequest extends Omit<Sampling, "stop">, JsonObject {
  model: string;
  messages: ChatMessage[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  tools?: { function: FunctionTool }[];
  tool_choice?: "auto" | "none" | "required" | { function: { name: string } };
  response_format?: { type: string; json_schema?: { schema?: JsonObject } };
  max_tokens?: number;
  max_completion_tokens?: number;
  reasoning_effort?: Effort;
  stop?: string | string[];
  n?: number;
  functions?: unknown[];
}

const part = keeping(
  {
    type: is.oneOf("text", "image_url", "file", "refusal"),
    text: is.text,
    refusal: is.text,
    image_url: is.either(imageUrl, keeping({ url: imageUrl }, ["url"]), isObject),
    file: keeping({ file_data: is.text, filename: is.text }),
  },
  ["type"],
);

const toolCall = lenient(
  { id: is.text, function: lenient({ name: is.text, arguments: is.text }, ["name"]), extra_content: is.anyObject },
  ["id", "function"],
);

const message = keeping(
  {
    role: is.oneOf("system", "developer", "user", "assistant", "tool"),
    content: textOrList(part),
    reasoning_content: is.text,
    tool_calls: is.list(toolCall),
    tool_call_id: is.text,
  },
  ["role"],
);

const definition = keeping(FUNCTION_FIELDS, ["name"]);

export const chatRequest = keeping(
  {
    model: is.about("`keelson`, `keelson/agent`, `keelson/agent/NAME`, or a model of the config.", is.text),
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
    reasoning_effort: effort,
    ...RUN_FIELDS.sampling?.fields?.(),
    stop: textOrList(is.text),
    n: is.about("Only 1.", is.integer(1)),
    functions: is.about("Refused: use `tools`.", is.list(is.anyObject)),
  },
  ["model", "messages"],
);

export function questionOf(request: ChatRequest): Question {
  const { model, messages, stream, stream_options, n = 1, functions, tools: given = [], ...options } = request;
  const { temperature, top_p, seed, presence_penalty, frequency_penalty, stop, ...more } = options;
  const { tool_choice: choice, response_format: format, reasoning_effort, ...rest } = more;
  const { max_tokens, max_completion_tokens, ...fields } = rest;
  if (n > 1) throw badRequest("n must be 1. Send a request for each answer.");
  if (functions?.length) throw badRequest("functions is not supported. Send them as tools.");
  const prompts = messages.filter(isSystem).map(contentOf);
  const system = prompts.map(textOf).join("\n\n") || undefined;
  const mark = prompts.flat().findLast(({ wire }) => wire?.fields?.cache_control)?.wire?.fields;
  const [tools, others] = functionTools(given.map((tool) => tool.function));
  const stops = typeof stop === "string" ? [stop] : stop;
  return {
    model,
    tools,
    history: historyOf(messages),
    client: { api: API, fields: unlessEmpty(fields), tools: others, system: mark && [{ ...mark, text: "" }] },
    options: {
      system,
      toolChoice: typeof choice === "object" ? { name: choice.function.name } : choice,
      outputSchema: schemaOf(format?.type, format?.json_schema?.schema),
      thinking: thinkingOf(reasoning_effort),
      sampling: { temperature, top_p, seed, presence_penalty, frequency_penalty, stop: stops },
      maxOutputTokens: max_completion_tokens ?? max_tokens,
    },
  };
}

const isSystem = ({ role }: ChatMessage): boolean => role === "system" || role === "developer";

function historyOf(messages: readonly ChatMessage[]): Message[] {
  return messages.flatMap((each): Message[] => {
    if (isSystem(each)) return [];
    if (each.role === "assistant") return [replyOf(each)];
    const { role, content: _, tool_calls, tool_call_id: toolCallId = "", ...others } = each;
    const content = contentOf(each);
    if (role === "tool") return [{ role: "toolResult", toolCallId, toolName: "unknown", content }];
    return [{ role: "user", content: openedBy(content, others) }];
  });
}

/** What the SDKs put on a reply for their own use. Providers refuse it. */
const LOCAL_FIELDS = new Set(["parsed", "refusal", "annotations", "audio", "function_call", "reasoning"]);

function replyOf(given: ChatMessage): AssistantMessage {
  const { role, content: _, tool_calls = [], reasoning_content, reasoning_details: details, ...others } = given;
  const opaque = Array.isArray(details) ? { details } : reasoning_content && { field: "reasoning_content" };
  const calls = tool_calls.map(({ id, function: { name, arguments: text }, extra_content }) => ({
    type: "toolCall" as const,
    id,
    name,
    arguments: argumentsOf(text),
    ...(extra_content && { opaque: { extra_content } }),
  }));
  const said = [...contentOf(given).filter((piece) => piece.type === "text"), ...calls];
  const fields = Object.fromEntries(Object.entries(others).filter(([name]) => !LOCAL_FIELDS.has(name)));
  const reasoning = opaque ? [{ type: "reasoning" as const, text: reasoning_content ?? "", opaque }] : [];
  return { role: "assistant", content: [...reasoning, ...openedBy(said, fields)] };
}

/** A message's other fields, such as `name`, travel with its first part. */
function openedBy<Part extends Content[number] | { type: "toolCall"; wire?: undefined }>(
  parts: Part[],
  others: JsonObject,
): Part[] {
  const message = unlessEmpty(others);
  return parts.map((each, at) => (message && at === 0 ? { ...each, wire: { ...each.wire, api: API, message } } : each));
}

function contentOf({ content = "" }: ChatMessage): Content {
  if (typeof content === "string") return content ? textContent(content) : [];
  return content.flatMap((block): Content => {
    const { type, text, refusal, image_url: image, file, ...others } = block;
    if (file && !file.file_data) return [unknownPart(API, block)];
    if (file) return [withFields(filePart({ data: file.file_data, name: file.filename }), API, others)];
    const words = text ?? refusal;
    if (!image) return words ? [withFields({ type: "text" as const, text: words }, API, others)] : [];
    const { url, ...details } = typeof image === "string" ? { url: image } : image;
    return [withFields(imagePart(url), API, { ...others, image_url: unlessEmpty(details) })];
  });
}
