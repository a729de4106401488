// A request in OpenAI's Responses format.
import * as is from "../../../config/shape.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { callsOf, type Message, textOf } from "../../../core/messages.ts";
import { headOf } from "../../../core/text.ts";
import { badRequest } from "../../errors.ts";
import { unlessEmpty } from "../../parts.ts";
import type { Call } from "../../route.ts";
import { keeping, lenient, textOrList } from "../../shapes.ts";
import type { Question } from "../codec.ts";
import { type Effort, effort, functionTools, schemaOf, thinkingOf } from "../openai.ts";
import { API, contentOf, historyOf, type Item, isPrompt, item } from "./items.ts";
import { conversationUpTo, resolveItem } from "./kept.ts";
import { type ResponsesTool, readTools, type ToolName, tool } from "./tools.ts";

export interface ResponsesRequest extends JsonObject {
  model: string;
  input: string | Item[];
  instructions?: string;
  stream?: boolean;
  store?: boolean;
  background?: boolean;
  previous_response_id?: string;
  max_output_tokens?: number;
  temperature?: number;
  top_p?: number;
  tools?: ResponsesTool[];
  tool_choice?: "auto" | "none" | "required" | (JsonObject & { name?: string });
  reasoning?: JsonObject & { effort?: Effort };
  text?: JsonObject & { format?: { type: string; schema?: JsonObject } };
  include?: string[];
}

export const responsesRequest = keeping(
  {
    model: is.text,
    input: textOrList(item),
    instructions: is.text,
    stream: is.boolean,
    store: is.about("Whether a later request may name this response. It may by default.", is.boolean),
    background: is.about("Refused: use POST /v1/runs.", is.boolean),
    previous_response_id: is.text,
    max_output_tokens: is.integer(1),
    temperature: is.number(0),
    top_p: is.number(0),
    tools: is.list(tool),
    tool_choice: is.either(is.oneOf("auto", "none", "required"), keeping({ name: is.text }), isObject),
    reasoning: keeping({ effort }),
    text: keeping({
      format: lenient({ type: is.oneOf("text", "json_object", "json_schema"), schema: is.anyObject }, ["type"]),
    }),
    include: is.list(is.text),
  },
  ["model", "input"],
);

/** The provider is asked for it in any case. */
const ALWAYS_INCLUDED = "reasoning.encrypted_content";

export async function readRequest(
  call: Call<ResponsesRequest>,
): Promise<{ question: Question; news: Message[]; names: Map<string, ToolName> }> {
  const { model, input, instructions, stream, stream_options, store, background, previous_response_id, ...options } =
    call.body;
  const { max_output_tokens, temperature, top_p, tools: given = [], tool_choice: choice, ...more } = options;
  const { reasoning: { effort, ...reasoning } = {}, text: { format, ...text } = {}, include = [], ...fields } = more;
  if (background) throw badRequest("background is not supported. Start a run with POST /v1/runs.");

  const items: Item[] = typeof input === "string" ? [{ role: "user", content: input }] : input;
  // Later ones stay where they are, so that the start of the prompt, and its cache, do not change.
  const prompts = items.slice(
    0,
    Math.max(
      0,
      items.findIndex((each) => !isPrompt(each)),
    ),
  );
  const system = [instructions, ...prompts.map(({ content }) => textOf(contentOf(content)))].filter(Boolean);
  const news = await historyOf(items.slice(prompts.length), (id) => resolveItem(call, id));
  const history = [...(await conversationUpTo(call, previous_response_id)), ...news];
  if (previous_response_id) checkResults(news, history);
  const { functions, providerTools, names } = readTools(given);
  const [tools, others] = functionTools(functions);
  const included = new Set([ALWAYS_INCLUDED, ...include]);
  const question: Question = {
    model,
    tools,
    history,
    options: {
      system: system.join("\n\n") || undefined,
      toolChoice: typeof choice !== "object" ? choice : choice.name === undefined ? undefined : { name: choice.name },
      outputSchema: schemaOf(format?.type, format?.schema),
      thinking: thinkingOf(effort),
      sampling: { temperature, top_p },
      maxOutputTokens: max_output_tokens,
    },
    client: {
      api: API,
      tools: others,
      providerTools,
      fields: unlessEmpty({
        ...fields,
        reasoning: unlessEmpty(reasoning),
        text: unlessEmpty(text),
        include: included.size > 1 ? [...included] : undefined,
        tool_choice: typeof choice === "object" && choice.name === undefined ? choice : undefined,
      }),
    },
  };
  return { question, news, names };
}

/** Repair would drop such a result, and tell the model that the outcome of its call is unknown. */
function checkResults(news: readonly Message[], history: readonly Message[]): void {
  const made = new Set(history.flatMap((each) => (each.role === "assistant" ? callsOf(each).map(({ id }) => id) : [])));
  for (const each of news) {
    if (each.role !== "toolResult" || made.has(each.toolCallId)) continue;
    const id = JSON.stringify(headOf(each.toolCallId, 100));
    throw badRequest(
      `No call of this conversation has the call_id ${id}. Give the call_id of the call that it answers.`,
    );
  }
}
